/* Built-ins that make a model: distributions, weights of terms, networks, features and tables. */
#include "lang/builtins.h"

#include <jetfuse/model.h>

static Item apply_glorot(Reader *r, const Call *call) {
    return item_built(r, call->at, jf_glorot(r->g));
}

/* The statement that declares the draw knows the rest. */
static Item apply_batch(Reader *r, const Call *call) {
    return (Item){ITEM_BATCH, call->at, .value = argument_value(r, call, 0)};
}

static Item apply_balanced(Reader *r, const Call *call) {
    int64_t every = item_integer(r, call->arguments[0], "every");
    return item_built(r, call->at, jf_balanced(r->g, every));
}

static Item apply_periodic(Reader *r, const Call *call) {
    jf_value x = argument_value(r, call, 0);
    double period = item_number(r, call->arguments[1], "the period");
    int harmonics = item_int(r, call->arguments[2], "harmonics");
    return item_built(r, call->at, jf_periodic(r->g, x, period, harmonics));
}

static Item apply_causal(Reader *r, const Call *call) {
    const jf_value *values = item_values(r, call->arguments, 3);
    int bins = item_int(r, call->arguments[3], "bins");
    return item_built(r, call->at, jf_causal(r->g, values[0], values[1], values[2], bins));
}

static Item apply_windows(Reader *r, const Call *call) {
    int64_t count = item_integer(r, call->arguments[0], "the count of windows");
    const jf_value *bounds = item_values(r, call->arguments + 1, 2);
    jf_windows(r->g, count, bounds[0], bounds[1]);
    Item *edges = reader_alloc(r, 2, sizeof *edges);
    edges[0] = item_built(r, call->at, jf_window_start(r->g));
    edges[1] = item_built(r, call->at, jf_window_end(r->g));
    return (Item){ITEM_LIST, call->at, .elements = edges, .count = 2};
}

static Item apply_interp(Reader *r, const Call *call) {
    jf_value x[5] = {{0}};
    for (int i = 0; i < LENGTH_OF(x); i++)
        if (i < 3 || call->arguments[i].kind != ITEM_NONE)
            x[i] = argument_value(r, call, i);
    return item_built(r, call->at, jf_interp(r->g, x[0], x[1], x[2], x[3], x[4]));
}

static Item apply_grid_sample(Reader *r, const Call *call) {
    const jf_value *x = item_values(r, call->arguments, 4);
    int order = item_int(r, call->arguments[4], "the order");
    return item_built(r, call->at, jf_grid_sample(r->g, x[0], x[1], x[2], x[3], order));
}

// clang-format off
const Callable MODEL_BUILTINS[] = {
    {"glorot", (const char *const[]){NULL}, apply_glorot,
     "The normal distribution with variance 2 / (rows + columns)."},
    {"normal", PARAMETERS("mean", "std"), apply_builder,
     "The normal distribution.", .binary = jf_normal},
    {"uniform", PARAMETERS("low", "high"), apply_builder,
     "The uniform distribution; lists of bounds make a box.", .binary = jf_uniform},
    {"halton", PARAMETERS("low", "high"), apply_builder,
     "A box filled with low-discrepancy rows.", .binary = jf_halton},
    {"batch", PARAMETERS("data"), apply_batch, "For a draw: rows of an input, picked at random."},
    {"balanced", PARAMETERS("every=100"), apply_balanced,
     "A term's weight that evens out the norms of the terms' gradients."},
    {"causal", PARAMETERS("residual", "t", "epsilon=1", "bins=32"), apply_causal,
     "A weight for each residual that stays small until those of earlier times are."},

    {"windows", PARAMETERS("count", "start", "end"), apply_windows,
     "Cuts time into windows that are trained in turn; the start and end of the present one."},
    {"previous", PARAMETERS("value", "first"), apply_builder,
     "The value as it was in the window before; in the first window, `first`.",
     .binary = jf_previous},
    {"stitch", PARAMETERS("value", "t"), apply_builder,
     "The value as it is in the window that t lies in.", .binary = jf_stitch},

    {"mlp", PARAMETERS("widths", "activation"), define_mlp,
     "Dense layers, with the activation between them.", .defines_network = true},
    {"siren", PARAMETERS("widths", "frequency=30"), define_siren,
     "Dense layers with sines.", .defines_network = true},
    {"fourier", PARAMETERS("width", "count", "std=1", "trained=False"), define_fourier,
     "Sines and cosines of random frequencies.", .defines_network = true},
    {"periodic", PARAMETERS("x", "period", "harmonics=1"), apply_periodic,
     "Sines and cosines of one column that repeat with a period."},
    {"hash_grid", PARAMETERS("width", "levels=8", "features=2", "size=65536", "coarsest=8", "finest=256"),
     define_hash_grid, "Trained features on grids of many resolutions over the unit cube.",
     .defines_network = true},
    {"spatial_hash", PARAMETERS("x", "y", "z"), apply_builder,
     "The hash of a cell's whole coordinates, below 2^24.", .ternary = jf_spatial_hash},

    {"interp", PARAMETERS("x", "xp", "fp", "left=None", "right=None"), apply_interp,
     "The piecewise linear function through the points (xp, fp)."},
    {"grid_sample", PARAMETERS("grid", "p", "low=0", "high=1", "order=1"), apply_grid_sample,
     "A regular grid from low to high at the points p, linearly or, with order 3, by cubics."},
    {0},
};
// clang-format on
