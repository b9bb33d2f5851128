/* Networks and features, made of public builders alone. */
#include "model/networks.h"

#include <jetfuse/model.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { MOST_HARMONICS = 1024 };

jf_value shared_param(Graph *g, const char *name, const char *suffix, int layer, int64_t rows,
                      int64_t columns, jf_value initial) {
    char full_name[JF_MAX_NAME_LENGTH + 32], shape[64];
    int length = snprintf(full_name, sizeof full_name, "%.*s_%s", JF_MAX_NAME_LENGTH, name, suffix);
    if (layer >= 0)
        snprintf(full_name + length, sizeof full_name - (size_t)length, "%d", layer);
    if (rows < 0)
        snprintf(shape, sizeof shape, "%" PRId64, columns);
    else
        snprintf(shape, sizeof shape, "%" PRId64 ", %" PRId64, rows, columns);

    jf_value found = jf_find(g, full_name);
    if (!found.node)
        return jf_param(g, full_name, shape, initial);
    if (jf_rank(g, found) != (rows < 0 ? 1 : 2) || jf_length(g, found, -1) != columns ||
        (rows >= 0 && jf_length(g, found, 0) != rows))
        return builder_refuse(g, JF_ERROR_SHAPE, "%s is there already, and is not [%s]", full_name,
                              shape);
    return found;
}

static bool check_layers(Graph *g, const char *what, const char *name, int count,
                         const int64_t *widths) {
    bool valid = name && widths && count >= 2;
    for (int i = 0; valid && i < count; i++)
        valid = widths[i] > 0;
    if (!valid)
        builder_refuse(g, JF_ERROR_ARGUMENT, "%s: it needs a name and two or more widths above 0",
                       what);
    return valid;
}

static jf_value dense(Graph *g, const char *name, int layer, const int64_t *widths, jf_value x,
                      jf_value weights_start, jf_value bias_start) {
    jf_value weights =
        shared_param(g, name, "W", layer, widths[layer], widths[layer + 1], weights_start);
    jf_value bias = shared_param(g, name, "b", layer, -1, widths[layer + 1], bias_start);
    return jf_add(g, jf_matmul(g, x, weights), bias);
}

jf_value jf_mlp(jf_graph *g, const char *name, jf_value x, int count, const int64_t *widths,
                jf_activation activation) {
    if (!activation)
        return builder_refuse(g, JF_ERROR_ARGUMENT, "mlp: the activation is NULL");
    if (!check_layers(g, "mlp", name, count, widths))
        return NO_VALUE;
    jf_value glorot = jf_glorot(g), zero = jf_const(g, 0);
    for (int layer = 0; layer + 1 < count; layer++)
        x = dense(g, name, layer, widths, layer ? activation(g, x) : x, glorot, zero);
    return x;
}

static jf_value within(Graph *g, double bound) {
    jf_value low = jf_const(g, -bound);
    return jf_uniform(g, low, jf_const(g, bound));
}

jf_value jf_siren(jf_graph *g, const char *name, jf_value x, int count, const int64_t *widths,
                  double frequency) {
    if (!check_layers(g, "siren", name, count, widths))
        return NO_VALUE;
    for (int layer = 0; layer + 1 < count; layer++) {
        double fan_in = (double)widths[layer];
        if (layer)
            x = jf_sin(g, layer == 1 ? jf_scale(g, frequency, x) : x);
        jf_value weights = within(g, layer ? sqrt(6 / fan_in) : 1 / fan_in);
        x = dense(g, name, layer, widths, x, weights, within(g, 1 / sqrt(fan_in)));
    }
    return x;
}

static jf_value sines_and_cosines(Graph *g, jf_value angles) {
    jf_value parts[2];
    parts[0] = jf_sin(g, angles);
    parts[1] = jf_cos(g, angles);
    return jf_concat(g, 2, parts, -1);
}

jf_value jf_fourier(jf_graph *g, const char *name, jf_value x, int64_t count, double deviation,
                    bool trained) {
    if (!name || count < 1 || jf_length(g, x, -1) < 0)
        return builder_refuse(
            g, JF_ERROR_ARGUMENT,
            "fourier: it needs a name, a count above 0 and points of a fixed width");
    jf_value zero = jf_const(g, 0), start = jf_normal(g, zero, jf_const(g, deviation));
    jf_value frequencies = shared_param(g, name, "B", -1, jf_length(g, x, -1), count, start);
    /* Part of the declaration, unlike a jf_freeze() that comes after a stage. */
    if (!trained && value_ref(g, frequencies) != NO_REF)
        variable_of(g, value_ref(g, frequencies))->frozen = true;
    return sines_and_cosines(g, jf_scale(g, 2 * M_PI, jf_matmul(g, x, frequencies)));
}

jf_value jf_periodic(jf_graph *g, jf_value x, double period, int harmonics) {
    if (harmonics < 1 || harmonics > MOST_HARMONICS || !(period > 0) || jf_length(g, x, -1) != 1)
        return builder_refuse(
            g, JF_ERROR_ARGUMENT,
            "periodic: it needs one column, a period above 0 and 1 to %d harmonics",
            MOST_HARMONICS);
    double rates[MOST_HARMONICS];
    for (int k = 0; k < harmonics; k++)
        rates[k] = 2 * M_PI * (k + 1) / period;
    return sines_and_cosines(g, jf_mul(g, x, jf_const_array(g, 1, &(int64_t){harmonics}, rates)));
}
