/* mlp, siren, fourier and hash_grid. The library declares a network's parameters when it is first
 * applied, so a definition applies it once to a row of zeros, which nothing uses. */
#include "lang/builtins.h"
#include "lang/names.h"
#include "lang/syntax.h"

#include <jetfuse/model.h>

#include <inttypes.h>
#include <string.h>

struct Network {
    Callable callable;
    const int64_t *widths;
    int layer_count;
    Token *param_names; /* weights and bias for each layer */
    int param_count;
    const Callable *activation;
    double scale; /* a siren's frequency, or the deviation of Fourier frequencies */
    bool trained;
    struct {
        int levels, features;
        int64_t size;
        double coarsest, finest;
    } grid;
};

static Network *new_network(Reader *r, const Call *call, const Item *widths, int count,
                            Item (*apply)(Reader *r, const Call *call)) {
    static const char *const parameters[] = {"x", NULL};
    if (!r->defining || r->depth != r->defining_depth + 1)
        reader_fail(r, JF_ERROR_GRAPH, call->at,
                    "a network needs a name of its own\nwrite net = %s(...), and then net(x)",
                    call->callable->name);
    int64_t *numbers = reader_alloc(r, (size_t)count, sizeof *numbers);
    for (int i = 0; i < count; i++)
        if ((numbers[i] = item_integer(r, widths[i], "a width")) < 1)
            reader_fail(r, JF_ERROR_GRAPH, widths[i].at, "a width must be above 0");
    Network *network = reader_alloc(r, 1, sizeof *network);
    *network = (Network){{r->defining, parameters, apply, .network = network}, numbers, count - 1};
    network->param_names = reader_alloc(r, 2 * (size_t)count, sizeof(Token));
    return network;
}

static void add_param_name(Reader *r, Network *network, const char *suffix, Position at) {
    const char *name = reader_printf(r, "%s_%s", network->callable.name, suffix);
    Token token = {TOKEN_NAME, at, name, (int)strlen(name)};
    symbol_check_free(r, token);
    network->param_names[network->param_count++] = token;
}

static Network *new_layers(Reader *r, const Call *call, Item (*apply)(Reader *, const Call *)) {
    Item widths = call->arguments[0];
    if (widths.kind != ITEM_LIST)
        item_refuse(r, widths, "the widths", "a list such as [2, 64, 1]");
    if (widths.count < 2)
        reader_fail(r, JF_ERROR_GRAPH, widths.at,
                    "a network needs two widths or more\nthe first is that of its input");
    Network *network = new_network(r, call, widths.elements, widths.count, apply);
    for (int layer = 0; layer < network->layer_count; layer++) {
        charge_expansion(r, call->at);
        add_param_name(r, network, reader_printf(r, "W%d", layer), call->at);
        add_param_name(r, network, reader_printf(r, "b%d", layer), call->at);
    }
    return network;
}

static jf_value param_of(Reader *r, const Network *network, int index) {
    return jf_find(r->g, network->param_names[index].text);
}

static jf_value zero_row(Reader *r, const Network *network) {
    return jf_broadcast(r->g, jf_const(r->g, 0),
                        reader_printf(r, "1, %" PRId64, network->widths[0]));
}

/* Gives the file the parameters, once the library has declared them. */
static Item finish_definition(Reader *r, const Network *network, Position at) {
    reader_check(r, at);
    for (int i = 0; i < network->param_count; i++)
        symbol_define(r, network->param_names[i], item_built(r, at, param_of(r, network, i)));
    return (Item){ITEM_CALLABLE, at, .callable = &network->callable};
}

static jf_value points_of(Reader *r, const Call *call) {
    const Network *network = call->callable->network;
    jf_value x = item_value(r, call->arguments[0]);
    int64_t width = jf_length(r->g, x, -1);
    if (width >= 0 && width != network->widths[0])
        reader_fail(r, JF_ERROR_SHAPE, call->arguments[0].at,
                    "%s%s takes rows of %" PRId64 ", but these have %" PRId64,
                    network->layer_count ? "matmul: " : "", call->callable->name,
                    network->widths[0], width);
    for (int i = 0; i < network->param_count; i++)
        charge_expansion(r, call->at);
    return x;
}

/* Not jf_mlp(), since the activation may be a function of the file. */
// NOLINTNEXTLINE(misc-no-recursion): see evaluate.c
static Item apply_mlp(Reader *r, const Call *call) {
    const Network *network = call->callable->network;
    Item h = {ITEM_VALUE, call->at, .value = points_of(r, call)};
    for (int layer = 0; layer < network->layer_count; layer++) {
        if (layer)
            h = callable_apply(r, network->activation, &h, 1, call->at);
        jf_value product = jf_matmul(r->g, item_value(r, h), param_of(r, network, 2 * layer));
        h = item_built(r, call->at, jf_add(r->g, product, param_of(r, network, 2 * layer + 1)));
    }
    return h;
}

Item define_mlp(Reader *r, const Call *call) {
    Network *network = new_layers(r, call, apply_mlp);
    Item activation = call->arguments[1];
    if (activation.kind != ITEM_CALLABLE)
        item_refuse(r, activation, "the activation", "a function such as tanh");
    network->activation = activation.callable;
    const char *const *parameters = network->activation->parameters;
    if (!parameters[0] || parameters[1])
        reader_fail(r, JF_ERROR_GRAPH, activation.at, "the activation must take one argument");
    jf_mlp(r->g, r->defining, zero_row(r, network), network->layer_count + 1, network->widths,
           jf_tanh);
    return finish_definition(r, network, call->at);
}

static jf_value build_siren(Reader *r, const Network *network, jf_value x) {
    return jf_siren(r->g, network->callable.name, x, network->layer_count + 1, network->widths,
                    network->scale);
}

static Item apply_siren(Reader *r, const Call *call) {
    return item_built(r, call->at, build_siren(r, call->callable->network, points_of(r, call)));
}

Item define_siren(Reader *r, const Call *call) {
    Network *network = new_layers(r, call, apply_siren);
    network->scale = item_number(r, call->arguments[1], "the frequency");
    build_siren(r, network, zero_row(r, network));
    return finish_definition(r, network, call->at);
}

static jf_value build_fourier(Reader *r, const Network *network, jf_value x) {
    return jf_fourier(r->g, network->callable.name, x, network->widths[1], network->scale,
                      network->trained);
}

static Item apply_fourier(Reader *r, const Call *call) {
    return item_built(r, call->at, build_fourier(r, call->callable->network, points_of(r, call)));
}

Item define_fourier(Reader *r, const Call *call) {
    Network *network = new_network(r, call, call->arguments, 2, apply_fourier);
    network->scale = item_number(r, call->arguments[2], "std");
    network->trained = item_flag(r, call->arguments[3], "trained");
    add_param_name(r, network, "B", call->at);
    build_fourier(r, network, zero_row(r, network));
    return finish_definition(r, network, call->at);
}

static jf_value build_hash_grid(Reader *r, const Network *network, jf_value x) {
    return jf_hash_grid(r->g, network->callable.name, x, network->grid.levels,
                        network->grid.features, network->grid.size, network->grid.coarsest,
                        network->grid.finest);
}

static Item apply_hash_grid(Reader *r, const Call *call) {
    return item_built(r, call->at, build_hash_grid(r, call->callable->network, points_of(r, call)));
}

Item define_hash_grid(Reader *r, const Call *call) {
    Network *network = new_network(r, call, call->arguments, 1, apply_hash_grid);
    network->grid.levels = item_int(r, call->arguments[1], "levels");
    network->grid.features = item_int(r, call->arguments[2], "features");
    network->grid.size = item_integer(r, call->arguments[3], "size");
    network->grid.coarsest = item_number(r, call->arguments[4], "coarsest");
    network->grid.finest = item_number(r, call->arguments[5], "finest");
    add_param_name(r, network, "table", call->at);
    build_hash_grid(r, network, zero_row(r, network));
    return finish_definition(r, network, call->at);
}

void network_freeze(Reader *r, const Network *network) {
    for (int i = 0; i < network->param_count; i++)
        jf_freeze(r->g, param_of(r, network, i));
}
