/* The ways through CUDA kernels that small graphs miss, against the interpreter. A forced
 * schedule takes the way in question, on a GPU, real or not, that the spy has made small. */
#include "common/backends.h"
#include "fuse/spy.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text;
    int64_t rows;
    unsigned paths; /* that the plan must take */
    jf_options options;
    int sm;
    bool unaligned;
    int shared_kib; /* default 99 */
} Case;

/* Each graph has the input x, whose default is random, and these outputs. */
static const char *const outputs[] = {"y0", "y1", "y2"};

#define NETWORK(rows, layers)                                                      \
    "input x[" rows ", 2] = uniform(-1, 1)\nu = mlp(" layers ", tanh)\n"           \
    "y0 = laplacian(u(x), x)\ncost = sum((y0 + u(x))**2)\ny1 = grad(cost, u_W1)\n" \
    "y2 = concat([grad(cost, u_b0), max(y0, axis=0), reshape(grad(cost, u_W2), [-1])])\n"

static const char small_network[] = NETWORK("N", "[2, 20, 28, 3]");
static const char deep_network[] = NETWORK("N", "[2, 32, 32, 32, 32, 32, 1]");
static const char wide_network[] = NETWORK("N", "[2, 72, 90, 1]");

#define FIXED_ROWS(rows) NETWORK(rows, "[2, 40, 44, 3]")

static const char only_gradients[] =
    "input x[N, 2] = uniform(-1, 1)\nu = mlp([2, 40, 44, 3], tanh)\n"
    "cost = sum((laplacian(u(x), x) + u(x))**2)\n"
    "y0 = grad(cost, u_W1)\ny1 = grad(cost, u_W2)\ny2 = grad(cost, u_b0) * cost\n";

/* Sums over rows of each shape that a body can take: with a narrow side left and right, of columns,
 * and of everything. The logarithm is infinite in rows past the end. */
static const char row_sums[] =
    "input x[N, 3] = uniform(1, 2)\nparam a[3, 37] = normal(0, 0.5)\n"
    "param b[37, 21] = normal(0, 0.2)\nh = tanh(x @ a) @ b + log(x[:, :1])\n"
    "y0 = concat([x.T @ h, transpose(sin(h).T @ x)])\ny1 = sum(h, axis=0) * sum(h * h)\n"
    "y2 = grad(sum(h**2), b)\n";

static const char many_sums[] =
    "input x[N, 20] = uniform(-1, 1)\nparam w[20, 200] = normal(0, 0.2)\nh = x @ w\n"
    "y0 = sum(exp(h), axis=0)\ny1 = max(sin(h), axis=0)\ny2 = min(h * h + h, axis=0)\n";

static const char inference[] = "input x[N, 20] = uniform(-1, 1)\nu = mlp([20, 40, 36, 3], sin)\n"
                                "y0 = u(x)\ny1 = tanh(y0)\ny2 = sum(y0**2, axis=1)\n";

/* The concat splits fragments, and a logarithm makes their padding infinite. */
static const char odd_inference[] =
    "input x[N, 2] = uniform(-1, 1)\nu = mlp([2, 13, 19], tanh)\nparam w[21, 10] = normal(0, 1)\n"
    "param v[9, 10] = normal(0, 1)\nh = concat([x, u(x)]) @ w\ny0 = laplacian(u(x), x)\n"
    "y1 = log(h * h + abs(v[0])) @ v.T\ny2 = max(h, axis=1)\n";

/* The gradient is far below the smallest number of f16. */
#define SMALL_GRADIENT(inputs, layers)                                                   \
    "input x[N, " inputs "] = uniform(-1, 1)\nu = mlp([" inputs ", " layers "], tanh)\n" \
    "y0 = u(x)\ny1 = grad(1e-9 * sum(y0**2), x)\ny2 = 2 * y0\n"

static const char products[] = "input x[N, 12] = uniform(-1, 1)\n"
                               "param a[3, 70, 37] = normal(0, 1)\nparam b[37, 66] = normal(0, 1)\n"
                               "y0 = tanh(0.1 * (a @ b))\ny1 = transpose(a, [0, 2, 1]) @ (a + 1)\n"
                               "y2 = reshape(x, [12, -1]) @ reshape(x, [-1, 12])\n";

static const char large_product[] =
    "input x[N, 40] = uniform(-1, 1)\ninput w[2, 40, 132] = normal(0, 1)\n"
    "y0 = x @ w\ny1 = y0 + 1\ny2 = w\n";

static const char long_arrays[] = "input x[N, 12] = uniform(-1, 1)\nparam b[12] = normal(0, 1)\n"
                                  "y0 = tanh(x + b)\ny1 = max(x.T * 2, axis=1)\ny2 = sum(x**2)\n";

/* Rows 1 to 3 of x hold infinities and a NaN, and rows 4 and 5 numbers near the ends of f32. */
static const char not_finite[] =
    "input r[N, 24] = uniform(1, 2)\nparam w[24, 20] = uniform(0.001, 0.002)\n"
    "input spots[6, 1] = [[1], [inf], [-inf], [nan], [3.4e38], [1e-30]]\n"
    "x = concat([r[:, :23], concat([spots, r[6:, :1]], axis=0)])\n"
    "y0 = x @ w\ny1 = (x * 1) @ broadcast(w, [2, 24, 20])\ny2 = grad(sum(x[:2] @ w), w)\n";

static jf_program *make_program(jf_device *device, const Case *c, jf_options options) {
    options.outputs = "y0,y1,y2";
    return subject_program(device, (Subject){c->text, .rows = c->rows, .options = options});
}

/* Binds a copy of the reference's array that starts one element into its allocation. */
static jf_buffer *bind_unaligned(jf_device *device, jf_program *program, jf_program *reference,
                                 const char *name) {
    jf_buffer *like, *room, *shifted;
    size_t count;
    double *numbers = numbers_of(reference, name, &count);
    assert_ok(jf_program_buffer(reference, name, &like));
    assert_ok(jf_buffer_create(&room, device, JF_F32, 1, (int64_t[]){(int64_t)count + 1}));
    assert_ok(jf_buffer_wrap(&shifted, device, JF_F32, jf_buffer_rank(like), jf_buffer_shape(like),
                             (float *)jf_buffer_memory(room) + 1));
    if (name[0] != 'y')
        assert_ok(jf_buffer_write(shifted, JF_F64, numbers, count));
    assert_ok(jf_program_bind(program, name, shifted));
    jf_buffer_destroy(shifted);
    free(numbers);
    return room;
}

static void agrees_with_the_interpreter(void **state) {
    const Case *c = *state;
    jf_device *device = open_backend(BACKEND_GPU, NULL);
    jf_device *interpreter = open_backend(BACKEND_INTERPRETER, NULL);
    jf_program *reference = make_program(interpreter, c, (jf_options){.dtype = c->options.dtype});
    jf_program *program = make_program(device, c, c->options);
    assert_ok(jf_program_run(reference));

    jf_buffer *rooms[3] = {NULL};
    const char *const shifted[] = {"x", "y0", c->text == long_arrays ? "b" : "u_W1"};
    for (int i = 0; c->unaligned && i < COUNT_OF(rooms); i++)
        rooms[i] = bind_unaligned(device, program, reference, shifted[i]);
    spy.limits = (Target){c->sm, .processors = 2,
                          .shared_per_block = 1024 * (c->shared_kib ? c->shared_kib : 99)};
    assert_ok(jf_program_run(program));
    assert_int_equal(spy.latest.paths & c->paths, c->paths);

    double tolerance = c->options.dtype == JF_F64 ? 1e-13 : c->options.precision ? 4e-3 : 3e-6;
    for (int i = 0; i < COUNT_OF(outputs); i++)
        assert_agreement(program, reference, outputs[i], tolerance);
    jf_program_destroy(program);
    jf_program_destroy(reference);
    for (int i = 0; i < COUNT_OF(rooms); i++)
        jf_buffer_destroy(rooms[i]);
    jf_device_close(interpreter);
    jf_device_close(device);
}

/* The worst output's error against f64, on a GPU of that architecture. */
static double error_on(int sm, const Case *c) {
    jf_device *device = open_backend(BACKEND_GPU, NULL);
    jf_device *interpreter = open_backend(BACKEND_INTERPRETER, NULL);
    jf_program *reference = make_program(interpreter, c, (jf_options){.dtype = JF_F64});
    jf_program *program = make_program(device, c, c->options);
    spy.limits = (Target){sm};
    assert_ok(jf_program_run(program));
    copy_variables(program, reference);
    assert_ok(jf_program_run(reference));
    double worst = 0;
    for (int i = 0; i < COUNT_OF(outputs); i++)
        worst = fmax(worst, assert_agreement(program, reference, outputs[i], 1e-5));
    jf_program_destroy(program);
    jf_program_destroy(reference);
    jf_device_close(interpreter);
    jf_device_close(device);
    return worst;
}

/* sm_75 has only plain multiply-adds. */
static void split_products_are_as_accurate_as_f32(void **state) {
    (void)state;
    static const Case cases[] = {{deep_network, 67}, {wide_network, 67}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double split = error_on(0, &cases[i]), plain = error_on(75, &cases[i]);
        print_message("split %.2g, plain %.2g\n", split, plain);
        assert_true(plain > 0 && split <= 2 * plain);
    }
}

/* Without this, the cases of the deep network would not try loops over layers too. */
static void equal_layers_share_their_code(void **state) {
    (void)state;
    spy.limits = (Target){0};
    Subject subject = {deep_network, .rows = 67, .options.outputs = "y0,y1,y2"};
    char *source = subject_dump(subject, JF_DUMP_CUDA);
    assert_non_null(strstr(source, "for (int layer = 0;"));
    jf_free(source);
}

static void fixed_rows_get_no_code_for_other_counts(void **state) {
    (void)state;
    static const struct {
        const char *text;
        bool loops, has_dead_rows;
    } cases[] = {{FIXED_ROWS("32"), false, false},
                 {FIXED_ROWS("27"), false, true},
                 {FIXED_ROWS("80"), true, false},
                 {FIXED_ROWS("81"), true, true}};
    spy.limits = (Target){0};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Subject subject = {cases[i].text, .options = {.outputs = "y1",
                                                      .schedule = "tile: rows=16 team=1 blocks=2"}};
        char *source = subject_dump(subject, JF_DUMP_CUDA);
        assert_int_equal(strstr(source, "tile_step") != NULL, cases[i].loops);
        assert_int_equal(strstr(source, "clear_dead_rows") != NULL, cases[i].has_dead_rows);
        jf_free(source);
    }
}

#define path_test(name, ...)                                                   \
    {                                                                          \
        name, agrees_with_the_interpreter, NULL, NULL, &(Case) { __VA_ARGS__ } \
    }
#define SCHEDULE(text) .options.schedule = text
#define IN_F64 .options.dtype = JF_F64
#define IN_TF32 .options.precision = JF_PRECISION_TF32
#define IN_F16 .options.precision = JF_PRECISION_F16
#define WARPS SCHEDULE("tile: strategy=warp")
#define BLOCKS SCHEDULE("tile: strategy=block")

int main(void) {
    enum {
        ALL_MATMULS = PATH_BATCHED | PATH_SPLIT_K,
        MANY_WARP_TILES = PATH_MANY_TILES | PATH_BY_WARP
    };
    setenv("STANDIN_OPTIMIZE", "-O0", 0); /* building these kernels takes longer than running */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_layers_share_their_code),
        cmocka_unit_test(fixed_rows_get_no_code_for_other_counts),
        cmocka_unit_test(split_products_are_as_accurate_as_f32),
        path_test("many tiles", small_network, 1031, PATH_MANY_TILES),
        path_test("many tiles in f64", small_network, 523, PATH_MANY_TILES, IN_F64),
        path_test("many tiles on sm_75", small_network, 523, PATH_MANY_TILES, .sm = 75),
        path_test("many whole tiles", FIXED_ROWS("160"), 0, 0,
                  SCHEDULE("tile: rows=16 team=1 blocks=2")),
        path_test("one tile for each block", FIXED_ROWS("27"), 0, 0,
                  SCHEDULE("tile: rows=16 team=1")),
        path_test("one whole tile of halves", FIXED_ROWS("32"), 0, PATH_HALVES,
                  SCHEDULE("tile: rows=16 instruction=wgmma_f16x3"), .sm = 90),
        path_test("one tile of halves by layer", FIXED_ROWS("27"), 0, PATH_HALVES,
                  SCHEDULE("tile: rows=16 strategy=layer instruction=wgmma_f16x3"), .sm = 90),
        path_test("spilled tile buffers", deep_network, 67, PATH_MANY_TILES | PATH_SPILLED,
                  SCHEDULE("tile: rows=16 rematerialise=0"), .shared_kib = 48),
        path_test("sums of spilled tile buffers", many_sums, 67, PATH_MANY_TILES | PATH_SPILLED_SUM,
                  SCHEDULE("tile: rows=16 fuse_sums=0"), .shared_kib = 24),
        path_test("spilled operands of matmuls", wide_network, 300, PATH_SPILLED_OPERAND,
                  SCHEDULE("tile: rows=256")),
        path_test("rematerialised tiles", deep_network, 131, PATH_MANY_TILES | PATH_REMATERIALISED,
                  SCHEDULE("tile: rows=16 rematerialise=1")),
        path_test("streamed weights", wide_network, 67, PATH_MANY_TILES | PATH_STREAMED,
                  SCHEDULE("tile: rows=8"), .shared_kib = 48),
        path_test("teams of four", only_gradients, 21, PATH_TEAMS, SCHEDULE("tile: team=4")),
        path_test("teams of two", only_gradients, 37, PATH_TEAMS, SCHEDULE("tile: team=2")),
        path_test("fused sums", row_sums, 131, PATH_MANY_TILES | PATH_FUSED_SUMS,
                  SCHEDULE("tile: rows=24 fuse_sums=1 blocks=2")),
        path_test("fused sums in teams", row_sums, 13, PATH_TEAMS | PATH_FUSED_SUMS,
                  SCHEDULE("tile: team=2 fuse_sums=1"), IN_F64),
        path_test("gradients in tf32", small_network, 77, IN_TF32),
        path_test("inference", inference, 1031, MANY_WARP_TILES, WARPS),
        path_test("inference in tf32", inference, 1031, MANY_WARP_TILES, WARPS, IN_TF32),
        path_test("inference in f16", inference, 1031, MANY_WARP_TILES, WARPS, IN_F16),
        path_test("small gradients in f16", SMALL_GRADIENT("20", "24, 24, 2"), 1031,
                  MANY_WARP_TILES, WARPS, IN_F16),
        path_test("the same of one input", SMALL_GRADIENT("1", "24, 1"), 1031, PATH_BY_WARP, WARPS,
                  IN_F16),
        path_test("unaligned inference", inference, 1031, MANY_WARP_TILES, WARPS,
                  .unaligned = true),
        path_test("odd widths by warp", odd_inference, 1031,
                  PATH_SHARED_OPERAND | PATH_STACK_IN_REGISTERS, WARPS),
        path_test("an unaligned tile", inference, 77, BLOCKS, .unaligned = true),
        path_test("long arrays", long_arrays, 6001, PATH_SPLIT_REDUCTION),
        path_test("unaligned long arrays", long_arrays, 6001, .unaligned = true),
        path_test("matmuls", products, 1001, ALL_MATMULS),
        path_test("matmuls in f64", products, 1001, ALL_MATMULS, IN_F64),
        path_test("matmuls in tf32", products, 1028, ALL_MATMULS, IN_TF32),
        path_test("matmuls on sm_75", products, 1028, ALL_MATMULS, .sm = 75),
        path_test("large blocks of a matmul", large_product, 135, PATH_BATCHED,
                  SCHEDULE("matmul: rows=128")),
        path_test("infinities and NaN", not_finite, 21)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
