/* Functions that are given by their values: on a line of uneven points, or on a regular grid. */
#include "model/tables.h"

enum { MOST_AXES = 3, CUBIC_TAPS = 4 };

static Ref real_operand(Graph *g, const char *what, jf_value x) {
    return as_type(g, builder_operand(g, what, x), TYPE_REAL);
}

static Ref plus(Graph *g, Ref x, double number) {
    return number ? add(g, x, constant(g, number)) : x;
}
static Ref is_below(Graph *g, Ref a, Ref b) { return binary(g, OP_LESS, a, b); }

Ref clamped(Graph *g, Ref x, Ref high) {
    Ref zero = constant(g, 0), capped = choose(g, is_below(g, high, x), high, x);
    return choose(g, is_below(g, x, zero), zero, capped);
}

Ref cell_of(Graph *g, Ref x) {
    Ref zero = constant(g, 0), positive = is_below(g, zero, x);
    return choose(g, positive, unary(g, OP_FLOOR, x), zero);
}

Ref lerp(Graph *g, Ref a, Ref b, Ref t) { return add(g, a, mul(g, t, sub(g, b, a))); }

static bool needs_integers(const Graph *g, Dim entries) {
    return dim_length(g, entries) > EXACT_IN_F32;
}

/* A whole number in the type in which the places of such a table are worked out. */
static Ref as_place(Graph *g, Ref x, Dim entries) {
    return as_type(g, x, needs_integers(g, entries) ? TYPE_INTEGER : TYPE_REAL);
}

static Ref entry(Graph *g, Ref table, Ref place) {
    return take(g, table, place, needs_integers(g, shape_of(g, table).dims[0]) ? 0 : EXACT_IN_F32);
}

/* ---- On a line ---- */

static Ref as_vector(Graph *g, Ref x) {
    Shape shape = shape_of(g, x);
    if (shape.rank == 0 || shape_span(g, shape, 1, shape.rank) != DIM_ONE ||
        dim_length(g, shape.dims[0]) == 0)
        graph_fail(g, JF_ERROR_SHAPE,
                   "interp: xp and fp must be vectors or columns of some numbers, not %s",
                   shape_text(g, shape, NULL).chars);
    return reshape(g, x, (Shape){1, {shape.dims[0]}});
}

/* The place `step` further on, or the last. */
static Ref advanced(Graph *g, Ref place, int64_t step, Dim count) {
    Ref last = as_place(g, sub(g, size_integer(g, count), integer_constant(g, 1)), count);
    return binary(g, OP_MINIMUM, add(g, place, as_place(g, integer_constant(g, step), count)),
                  last);
}

/* The last knot that is not above `x`, or the first, by bisection. */
static Ref find_knot(Graph *g, Ref x, Ref knots) {
    Dim count = shape_of(g, knots).dims[0];
    int64_t most = dim_length(g, count) < 0 ? EXACT_IN_F32 : dim_length(g, count), step = 1;
    while (2 * step < most)
        step *= 2;
    Ref found = as_place(g, constant(g, 0), count);
    for (; step; step /= 2) {
        Ref next = advanced(g, found, step, count);
        found = choose(g, binary(g, OP_LESS_EQUAL, entry(g, knots, next), x), next, found);
    }
    return found;
}

jf_value jf_interp(jf_graph *g, jf_value x, jf_value xp, jf_value fp, jf_value left,
                   jf_value right) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref at = real_operand(g, "interp", x), knots = as_vector(g, real_operand(g, "interp", xp));
    Ref values = as_vector(g, real_operand(g, "interp", fp));
    Dim count = shape_of(g, knots).dims[0];
    if (!dims_may_match(g, count, shape_of(g, values).dims[0]))
        graph_fail(g, JF_ERROR_SHAPE, "interp: xp is %s, but fp is %s",
                   shape_text(g, shape_of(g, knots), NULL).chars,
                   shape_text(g, shape_of(g, values), NULL).chars);
    values = reshape(g, values, shape_of(g, knots));
    Ref before = find_knot(g, at, knots), after = advanced(g, before, 1, count);
    Ref start = entry(g, knots, before), width = sub(g, entry(g, knots, after), start);
    Ref edge = entry(g, values, before), offset = sub(g, at, start);
    Ref t = divide(g, offset, choose(g, width, width, constant(g, 1)));
    Ref result = lerp(g, edge, entry(g, values, after), t);

    Ref zero = constant(g, 0), no_width = binary(g, OP_EQUAL, width, zero);
    Ref beyond = mul(g, no_width, is_below(g, zero, offset));
    result = choose(g, beyond, right.node ? real_operand(g, "interp", right) : edge, result);
    Ref ahead = is_below(g, offset, zero);
    return builder_leave(
        g, choose(g, ahead, left.node ? real_operand(g, "interp", left) : edge, result));
}

/* ---- On a grid ---- */

/* The nodes around each point along one axis, and how much each counts. */
typedef struct {
    Ref places[CUBIC_TAPS], weights[CUBIC_TAPS];
} Taps;

/* Where a tap lies outside the grid, its value is extrapolated from the three beside it, or from
 * two if the axis has no more, by moving its weight onto those. */
static void fold_tap(Graph *g, Ref *weights, int outer, Ref outside, Ref has_three) {
    int inward = outer ? -1 : 1;
    Ref moved = mul(g, outside, weights[outer]), curved = mul(g, has_three, moved);
    Ref shares[CUBIC_TAPS] = {unary(g, OP_NEG, moved)};
    shares[1] = add(g, scale(g, 2, moved), curved);
    shares[2] = sub(g, shares[0], scale(g, 2, curved));
    shares[3] = curved;
    for (int k = 0; k < CUBIC_TAPS; k++)
        weights[outer + k * inward] = add(g, weights[outer + k * inward], shares[k]);
}

/* Keys' cubic convolution, which is Catmull and Rom's spline. */
static void weigh_cubic(Graph *g, Taps *taps, Ref t, Ref cell, Ref last_cell) {
    static const double coefficients[CUBIC_TAPS][4] = {
        {-0.5, 1, -0.5, 0}, {1.5, -2.5, 0, 1}, {-1.5, 2, 0.5, 0}, {0.5, -0.5, 0, 0}};
    for (int k = 0; k < CUBIC_TAPS; k++) {
        taps->weights[k] = constant(g, coefficients[k][0]);
        for (int power = 1; power < 4; power++)
            taps->weights[k] = plus(g, mul(g, taps->weights[k], t), coefficients[k][power]);
    }
    Ref zero = constant(g, 0), has_three = is_below(g, zero, last_cell);
    fold_tap(g, taps->weights, 0, binary(g, OP_EQUAL, cell, zero), has_three);
    fold_tap(g, taps->weights, CUBIC_TAPS - 1, binary(g, OP_EQUAL, cell, last_cell), has_three);
}

/* `unit` runs from 0 to 1 along an axis of `length` nodes. */
static Taps find_taps(Graph *g, Ref unit, Dim length, int count) {
    Ref last = plus(g, size_value(g, length), -1), last_cell = unary(g, OP_RELU, plus(g, last, -1));
    Ref at = clamped(g, mul(g, unit, last), last),
        cell = binary(g, OP_MINIMUM, cell_of(g, at), last_cell);
    Ref t = sub(g, at, cell);
    Taps taps = {.weights = {sub(g, constant(g, 1), t), t}};
    if (count == CUBIC_TAPS)
        weigh_cubic(g, &taps, t, cell, last_cell);
    for (int k = 0; k < count; k++)
        taps.places[k] = binary(g, OP_MINIMUM,
                                unary(g, OP_RELU, plus(g, cell, k - (count == CUBIC_TAPS))), last);
    return taps;
}

typedef struct {
    Shape grid, result;
    Ref table; /* an entry for each node */
    int axes, count;
    Taps taps[MOST_AXES];
} Sampling;

/* The weighted sum over the taps of the axes from `axis` on. `outer` places those before. */
// NOLINTNEXTLINE(misc-no-recursion): at most MOST_AXES deep
static Ref blend(Graph *g, const Sampling *s, int axis, Ref outer) {
    if (axis == s->axes || axis == MOST_AXES)
        return reshape(g, entry(g, s->table, outer), s->result);
    Dim entries = shape_of(g, s->table).dims[0];
    Ref sum = NO_REF, start = NO_REF;
    if (outer != NO_REF)
        start = mul(g, outer, as_place(g, size_integer(g, s->grid.dims[axis]), entries));
    for (int k = 0; k < s->count; k++) {
        Ref place = add_present(g, start, as_place(g, s->taps[axis].places[k], entries));
        sum = add_present(g, sum, mul(g, s->taps[axis].weights[k], blend(g, s, axis + 1, place)));
    }
    return sum;
}

jf_value jf_grid_sample(jf_graph *g, jf_value grid, jf_value points, jf_value low, jf_value high,
                        int order) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref nodes = real_operand(g, "grid_sample", grid), p = real_operand(g, "grid_sample", points);
    Sampling s = {shape_of(g, nodes), shape_of(g, p), .count = order + 1};
    int64_t axes = jf_length(g, points, -1);
    if (order != 1 && order != 3)
        graph_fail(g, JF_ERROR_ARGUMENT, "grid_sample: the order is 1 or 3, not %d", order);
    if (axes < 1 || axes > MOST_AXES || s.grid.rank < axes || s.grid.rank > axes + 1)
        graph_fail(g, JF_ERROR_SHAPE,
                   "grid_sample: the points %s need 1 to 3 columns, and the grid %s an axis for "
                   "each, and perhaps one for channels",
                   shape_text(g, s.result, NULL).chars, shape_text(g, s.grid, NULL).chars);
    s.axes = (int)axes;
    Ref first = real_operand(g, "grid_sample", low),
        span = sub(g, real_operand(g, "grid_sample", high), first);
    Ref unit = broadcast(g, divide(g, sub(g, p, first), span), s.result);
    for (int axis = 0; axis < s.axes; axis++)
        s.taps[axis] =
            find_taps(g, slice_one(g, unit, s.result.rank - 1, axis), s.grid.dims[axis], s.count);

    Dim channels = s.grid.dims[s.axes];
    s.result.dims[s.result.rank - 1] = channels;
    s.table = reshape(
        g, nodes, (Shape){1 + (channels != DIM_ONE), {shape_span(g, s.grid, 0, s.axes), channels}});
    return builder_leave(g, blend(g, &s, 0, NO_REF));
}
