/* Built-ins that make a model: distributions, weights of terms, networks and features. */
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

    {"mlp", PARAMETERS("widths", "activation"), define_mlp,
     "Dense layers, with the activation between them.", .defines_network = true},
    {"siren", PARAMETERS("widths", "frequency=30"), define_siren,
     "Dense layers with sines.", .defines_network = true},
    {"fourier", PARAMETERS("width", "count", "std=1", "trained=False"), define_fourier,
     "Sines and cosines of random frequencies.", .defines_network = true},
    {"periodic", PARAMETERS("x", "period", "harmonics=1"), apply_periodic,
     "Sines and cosines of one column that repeat with a period."},
    {0},
};
// clang-format on
