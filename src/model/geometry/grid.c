/* Regular points in a shape, to look at a field on. */
#include "model/geometry/conversion.h"
#include "model/geometry/node.h"
#include "model/geometry/rowwise.h"
#include "model/geometry/shapes.h"
#include "support/integer.h"

#include <inttypes.h>

typedef struct {
    Span span; /* in the user's units */
    int64_t count;
} Axis;

static Axis axis_of(const Solid *solid, int column, int64_t count) {
    if (column >= solid->dimension) {
        Span span = solid->intervals.items[column - solid->dimension];
        return (Axis){span, span_length(span) > 0 ? count : 1};
    }
    double longest = 0;
    for (int i = 0; i < solid->dimension; i++)
        longest = fmax(longest, span_length(solid->bounds[i]));
    Span span = solid->bounds[column];
    return (Axis){{solid->unit * span.low, solid->unit * span.high},
                  1 + max64(1, llround((double)(count - 1) * span_length(span) / longest))};
}

static double coordinate(Axis axis, int64_t index) {
    return index == axis.count - 1
               ? axis.span.high
               : axis.span.low + span_length(axis.span) * (double)index / (double)(axis.count - 1);
}

/* A point on the boundary is inside once it has moved a little towards some corner of its cell. The
 * first that is tried leads away from the bounds; only in a few dimensions are there others. */
static bool is_in_closure(Solid *solid, const double *point) {
    double moved[JF_MAX_SHAPE_DIMENSION];
    for (int corner = 0; corner < 1 << min_int(solid->dimension, 3); corner++) {
        for (int i = 0; i < solid->dimension; i++) {
            double x = point[i] / solid->unit,
                   step = tolerance_on_axis(solid, i) / (1 + sqrt(3 * i));
            bool rises = (x < span_middle(solid->bounds[i])) != (i < 3 && corner >> i & 1);
            moved[i] = rises ? x + step : x - step;
        }
        if (solid_contains(solid, solid->inside, moved))
            return true;
    }
    return false;
}

jf_value jf_grid(jf_graph *g, jf_value shape, int64_t count) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref region = shape_operand(g, "grid", shape);
    if (fixed_part(g, region) != region)
        graph_fail(g, JF_ERROR_GRAPH, "grid: the bounds of an interval must be constant");
    Solid *solid = solid_create(g, "grid", region);
    if (count < 2)
        graph_fail(g, JF_ERROR_ARGUMENT, "grid: the count is %" PRId64 ", but must be 2 or more",
                   count);
    int columns = solid_columns(solid);
    Axis axes[JF_MAX_SHAPE_DIMENSION];
    int64_t total = 1;
    for (int i = 0; i < columns; i++) {
        axes[i] = axis_of(solid, i, min64(count, JF_MAX_GRID_POINTS + 1));
        total = saturating_mul(total, axes[i].count);
    }
    if (total > JF_MAX_GRID_POINTS)
        graph_fail(g, JF_ERROR_LIMIT, "grid: it has more than %d points", JF_MAX_GRID_POINTS);

    int64_t size = (int64_t)total * columns;
    double *points = ARENA_NEW(&g->scratch, double, size), *next = points;
    for (int64_t index = 0; index < total; index++) {
        for (int64_t i = 0, rest = index; i < columns; rest /= axes[i++].count)
            next[i] = coordinate(axes[i], rest % axes[i].count);
        next += is_in_closure(solid, next) ? columns : 0;
    }
    if (next == points)
        graph_fail(g, JF_ERROR_GRAPH,
                   "grid: the shape is empty, or lies between the grid's points");
    return builder_leave(g, table_of(g, (next - points) / columns, columns, points));
}
