#include "model/draw.h"

#include "support/hash.h"
#include "support/integer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double HASH_RANGE = 0x1p23;

static Ref scalar_state(Graph *g, const char *name) {
    return graph_variable(g, name, VARIABLE_STATE, (Shape){0}, constant(g, 0));
}

Counter counter_state(Graph *g, const char *name) {
    Ref low = scalar_state(g, arena_printf(&g->scratch, "%s_low", name));
    return (Counter){low, scalar_state(g, arena_printf(&g->scratch, "%s_high", name))};
}

Ref counter_value(Graph *g, Counter counter) {
    return add(g, scale(g, 1 << LIMB_BITS, counter.high), counter.low);
}

Counter step_counter(Graph *g) { return counter_state(g, "@step"); }

const char *seed_limb_name(int limb) {
    static const char *const names[SEED_LIMBS] = {"@seed0", "@seed1", "@seed2"};
    return names[limb];
}

static Ref hash(Graph *g, Ref a, Ref b, Ref c) { return pointwise(g, OP_HASH, a, b, c); }

/* One of the independent 23-bit keys of a stream and an epoch. */
static Ref stream_key(Graph *g, const char *stream, Counter epoch, int which) {
    uint64_t name = hash64(stream, strlen(stream)) >> 16 * which;
    Ref key = constant(g, (double)(name % (1 << LIMB_BITS))), salt = constant(g, which);
    for (int limb = 0; limb < SEED_LIMBS; limb++)
        key = hash(g, key, scalar_state(g, seed_limb_name(limb)), salt);
    return hash(g, key, epoch.low, epoch.high);
}

static Shape as_matrix(Graph *g, Shape shape) {
    return shape_matrix(shape.dims[0], shape_span(g, shape, 1, shape.rank));
}

static Ref row_numbers(Graph *g, Dim rows, Ref key) {
    Shape column = shape_matrix(rows, DIM_ONE);
    return rows == DIM_ONE ? filled(g, 0, column) : reshape(g, iota_for(g, rows, key), column);
}

/* Integers below HASH_RANGE, as a matrix. */
static Ref random_bits(Graph *g, const char *stream, Counter epoch, Shape matrix) {
    Ref first_key = stream_key(g, stream, epoch, 0), columns = iota(g, matrix.dims[1]);
    Ref column_keys = add(g, stream_key(g, stream, epoch, 1), columns);
    return hash(g, first_key, column_keys, row_numbers(g, matrix.dims[0], first_key));
}

static Ref to_unit(Graph *g, Ref bits, Shape shape) {
    return reshape(g, scale(g, 1 / HASH_RANGE, add(g, bits, constant(g, 0.5))), shape);
}

Ref random_uniform(Graph *g, const char *stream, Counter epoch, Shape shape) {
    return to_unit(g, random_bits(g, stream, epoch, as_matrix(g, shape)), shape);
}

/* Box and Muller's transform. */
static Ref random_normal(Graph *g, const char *stream, Counter epoch, Shape shape) {
    Ref logarithm = unary(g, OP_LOG, random_uniform(g, stream, epoch, shape));
    Ref radius = unary(g, OP_SQRT, scale(g, -2, logarithm));
    Ref turn = random_uniform(g, arena_printf(&g->scratch, "%s/angle", stream), epoch, shape);
    return mul(g, radius, unary(g, OP_COS, scale(g, 2 * M_PI, turn)));
}

/* Halton's points, shifted at random, modulo 1, anew in each epoch. */
static Ref random_halton(Graph *g, const char *stream, Counter epoch, Shape shape) {
    static const double primes[] = {2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53};
    Shape matrix = as_matrix(g, shape);
    int64_t columns = dim_length(g, matrix.dims[1]);
    if (columns < 0 || columns > COUNT_OF(primes))
        graph_fail(g, JF_ERROR_LIMIT, "halton: %s needs a fixed number of columns, at most %d",
                   stream, COUNT_OF(primes));
    Ref bases = constant_array(g, (Shape){1, {matrix.dims[1]}}, primes);
    Ref rows = row_numbers(g, matrix.dims[0], stream_key(g, stream, epoch, 0));
    Ref points = binary(g, OP_RADICAL, rows, bases);
    points = add(g, points, random_bits(g, stream, epoch, shape_matrix(DIM_ONE, matrix.dims[1])));
    Ref range = constant(g, HASH_RANGE), inside = binary(g, OP_LESS, points, range);
    return to_unit(g, choose(g, inside, points, sub(g, points, range)), shape);
}

static Ref sample(Graph *g, const char *stream, Node distribution, Counter epoch, Shape shape) {
    Ref first = distribution.operands[0], second = distribution.operands[1];
    if (distribution.index == DISTRIBUTION_GLOROT) {
        Ref fans = size_value(
            g, shape.rank < 2 ? dim_sum(g, shape.dims[0], DIM_ONE)
                              : dim_sum(g, shape.dims[shape.rank - 2], shape.dims[shape.rank - 1]));
        second = unary(g, OP_SQRT, divide(g, constant(g, 2), fans));
    }
    if (distribution.index == DISTRIBUTION_GLOROT || distribution.index == DISTRIBUTION_NORMAL)
        return add(g, first, mul(g, second, random_normal(g, stream, epoch, shape)));
    Ref unit = distribution.index == DISTRIBUTION_HALTON ? random_halton(g, stream, epoch, shape)
                                                         : random_uniform(g, stream, epoch, shape);
    return add(g, first, mul(g, sub(g, second, first), unit));
}

static Ref mini_batch(Graph *g, Variable batch, Counter epoch) {
    Shape shape = shape_of(g, batch.node), source = shape_of(g, batch.initial);
    /* The stream leaves the name out, so that batches of several arrays pick the same rows. */
    Shape sizes = shape_matrix(shape.dims[0], source.dims[0]);
    const char *stream =
        arena_printf(&g->scratch, "%s/%" PRId64, shape_text(g, sizes, NULL).chars, batch.every);
    Ref unit = random_uniform(g, stream, epoch, shape_matrix(shape.dims[0], DIM_ONE));
    Ref rows = unary(g, OP_FLOOR, mul(g, unit, size_value(g, source.dims[0])));
    return reshape(g, take_rows(g, reshape(g, batch.initial, as_matrix(g, source)), rows), shape);
}

Ref variable_draw(Graph *g, int index, Counter epoch) {
    Variable variable = g->variables.items[index];
    Node initial = node_at(g, variable.initial);
    Shape shape = shape_of(g, variable.node);
    if (initial.op == OP_DISTRIBUTION)
        return broadcast(g, sample(g, variable.name, initial, epoch, shape), shape);
    if (variable.kind == VARIABLE_DRAW)
        return mini_batch(g, variable, epoch);
    return broadcast(g, variable.initial, shape);
}

Ref variable_start(Graph *g, int variable) {
    Ref zero = constant(g, 0);
    return variable_draw(g, variable, (Counter){zero, zero});
}

static Ref expand_draw(Graph *g, Ref ref, const Ref *operands, const void *context) {
    (void)context;
    const Variable *variable = variable_of(g, ref);
    if (variable && variable->kind == VARIABLE_DRAW)
        return variable_start(g, (int)node_at(g, ref).index);
    return op_of(g, ref) == OP_DERIVATIVE ? operands[0] : rebuild(g, ref, operands);
}

void draw_in_place(Graph *g, Ref *values, int count) {
    /* A draw's bounds may be drawn themselves, hence the loop. */
    while (rewrite_all(g, values, count, expand_draw, NULL)) {
    }
}
