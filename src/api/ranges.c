/* Arrays that are made from their indices. Small ones with known elements become constants, which
 * a kernel reads like weights. */
#include "api/builder.h"

#include "support/integer.h"

enum { MOST_CONSTANTS = 4096 };

/* Room for the elements of a shape if they are few, else NULL. */
static double *constant_room(Graph *g, Shape shape) {
    int64_t count = dim_length(g, shape_span(g, shape, 0, shape.rank));
    return count > 0 && count <= MOST_CONSTANTS ? ARENA_NEW(&g->scratch, double, count) : NULL;
}

jf_value jf_arange(jf_graph *g, const char *size) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, iota(g, size_parse(g, "arange", size)));
}

/* NumPy's arithmetic, in which the last point is `stop` exactly. */
static void fill_evenly(double *points, int64_t count, double start, double stop, bool endpoint) {
    double step = (stop - start) / (double)max64(count - endpoint, 1);
    for (int64_t i = 0; i < count; i++)
        points[i] = endpoint && i && i + 1 == count ? stop : (double)i * step + start;
}

static Ref linspace(Graph *g, Ref start, Ref stop, Dim count, bool endpoint) {
    Shape ends = shape_broadcast_strictly(g, "linspace", shape_of(g, start), shape_of(g, stop));
    Shape line = shape_with(g, (Shape){ends.rank}, 0, count), shape = shape_with(g, ends, 0, count);
    bool known = op_of(g, start) == OP_CONST && op_of(g, stop) == OP_CONST;
    double *points = known ? constant_room(g, line) : NULL;
    if (points) {
        fill_evenly(points, dim_length(g, count), node_at(g, start).number, node_at(g, stop).number,
                    endpoint);
        return constant_array(g, line, points);
    }
    Ref steps = size_value(g, count), one = constant(g, 1);
    if (endpoint)
        steps = binary(g, OP_MAXIMUM, sub(g, steps, one), one);
    Ref fraction = divide(g, reshape(g, iota(g, count), line), steps);
    fraction = broadcast(g, fraction, ends.rank ? shape : line);
    Ref between = add(g, start, mul(g, fraction, sub(g, stop, start)));
    return endpoint ? choose(g, binary(g, OP_LESS, fraction, one), between, stop) : between;
}

jf_value jf_linspace(jf_graph *g, jf_value start, jf_value stop, const char *size, bool endpoint) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref first = as_type(g, builder_operand(g, "linspace", start), TYPE_REAL);
    Ref last = as_type(g, builder_operand(g, "linspace", stop), TYPE_REAL);
    return builder_leave(g, linspace(g, first, last, size_parse(g, "linspace", size), endpoint));
}

Ref diagonal_mask(Graph *g, Shape shape, int64_t offset) {
    offset = max64(-JF_MAX_ELEMENTS, min64(offset, JF_MAX_ELEMENTS));
    double *ones = constant_room(g, shape);
    if (ones) {
        int64_t rows = dim_length(g, shape.dims[0]), columns = dim_length(g, shape.dims[1]);
        for (int64_t row = max64(0, -offset); row < min64(rows, columns - offset); row++)
            ones[row * columns + row + offset] = 1;
        return constant_array(g, shape, ones);
    }
    Ref row = reshape(g, iota(g, shape.dims[0]), shape_matrix(shape.dims[0], DIM_ONE));
    row = broadcast(g, offset ? add(g, row, integer_constant(g, offset)) : row, shape);
    return binary(g, OP_EQUAL, row, iota(g, shape.dims[1]));
}

jf_value jf_eye(jf_graph *g, const char *rows, const char *columns, int64_t offset) {
    ENTER_BUILDER(g, NO_VALUE);
    Dim height = size_parse(g, "eye", rows);
    Shape shape = shape_matrix(height, columns ? size_parse(g, "eye", columns) : height);
    return builder_leave(g, diagonal_mask(g, shape, offset));
}
