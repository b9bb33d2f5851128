#include "model/draw.h"

#include "model/geometry/node.h"
#include "model/geometry/rowwise.h"
#include "model/geometry/sampler.h"
#include "support/hash.h"
#include "support/integer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double HASH_RANGE = 0x1p23;
enum { MOST_HALTON_COLUMNS = 10000 }; /* radical_inverse() needs bases below 2^17 */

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

static void list_primes(double *primes, int64_t count) {
    for (int64_t found = 0, number = 2; found < count; number++) {
        int64_t divisor = 2;
        while (divisor * divisor <= number && number % divisor != 0)
            divisor++;
        if (divisor * divisor > number)
            primes[found++] = (double)number;
    }
}

/* Halton's points with permuted digits, shifted modulo 1 anew in each epoch. Each draw takes them
 * in an order of its own, or the first columns of two draws would differ only by their shifts. */
static Ref random_halton(Graph *g, const char *stream, Counter epoch, Shape shape) {
    /* Found by search: with these, no shifts make two columns of 256 points correlate by 0.25. */
    static const double first_keys[] = {0, 0,    0,    49,    66, 464,   464,   310,
                                        0, 9872, 7010, 19438, 0,  11323, 10806, 3050};
    Shape matrix = as_matrix(g, shape), row = {1, {matrix.dims[1]}};
    int64_t columns = dim_length(g, matrix.dims[1]);
    if (columns < 0 || columns > MOST_HALTON_COLUMNS)
        graph_fail(g, JF_ERROR_LIMIT, "halton: %s needs a fixed number of columns, at most %d",
                   stream, MOST_HALTON_COLUMNS);
    double *bases = ARENA_NEW(&g->scratch, double, columns);
    double *digit_keys = ARENA_NEW(&g->scratch, double, columns);
    list_primes(bases, columns);
    for (int64_t i = 0; i < columns; i++)
        digit_keys[i] = i < COUNT_OF(first_keys) ? first_keys[i] : bases[i];

    Ref zero = constant(g, 0), order = stream_key(g, stream, (Counter){zero, zero}, 2);
    Ref rows = binary(g, OP_SHUFFLE, row_numbers(g, matrix.dims[0], order), order);
    Ref points = pointwise(g, OP_RADICAL, rows, constant_array(g, row, bases),
                           constant_array(g, row, digit_keys));
    points = add(g, points, random_bits(g, stream, epoch, shape_matrix(DIM_ONE, matrix.dims[1])));
    Ref range = constant(g, HASH_RANGE), inside = binary(g, OP_LESS, points, range);
    return to_unit(g, choose(g, inside, points, sub(g, points, range)), shape);
}

bool has_bounds(const Graph *g, Ref initial) {
    Node node = node_at(g, initial);
    return node.op == OP_DISTRIBUTION &&
           (node.index == DISTRIBUTION_UNIFORM || node.index == DISTRIBUTION_HALTON);
}

Bounds bounds_of(Graph *g, Ref distribution) {
    Ref first = operand_of(g, distribution, 0), second = operand_of(g, distribution, 1);
    return (Bounds){binary(g, OP_MINIMUM, first, second), binary(g, OP_MAXIMUM, first, second)};
}

/* A graph serves both types. Adding a little over 2^-24 of an f32 gives its neighbour; an f64 lands
 * on a bound only if the interval is so narrow that half of it is the smaller step. */
Ref off_bounds(Graph *g, Ref x, Bounds bounds) {
    Ref step = binary(g, OP_MINIMUM, scale(g, 0x1.004p-24, unary(g, OP_ABS, x)),
                      scale(g, 0.5, sub(g, bounds.high, bounds.low)));
    Ref below_high = choose(g, binary(g, OP_EQUAL, x, bounds.high), sub(g, x, step), x);
    return choose(g, binary(g, OP_EQUAL, x, bounds.low), add(g, x, step), below_high);
}

/* Rounding can put low + (high - low) * unit on a bound, or just past one. */
static Ref between_bounds(Graph *g, Ref distribution, Ref unit) {
    Ref first = operand_of(g, distribution, 0), second = operand_of(g, distribution, 1);
    Ref x = add(g, first, mul(g, sub(g, second, first), unit));
    Bounds bounds = bounds_of(g, distribution);
    x = binary(g, OP_MINIMUM, binary(g, OP_MAXIMUM, x, bounds.low), bounds.high);
    return off_bounds(g, x, bounds);
}

/* The uniform numbers of a try of each row, or of several. `tries` is broadcast to `shape`. */
static Ref uniforms_of_tries(Graph *g, const char *stream, Counter epoch, Ref tries, Shape shape) {
    Ref key = stream_key(g, stream, epoch, 0), columns = iota(g, shape.dims[shape.rank - 1]);
    Ref column_keys = add(g, stream_key(g, stream, epoch, 1), columns);
    Ref rows = reshape(g, row_numbers(g, shape.dims[0], key), (Shape){shape.rank, {shape.dims[0]}});
    return to_unit(g, hash(g, add(g, key, tries), column_keys, rows), shape);
}

/* As a column: each row's first try that is accepted, or else the number of tries. */
static Ref first_accepted(Graph *g, const char *stream, Counter epoch, Sampler sampler, Dim rows) {
    Dim tries = dim_literal(g, sampler.tries);
    Ref each = reshape(g, iota(g, tries), shape_matrix(tries, DIM_ONE));
    Shape all = {3, {rows, tries, dim_literal(g, sampler.uniforms)}};
    Ref accepted =
        rowwise_apply(g, sampler.accepted, uniforms_of_tries(g, stream, epoch, each, all));
    Ref numbers = choose(g, accepted, as_type(g, each, TYPE_REAL), constant(g, sampler.tries));
    return reduce(g, OP_MIN, numbers, 1 << 1);
}

/* The try that is kept is made a second time, so that no more than a number need be stored. */
static Ref sampled_point(Graph *g, const char *stream, Counter epoch, Sampler sampler, Dim rows) {
    Ref kept = sampler.tries > 1 ? first_accepted(g, stream, epoch, sampler, rows) : constant(g, 0);
    Ref uniforms = uniforms_of_tries(g, stream, epoch, kept,
                                     shape_matrix(rows, dim_literal(g, sampler.uniforms)));
    Ref point = rowwise_apply(g, sampler.point, uniforms), spare = sampler.spares;
    if (sampler.tries == 1)
        return point;
    Dim spares = shape_of(g, spare).dims[0];
    if (spares != DIM_ONE)
        spare = take_rows(g, spare, mul(g, column_of(g, uniforms, 0), size_value(g, spares)));
    return choose(g, less(g, kept, constant(g, sampler.tries)), point, spare);
}

static Ref point_on_shape(Graph *g, const char *stream, Ref distribution, Counter epoch,
                          Shape shape) {
    Ref region = operand_of(g, distribution, 0), later = NO_REF;
    int columns = geometry_columns(g, region);
    if (!dims_may_match(g, shape.dims[1], dim_literal(g, columns)))
        graph_fail(g, JF_ERROR_SHAPE, "draw: the shape's points are [N, %d], but %s is %s", columns,
                   stream, shape_text(g, shape, NULL).chars);
    region = geometry_kind(g, region) == GEOMETRY_TESTED ? operand_of(g, region, 0) : region;
    for (Ref fixed = fixed_part(g, region); region != fixed; region = operand_of(g, region, 0)) {
        const char *own = arena_printf(&g->scratch, "%s/%d", stream, geometry_columns(g, region));
        Ref unit = random_uniform(g, own, epoch, shape_matrix(shape.dims[0], DIM_ONE));
        Ref column = between_bounds(g, operand_of(g, region, 1), unit);
        later = later ? concat(g, column, later, 1) : column;
    }
    Sampler sampler = sampler_of(g, operand_of(g, distribution, 1));
    Ref point = sampled_point(g, stream, epoch, sampler, shape.dims[0]);
    return reshape(g, later ? concat(g, point, later, 1) : point, shape);
}

static Ref sample(Graph *g, const char *stream, Ref initial, Counter epoch, Shape shape) {
    if (is_on_shape(g, initial))
        return point_on_shape(g, stream, initial, epoch, shape);
    Node distribution = node_at(g, initial);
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
    return between_bounds(g, initial, unit);
}

static Ref mini_batch(Graph *g, Variable batch, Counter epoch) {
    Shape shape = shape_of(g, batch.node), source = shape_of(g, batch.initial);
    /* Batches of several arrays are to pick the same rows. So the lengths take the place of the
     * name, by their values, which may be spelled in different ways. */
    const char *stream = arena_printf(&g->scratch, "batch/%" PRId64, batch.every);
    Ref key = hash(g, stream_key(g, stream, epoch, 0), size_integer(g, shape.dims[0]),
                   size_integer(g, source.dims[0]));
    Ref bits = hash(g, key, stream_key(g, stream, epoch, 1), row_numbers(g, shape.dims[0], key));
    Ref unit = to_unit(g, bits, shape_matrix(shape.dims[0], DIM_ONE));
    Ref rows = unary(g, OP_FLOOR, mul(g, unit, size_value(g, source.dims[0])));
    return reshape(g, take_rows(g, reshape(g, batch.initial, as_matrix(g, source)), rows), shape);
}

Ref variable_draw(Graph *g, int index, Counter epoch) {
    Variable variable = g->variables.items[index];
    Shape shape = shape_of(g, variable.node);
    if (op_of(g, variable.initial) == OP_DISTRIBUTION)
        return broadcast(g, sample(g, variable.name, variable.initial, epoch, shape), shape);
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
