/* Graphs that are no plain network: how few kernels they take, that their workspace does not grow
 * with the rows, and their values against the interpreter. */
#include "common/backends.h"
#include "fuse/spy.h"

typedef struct {
    const char *name, *text;
    int kernels;          /* at most, for many rows */
    int64_t rows;         /* at which values are checked */
    const char *schedule; /* that is forced on a GPU then */
    bool keeps_rows;      /* something is stored for each row, but nothing for each pair */
} Case;

#define ROWS(width) "input x[N, " width "] = uniform(-2, 2)\n"

#define SOFTMAX(width)                                                                           \
    ROWS(width)                                                                                  \
    "e = exp(x - max(x, axis=1, keepdims=True))\ny = e / sum(e, axis=1, keepdims=True)\noutput " \
    "y\n"

#define LAYER_NORM(width)                                                                      \
    ROWS(width)                                                                                \
    "input dy[N, " width "] = uniform(-1, 1)\ninput gain[" width "] = uniform(1, 2)\n"         \
    "c = x - mean(x, axis=1, keepdims=True)\n"                                                 \
    "y = gain * c / sqrt(mean(c**2, axis=1, keepdims=True) + 1e-5)\n"                          \
    "dx = grad(sum(y * dy), x)\ndgain = grad(sum(y * dy), gain)\ntop = max(y)\noutput y, dx, " \
    "dgain, top\n"

#define PAIRS                                                            \
    ROWS("3")                                                            \
    "input c[1100, 3] = uniform(-2, 2)\ninput w[1100] = uniform(0, 1)\n" \
    "r2 = sum((x[:, None, :] - c[None, :, :])**2, axis=2)\n"

#define ENSEMBLE                                                                  \
    ROWS("1")                                                                     \
    "param W0[3, 1, 20] = normal(0, 1)\nparam b0[3, 1, 20] = normal(0, 1)\n"      \
    "param W1[3, 20, 24] = normal(0, 0.2)\nparam W2[3, 24, 1] = normal(0, 0.2)\n" \
    "u = (tanh(tanh(x @ W0 + b0) @ W1) @ W2)[:, :, 0].T\n"

#define GRADIENTS(a, b, c)                                               \
    "ga = grad(cost, " a ")\ngb = grad(cost, " b ")\ngc = grad(cost, " c \
    ")\noutput cost, ga, gb, gc\n"

#define LAPLACIAN(dimensions) ROWS(dimensions) "u = mlp([" dimensions ", 20, 24, 20, 1], tanh)\n"

static const Case cases[] = {
    {"a softmax", SOFTMAX("1000"), 1, 37},
    {"a softmax of short rows", SOFTMAX("10"), 1, 301},
    {"a softmax of long rows", SOFTMAX("40001"), 1, 3},
    {"a softmax over a middle axis",
     ROWS("30, 7") "e = exp(x)\ny = e / sum(e, axis=1, keepdims=True)\noutput y\n", 1, 19},
    {"a layer norm and its backward pass", LAYER_NORM("520"), 2, 45, "reduce: blocks=2"},
    {"the same of short rows", LAYER_NORM("6"), 2, 700, "reduce: blocks=2"},
    {"a cross-entropy and its gradient",
     ROWS("90") "input t[N, 90] = uniform(0, 1)\n"
                "cost = mean(logsumexp(x, axis=1) - sum(t * x, axis=1))\ndx = grad(cost, "
                "x)\noutput cost, dx\n",
     2, 77},
    {"a sum over pairs", PAIRS "y = sum(w * exp(-r2), axis=1)\noutput y\n", 1, 67},
    {"forces and their energy",
     PAIRS "energy = sum(sum(w / sqrt(r2 + 0.1), axis=1)**2)\nnear = min(r2, axis=1)\n"
           "force = sum((x[:, None, :] - c) * (r2[:, :, None] + 0.1)**-1.5, axis=1)\noutput "
           "energy, near, force\n",
     2, 67},
    {"gradients of a sum over pairs",
     PAIRS
     "cost = sum(sum(w * exp(-r2), axis=1)**2) + sum(min(r2, axis=1))\n" GRADIENTS("x", "c", "w"),
     3, 67, .keeps_rows = true},
    {"steps of an ODE",
     ROWS("3") "f(s) = concat([10 * (s[:, 1:2] - s[:, 0:1]), s[:, 0:1] * (28 - s[:, 2:3]) - s[:, "
               "1:2],"
               " s[:, 0:1] * s[:, 1:2] - 8 / 3 * s[:, 2:3]])\n"
               "heun(s) = s + 0.005 * (f(s) + f(s + 0.01 * f(s)))\ny = "
               "heun(heun(heun(heun(x))))\noutput y\n",
     1, 301},
    {"small matrices",
     ROWS("3, 3") "m = x + 7 * eye(3)\nvolume = det(m)\ny = inv(m) @ m.T.T @ x\noutput volume, y\n",
     1, 301},
    {"an ensemble",
     ENSEMBLE
     "cost = mean((d(u, x, x) + sin(pi * x))**2)\n" GRADIENTS("W0", "b0", "W1") "output u\n",
     2, 83, "tile: rows=16 blocks=2"},
    {"subdomain networks",
     ENSEMBLE "v = sum(exp(-(x - [-1, 0, 1])**2) * u, axis=1, keepdims=True)\ncost = mean((d(v, x) "
              "- cos(x))**2)\n" GRADIENTS("W0", "b0", "W2"),
     3, 83, .keeps_rows = true},
    {"a Laplacian in many dimensions",
     LAPLACIAN("19") "cost = mean((laplacian(u(x), x) + sum(sin(x), axis=1, "
                     "keepdims=True))**2)\n" GRADIENTS("u_W0", "u_b1", "u_W2"),
     3, 23, "tile: rows=3 blocks=2"},
    {"the same with a boundary built in",
     LAPLACIAN("18") "v = u(x)\nfor i in range(18):\n    v = v * (1 - x[:, i:i + 1]**2 / 9)\ncost "
                     "= mean(laplacian(v, x)**2)\n" GRADIENTS("u_W0", "u_b1", "u_W2"),
     3, 23},
    {"a quadrature in each point",
     ROWS("1") "input q[21, 1] = uniform(0, 1)\nu = mlp([2, 20, 20, 1], tanh)\n"
               "k = u(concat([broadcast(x[:, None, :], [N, 21, 1]), broadcast(q, [N, 21, 1])], "
               "axis=2))\n"
               "cost = mean((mean(k * q, axis=1) - x)**2)\n" GRADIENTS("u_W0", "u_b1",
                                                                       "u_W1") "output k\n",
     2, 23},
};

static void is_fused(void **state) {
    const Case *c = *state;
    static const char *const targets[] = {"sm_86", "sm_90", "cpu"};
    spy.limits = (Target){0};
    for (int i = 0; i < COUNT_OF(targets); i++) {
        enum { MANY = 1 << 16 };
        PlanFacts plan = subject_plan((Subject){c->text, .rows = MANY, .arch = targets[i]});
        assert_in_range(plan.kernels, 1, c->kernels);
        assert_in_range(plan.workspace_bytes, 0, c->keeps_rows ? MANY * 128 : 16 << 20);
        PlanFacts more = subject_plan((Subject){c->text, .rows = 2 * MANY, .arch = targets[i]});
        if (!c->keeps_rows)
            assert_in_range(more.workspace_bytes, 0, plan.workspace_bytes * 9 / 8);
    }
}

static void has_right_values(void **state) {
    const Case *c = *state;
    jf_device *interpreter = open_backend(BACKEND_INTERPRETER, NULL);
    jf_program *reference = subject_program(interpreter, (Subject){c->text, .rows = c->rows});
    assert_ok(jf_program_run(reference));
    for (TestBackend backend = BACKEND_CPU; backend <= BACKEND_GPU; backend++) {
        jf_device *device = open_backend(backend, NULL);
        Subject subject = {c->text, .rows = c->rows,
                           .options.schedule = backend == BACKEND_GPU ? c->schedule : NULL};
        jf_program *program = subject_program(device, subject);
        spy.limits = (Target){.processors = 2};
        assert_ok(jf_program_run(program));
        const char *name;
        for (int i = 0; (name = jf_graph_name(jf_program_graph(program), JF_OUTPUTS, i)); i++)
            assert_agreement(program, reference, name, 1e-5);
        jf_program_destroy(program);
        jf_device_close(device);
    }
    jf_program_destroy(reference);
    jf_device_close(interpreter);
}

int main(void) {
    struct CMUnitTest tests[2 * COUNT_OF(cases)];
    for (int i = 0; i < COUNT_OF(tests); i++)
        tests[i] = (struct CMUnitTest){cases[i / 2].name, i % 2 ? has_right_values : is_fused,
                                       .initial_state = (void *)&cases[i / 2]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
