#include "api/directions.h"

#include "ir/autodiff/reach.h"
#include "ir/axes.h"
#include "ir/build.h"
#include "support/integer.h"

/* One element of every row of a value, counted in row-major order. */
typedef struct {
    Ref of;
    int64_t column;
    bool negated;
} Element;

bool is_computed_from(Graph *g, Ref u, Ref source) {
    return ref_position(graph_ancestors(g, &u, 1, true), source) >= 0;
}

/* The elements that one step along `axis` passes, or -1 if a name decides that. */
static int64_t stride_of(Graph *g, Ref x, int axis) {
    Shape shape = shape_of(g, x);
    return dim_length(g, shape_span(g, shape, axis + 1, shape.rank));
}

static int64_t length_of(const Graph *g, Ref x, int axis) {
    return dim_length(g, shape_of(g, x).dims[axis]);
}

/* The element of `source` at index `first` + `step` * i along `axis`, where i is that of `e`. */
static Element along_axis(Graph *g, Element e, Ref source, int axis, int64_t first, int64_t step) {
    int64_t stride = stride_of(g, e.of, axis), length = length_of(g, e.of, axis);
    int64_t outer = e.column / stride / length, index = first + e.column / stride % length * step;
    int64_t column = (outer * length_of(g, source, axis) + index) * stride + e.column % stride;
    return (Element){source, column, e.negated};
}

static Element untransposed(Graph *g, Element e, Node node) {
    Element source = {node.operands[0], 0, e.negated};
    for (int axis = 1; axis < shape_of(g, e.of).rank; axis++)
        source.column += e.column / stride_of(g, e.of, axis) % length_of(g, e.of, axis) *
                         stride_of(g, source.of, transposed_axis(node, axis));
    return source;
}

/* A derivative by a concatenation is one by its parts if those are coordinates, or if only they
 * are used. Otherwise, as for a symmetric strain, equal parts must count as separate elements. */
static bool stands_for_parts(Graph *g, Ref u, Ref joined) {
    RefList sources = graph_ancestors(g, &joined, 1, false);
    bool are_coordinates = true;
    FOR_EACH (source, sources) {
        Op op = op_of(g, *source);
        are_coordinates &=
            op == OP_VARIABLE || op == OP_CONCAT || op == OP_SLICE || op == OP_RESHAPE;
    }
    return are_coordinates || !is_computed_from(g, u, joined);
}

/* The same element in what a view is made of; `e` itself if it is no view that keeps the rows. */
static Element look_through(Graph *g, Ref u, Element e) {
    Node node = node_at(g, e.of);
    Ref source = node.operands[0];
    bool keeps_rows = (op_is_view(node.op) || node.op == OP_NEG || node.op == OP_CONCAT) &&
                      node.op != OP_BROADCAST && kept_axis(g, e.of, 0, 0) == 0;
    if (!keeps_rows)
        return e;
    if (node.op == OP_SLICE) {
        int64_t length = length_of(g, source, node.axis);
        Range range =
            slice_range(g->slices.items[node.index], length < 0 ? JF_MAX_ELEMENTS : length);
        bool is_known = length >= 0 || (node.axis == 1 && range.first < INT32_MAX / 2);
        return is_known ? along_axis(g, e, source, node.axis, range.first, range.step) : e;
    }
    if (node.op == OP_CONCAT) {
        int64_t split = length_of(g, source, node.axis);
        bool right =
            e.column / stride_of(g, e.of, node.axis) % length_of(g, e.of, node.axis) >= split;
        return stands_for_parts(g, u, e.of)
                   ? along_axis(g, e, node.operands[right], node.axis, right ? -split : 0, 1)
                   : e;
    }
    return node.op == OP_TRANSPOSE ? untransposed(g, e, node)
                                   : (Element){source, e.column, e.negated != (node.op == OP_NEG)};
}

static _Noreturn void refuse(Graph *g, const char *what, Ref x, const char *kind,
                             const char *advice) {
    graph_fail(g, JF_ERROR_GRAPH,
               "%s: the variable must be columns, such as x[:, 0:1], but it is %s of shape %s%s",
               what, kind, shape_text(g, shape_of(g, x), NULL).chars, advice);
}

void add_directions(Graph *g, const char *what, Ref u, Ref x, Directions *directions) {
    int64_t count = shape_of(g, x).rank ? stride_of(g, x, 0) : -1;
    if (count < 1)
        refuse(g, what, x, "an array", is_parameter_view(g, x) ? "; for a param use grad" : "");
    if (directions->count + count > MOST_DIRECTIONS)
        graph_fail(g, JF_ERROR_LIMIT, "%s: more than %d columns", what, MOST_DIRECTIONS);
    for (int64_t column = 0; column < count; column++) {
        Element e = {x, column};
        for (Ref before = NO_REF; e.of != before; e = look_through(g, u, e))
            before = e.of;
        if (is_parameter_view(g, e.of))
            refuse(g, what, x, "a param", "; for a param use grad");
        if (type_of(g, e.of) != TYPE_REAL || e.column >= INT32_MAX / 2)
            refuse(g, what, x, type_of(g, e.of) == TYPE_REAL ? "an array" : "a discrete value", "");
        PUSH(&g->scratch, *directions,
             (Direction){word_direction(g, e.of, (int)e.column), e.negated});
    }
}
