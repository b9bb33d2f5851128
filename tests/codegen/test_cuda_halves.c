/* Matmuls of scaled f16 halves, on a GPU, real or not. Their error against f64 may be twice that of
 * plain multiply-adds in f32, whatever the scale of the numbers. */
#include "common/backends.h"
#include "fuse/spy.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    const char *text, *schedule;
    int64_t rows;
    unsigned paths; /* that the plan must take, besides PATH_HALVES */
    jf_precision precision;
    int sm, shared_kib;
} Case;

static const char *const outputs[] = {"y0", "y1", "y2", "y3"};

/* The inputs `near`, `inner` and `far` scale the points, the hidden layers and the residual. */
#define SCALED(w0, w1, activation)                                                             \
    "input x[N, 2] = uniform(-1, 1)\ninput near = 1\ninput inner = 1\ninput far = 1\n"         \
    "param a[2, " w0 "] = normal(0, 0.7)\nparam b[" w0 ", " w1 "] = normal(0, 0.12)\n"         \
    "param c[" w1 ", " w1 "] = normal(0, 0.12)\nparam e[" w1 ", 1] = normal(0, 0.12)\n"        \
    "param f[" w1 "] = normal(0, 0.1)\nact(z) = " activation "(z)\n"                           \
    "first = near * act(x @ a)\nsecond = act(first @ (b / near) + f) * inner\n"                \
    "u = act(second @ (c / inner)) @ e\ny0 = laplacian(u, x)\ncost = sum((y0 + u)**2) * far\n" \
    "y1 = grad(cost, b)\ny2 = grad(cost, c)\n"                                                 \
    "y3 = concat([grad(cost, f), reshape(grad(cost, a), [-1]), reshape(grad(cost, e), [-1])])\n"

static const char narrow[] = SCALED("64", "64", "tanh");
static const char ragged[] = SCALED("41", "70", "sin");
static const char wide[] = SCALED("136", "64", "tanh");

static const char evaluated[] =
    "input x[N, 2] = uniform(-1, 1)\ninput near = 1\ninput inner = 1\ninput far = 1\n"
    "param a[2, 76] = normal(0, 0.7)\nparam b[76, 44] = normal(0, 0.12)\n"
    "param c[44, 20] = normal(0, 0.12)\nparam e[20, 9] = normal(0, 0.2)\n"
    "y0 = tanh((near * tanh(x @ a)) @ (b / near))\ny1 = (y0 * inner) @ (c / inner)\n"
    "y2 = far * tanh(y1) @ e\ny3 = x\n";

/* Its sums cancel alike at all points, so what rounding takes from them does not average out. */
static const char burgers[] =
    "input x[N, 2] = uniform(-1, 1)\nu = mlp([2, 64, 64, 64, 64, 1], tanh)\nv = u(x)\ns = x[:, "
    ":1]\n"
    "cost = mean((d(v, x[:, 1:]) + v * d(v, s) - 0.003 * d(v, s, s))**2)\ny0 = grad(cost, u_W0)\n"
    "y1 = grad(cost, u_b0)\ny2 = grad(cost, u_W3)\ny3 = grad(cost, u_b3)\n";

static const char fourth_order[] =
    "input x[N, 1] = uniform(-1, 1)\nu = mlp([1, 48, 48, 1], tanh)\ny0 = d(u(x), x, x, x, x)\n"
    "cost = sum(y0**2)\ny1 = grad(cost, u_W1)\ny2 = grad(cost, u_W0)\ny3 = grad(cost, u_b1)\n";

/* Two tasks fill one buffer, two stacks take it, and a user's wide array meets halves. */
static const char gated[] =
    "input x[N, 1] = uniform(-1, 1)\ninput B[1, 64] = normal(0, 1)\ninput r[N, 40] = normal(0, 1)\n"
    "param w[40, 48] = normal(0, 0.1)\ng = mlp([128, 48], tanh)\nh = mlp([128, 48], tanh)\n"
    "k = mlp([48, 3], tanh)\ne = concat([sin(x @ B), cos(x @ B)])\n"
    "y0 = d(k(tanh(g(e)) * tanh(h(e) + r @ w)), x)\ncost = sum(y0**2)\n"
    "y1 = grad(cost, g_W0)\ny2 = grad(cost, w)\ny3 = grad(cost, k_W0)\n";

/* Halves would lose the small columns of `r`, and the tails of `p` that the logarithm needs. */
static const char uneven[] =
    "input x[N, 2] = uniform(-1, 1)\ninput raw[N, 40] = uniform(1, 2)\n"
    "param v[40, 48] = normal(0, 0.1)\nparam a[48, 48] = normal(0, 0.1)\n"
    "param b[48, 48] = normal(0, 0.1)\nunits = 10**linspace(-12, 12, 40)\nr = raw * units\n"
    "h = tanh(r @ (v / reshape(units, [40, 1])))\np = exp(-40 * abs(h @ a))\ny0 = p @ b\n"
    "y1 = log(p) + y0\ny2 = grad(sum(y0**2), b)\ny3 = x\n";

static const char by_row[] = "input x[N, 2] = uniform(-1, 1)\nu = mlp([2, 64, 40, 2], relu)\n"
                             "y0 = u(x)\ny1 = d(y0, x[:, :1])\ny2 = y0 + 1\ny3 = x\n";

typedef struct {
    jf_device *gpu, *interpreter;
    jf_program *halves, *plain, *reference;
} Rig;

static Rig open_rig(const Case *c) {
    Rig rig = {open_backend(BACKEND_GPU, NULL), open_backend(BACKEND_INTERPRETER, NULL)};
    Subject subject = {c->text, .rows = c->rows, .options.outputs = "y0,y1,y2,y3"};
    spy.limits = (Target){c->sm, .processors = 2, .shared_per_block = 1024 * c->shared_kib};
    subject.options.schedule = "tile: strategy=block instruction=fma";
    rig.plain = subject_program(rig.gpu, subject);
    subject.options.schedule = c->schedule;
    subject.options.precision = c->precision;
    rig.halves = subject_program(rig.gpu, subject);
    assert_ok(jf_program_run(rig.halves));
    assert_int_equal(spy.latest.paths & (c->paths | PATH_HALVES), c->paths | PATH_HALVES);
    subject.options = (jf_options){.dtype = JF_F64, .outputs = subject.options.outputs};
    rig.reference = subject_program(rig.interpreter, subject);
    return rig;
}

static void close_rig(Rig rig) {
    jf_program_destroy(rig.halves);
    jf_program_destroy(rig.plain);
    jf_program_destroy(rig.reference);
    jf_device_close(rig.interpreter);
    jf_device_close(rig.gpu);
}

static double worst_error(jf_program *program, jf_program *reference, double tolerance) {
    double worst = 0;
    for (int i = 0; i < COUNT_OF(outputs); i++)
        worst = fmax(worst, assert_agreement(program, reference, outputs[i], tolerance));
    return worst;
}

static void run_beside_reference(const Rig *rig) {
    copy_variables(rig->halves, rig->reference);
    assert_ok(jf_program_run(rig->halves));
    assert_ok(jf_program_run(rig->reference));
}

static void agrees_with_the_interpreter(void **state) {
    const Case *c = *state;
    Rig rig = open_rig(c);
    run_beside_reference(&rig);
    print_message("%.2g\n", worst_error(rig.halves, rig.reference, c->precision ? 4e-3 : 1.5e-6));
    close_rig(rig);
}

static void add_errors(const Rig *rig, double *halves, double *plain) {
    run_beside_reference(rig);
    copy_variables(rig->halves, rig->plain);
    assert_ok(jf_program_run(rig->plain));
    *halves += worst_error(rig->halves, rig->reference, 1e-5);
    *plain += worst_error(rig->plain, rig->reference, 1e-5);
}

static void assert_within_twice(double halves, double plain) {
    print_message("halves %.2g, plain %.2g\n", halves, plain);
    assert_true(plain > 0 && halves <= 2 * plain);
}

static void assert_as_accurate_as_f32(const Rig *rig) {
    double halves = 0, plain = 0;
    add_errors(rig, &halves, &plain);
    assert_within_twice(halves, plain);
}

static void is_as_accurate_as_f32(void **state) {
    Rig rig = open_rig(*state);
    assert_as_accurate_as_f32(&rig);
    close_rig(rig);
}

/* One program takes them in turn, so nothing may be left over from the last. */
static void is_as_accurate_at_any_scale(void **state) {
    static const char *const names[] = {"near", "inner", "far"};
    static const double scales[][3] = {{1, 1, 1},     {1e-20, 1e20, 1}, {1e20, 1e-20, 1},
                                       {1, 1, 1e-20}, {1, 1, 1e20},     {1e8, 1e-8, 1e-12}};
    Rig rig = open_rig(*state);
    for (int i = 0; i < COUNT_OF(scales); i++) {
        for (int k = 0; k < COUNT_OF(names); k++)
            assert_ok(jf_program_set(rig.halves, names[k], JF_F64, &scales[i][k], 1));
        assert_as_accurate_as_f32(&rig);
    }
    close_rig(rig);
}

/* The rounding of the weights to 22 bits is the same at all points, so one draw says little. */
static void is_as_accurate_on_average(void **state) {
    static const char *const names[] = {"u_W0", "u_W1", "u_W2", "u_W3", "u_W4"};
    Rig rig = open_rig(*state);
    double halves = 0, plain = 0;
    for (int draw = 0; draw < 8; draw++) {
        for (int k = 0; k < COUNT_OF(names); k++) {
            size_t count;
            double *weights = numbers_of(rig.halves, names[k], &count);
            for (size_t i = 0; i < count; i++)
                weights[i] *= 1 + 0.1 * sin((double)i + draw);
            assert_ok(jf_program_set(rig.halves, names[k], JF_F64, weights, count));
            free(weights);
        }
        add_errors(&rig, &halves, &plain);
    }
    assert_within_twice(halves, plain);
    close_rig(rig);
}

static void a_wild_row_changes_no_other(void **state) {
    static const double wild[] = {1e30, NAN, INFINITY, 1e-30};
    enum { ROW = 5, WIDTH = 2 };
    Rig rig = open_rig(*state);
    size_t count;
    double *x = numbers_of(rig.halves, "x", &count), *before = numbers_of(rig.halves, "y0", &count);
    for (int i = 0; i < COUNT_OF(wild); i++) {
        x[(size_t)ROW * WIDTH] = x[(size_t)ROW * WIDTH + 1] = wild[i];
        assert_ok(jf_program_set(rig.halves, "x", JF_F64, x, count));
        run_beside_reference(&rig);
        assert_agreement(rig.halves, rig.reference, "y0", 1.5e-6);
        double *after = numbers_of(rig.halves, "y0", &count);
        for (size_t at = 0; at < count; at++)
            assert_true(at / WIDTH == ROW || after[at] == before[at]);
        free(after);
    }
    free(before);
    free(x);
    close_rig(rig);
}

#define halves_test(name, function, ...)                    \
    {                                                       \
        name, function, NULL, NULL, &(Case) { __VA_ARGS__ } \
    }
#define AGREES agrees_with_the_interpreter
#define WGMMA "tile: instruction=wgmma_f16x3 "
#define MMA "tile: instruction=f16x3 "

int main(void) {
    enum { BY_LAYERS = PATH_DEFERRED | PATH_HALVES_LOADED };
    setenv("STANDIN_OPTIMIZE", "-Og", 0);
    const struct CMUnitTest tests[] = {
        halves_test("any scale", is_as_accurate_at_any_scale, narrow,
                    WGMMA "strategy=block rows=16 rematerialise=0", 37),
        halves_test("any scale by layer", is_as_accurate_at_any_scale, wide,
                    WGMMA "strategy=layer rows=16", 37, PATH_DEFERRED | PATH_FORWARDED),
        halves_test("fourth derivatives", is_as_accurate_as_f32, fourth_order,
                    WGMMA "strategy=block rows=32", 45, PATH_SEVERAL_BUNDLES),
        halves_test("four layers", is_as_accurate_on_average, burgers,
                    WGMMA "strategy=block rows=16", 64),
        halves_test("a wild row", a_wild_row_changes_no_other, by_row, WGMMA "strategy=block", 21),
        halves_test("a wild row by warp", a_wild_row_changes_no_other, by_row,
                    WGMMA "strategy=warp", 21),
        halves_test("any scale by warp", is_as_accurate_at_any_scale, evaluated,
                    WGMMA "strategy=warp", 85),
        halves_test("mma.sync by warp", AGREES, evaluated, MMA "strategy=warp", 21, .sm = 80),
        halves_test("one warpgroup", AGREES, narrow,
                    "kernel 1: warps=4 occupancy=3; " WGMMA "strategy=block rows=16 blocks=1", 37,
                    PATH_MANY_TILES | PATH_IN_PLACE | PATH_FUSED_SUMS),
        halves_test("uneven columns", is_as_accurate_as_f32, uneven, WGMMA "strategy=block", 21),
        halves_test("ragged widths in tiles of 8", AGREES, ragged,
                    WGMMA "strategy=block rows=8 blocks=2", 43, PATH_MANY_TILES),
        halves_test("gates by layer", AGREES, gated, WGMMA "strategy=layer rows=16", 75,
                    PATH_DEFERRED),
        halves_test("operands that are fetched", AGREES, wide, WGMMA "strategy=layer rows=32", 37,
                    PATH_FETCHED, .shared_kib = 128),
        halves_test("mma.sync", AGREES, gated, MMA "strategy=block rows=8", 21, .sm = 80),
        halves_test("mma.sync by layer, in little memory", AGREES, fourth_order,
                    MMA "strategy=layer rows=16", 45, BY_LAYERS, .sm = 86, .shared_kib = 99),
        halves_test("one half", AGREES, ragged, "tile: instruction=wgmma_f16x1 strategy=layer", 21,
                    PATH_DEFERRED, JF_PRECISION_TF32),
        halves_test("one half by mma.sync", AGREES, fourth_order,
                    "tile: instruction=f16x1 strategy=block", 21, 0, JF_PRECISION_TF32, 80)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
