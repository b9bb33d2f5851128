#include "ir/sizes.h"

#include "ir/build.h"
#include "support/error.h"
#include "support/integer.h"

#include <inttypes.h>

void sizes_evaluate(const Graph *g, const int64_t *named, int64_t *lengths) {
    for (Dim dim = 0; dim < g->dims.count; dim++) {
        DimRule rule = g->dims.items[dim];
        if (rule.kind == DIM_LITERAL || rule.kind == DIM_NAMED) {
            lengths[dim] = rule.kind == DIM_LITERAL ? rule.value : named[rule.value];
            continue;
        }
        int64_t left = lengths[rule.left], right = lengths[rule.right];
        int64_t length = left < 0 || right < 0         ? -1
                         : rule.kind == DIM_SUM        ? left + right
                         : rule.kind == DIM_DIFFERENCE ? max64(0, left - right)
                         : rule.kind == DIM_PRODUCT    ? saturating_mul(left, right)
                         : rule.kind == DIM_SLICE
                             ? slice_range(g->slices.items[rule.value], left).count
                             : left / max64(right, 1);
        lengths[dim] = min64(length, 2 * JF_MAX_ELEMENTS); /* refused later, without overflow */
    }
}

int64_t shape_count(Shape shape, Lengths lengths) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (lengths[shape.dims[axis]] < 0)
            return -1;
        count = saturating_mul(count, lengths[shape.dims[axis]]);
    }
    return count;
}

Range node_range(const Graph *g, Ref ref, Lengths lengths) {
    Node node = node_at(g, ref);
    Ref whole = node.op == OP_SLICE ? node.operands[0] : ref;
    Ref part = node.op == OP_SLICE ? ref : node.operands[0];
    int64_t length = lengths[shape_of(g, whole).dims[node.axis]];
    int64_t count = lengths[shape_of(g, part).dims[node.axis]];
    Slice slice = g->slices.items[node.index];
    if (slice.end == SLICE_BOUNDED)
        return slice_range(slice, length);
    return (Range){slice.end == SLICE_TAIL ? length - count : 0, 1, count};
}

/* Whether each axis of `part` but those in `skipped` matches `whole`'s, or is stretched to it. */
static bool axes_match(Shape part, Shape whole, Lengths lengths, unsigned skipped, bool stretches) {
    for (int axis = 0; axis < part.rank; axis++) {
        Dim dim = part.dims[axis];
        if (!(skipped >> axis & 1) && !(stretches && dim == DIM_ONE) &&
            lengths[dim] != lengths[whole.dims[axis + whole.rank - part.rank]])
            return false;
    }
    return true;
}

/* What is wrong with a node's sizes, to stand between its first two shapes; or NULL. */
static const char *mismatch(const Graph *g, Ref ref, Lengths lengths) {
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref), a = shape_of(g, node.operands[0]);
    Shape b = shape_of(g, node.operands[1]), c = shape_of(g, node.operands[2]);
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST)
        return axes_match(a, shape, lengths, 0, true) && axes_match(b, shape, lengths, 0, true) &&
                       axes_match(c, shape, lengths, 0, true)
                   ? NULL
                   : "does not broadcast with";
    switch (node.op) {
    case OP_RESHAPE:
        return shape_count(a, lengths) == shape_count(shape, lengths) ? NULL : "does not fit";
    case OP_SLICE:
        return node_range(g, ref, lengths).count >= 0 ? NULL : "has no element at that index for";
    case OP_CONCAT:
        return axes_match(a, b, lengths, 1U << node.axis, false) ? NULL : "does not line up with";
    case OP_TAKE:
        return lengths[a.dims[0]] > 0 || shape_count(b, lengths) == 0 ? NULL : "has no rows for";
    case OP_SCATTER:
        a.rank = b.rank;
        return !axes_match(a, b, lengths, 0, false) ? "does not line up with"
               : lengths[shape.dims[0]] == 0 && shape_count(b, lengths) > 0 ? "has no segments for"
               : shape_count(b, lengths) > UINT32_MAX ? "has more than 2^32 terms for"
                                                      : NULL;
    case OP_MATMUL:
        return lengths[a.dims[a.rank - 1]] == lengths[b.dims[b.rank - 2]] ? NULL : "by";
    case OP_MIN:
    case OP_MAX:
        for (int axis = 0; axis < a.rank; axis++)
            if (node.index >> axis & 1 && lengths[a.dims[axis]] == 0)
                return "has nothing from which to make";
        return NULL;
    default:
        return NULL;
    }
}

/* Counts empty axes as 1, so that strides stay within the limit too. */
static bool is_too_large(Shape shape, Lengths lengths) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count = saturating_mul(count, max64(1, lengths[shape.dims[axis]]));
    return count > JF_MAX_ELEMENTS;
}

static jf_status check_node(const Graph *g, Ref ref, Lengths lengths) {
    Node node = node_at(g, ref);
    Shape shape = shape_of(g, ref);
    if (shape_count(shape, lengths) < 0)
        return JF_OK; /* if that matters, sizes_check() names the size */
    for (int i = 0; i < op_info[node.op].arity; i++)
        if (shape_count(shape_of(g, node.operands[i]), lengths) < 0)
            return JF_OK;

    const char *what = op_info[node.op].name, *problem = mismatch(g, ref, lengths);
    if (problem) {
        bool two = op_info[node.op].arity > 1;
        int first = node.op == OP_WHERE &&
                    !axes_match(shape_of(g, node.operands[2]), shape, lengths, 0, true);
        return FAIL(
            JF_ERROR_SHAPE, "%s: %s %s %s", what,
            shape_text(g, shape_of(g, node.operands[first]), lengths).chars, problem,
            shape_text(g, two ? shape_of(g, node.operands[first + 1]) : shape, lengths).chars);
    }
    if (is_too_large(shape, lengths))
        return FAIL(JF_ERROR_LIMIT, "%s: %s has more than %" PRId64 " elements", what,
                    shape_text(g, shape, lengths).chars, JF_MAX_ELEMENTS);
    int64_t most = node.op == OP_HASH || node.op == OP_SHUFFLE ? JF_MAX_DRAW_ROWS
                   : node.op == OP_TAKE                        ? node.index
                   : node.op == OP_IOTA && node.axis           ? EXACT_IN_F32
                                                               : 0;
    if (most && lengths[shape_of(g, node.op == OP_TAKE ? node.operands[0] : ref).dims[0]] > most)
        return FAIL(JF_ERROR_LIMIT, "%s more than %" PRId64 " rows",
                    most == JF_MAX_DRAW_ROWS ? "a draw has, or picks from,"
                                             : "a search or a table has",
                    most);
    return JF_OK;
}

jf_status sizes_check_bound(const Graph *g, Dim dim, Lengths lengths) {
    if (lengths[dim] >= 0)
        return JF_OK;
    DimRule rule = g->dims.items[dim];
    while (rule.kind != DIM_NAMED)
        rule = g->dims.items[lengths[rule.left] < 0 ? rule.left : rule.right];
    return FAIL(JF_ERROR_UNBOUND, "the size %s has no value: give it, or an array that has it",
                g->size_names.items[rule.value]);
}

jf_status sizes_check(const Function *function, Lengths lengths) {
    const Graph *g = function->graph;
    FOR_EACH (ref, function->written) {
        jf_status status = check_node(g, *ref, lengths);
        const char *origin = g->notes.items[*ref].origin;
        if (status != JF_OK)
            return origin ? FAIL(status, "%s: %s", origin, jf_last_error()) : status;
    }
    FOR_EACH (ref, function->nodes) {
        Shape shape = shape_of(g, *ref);
        for (int axis = 0; axis < shape.rank; axis++)
            TRY(sizes_check_bound(g, shape.dims[axis], lengths));
        if (op_of(g, *ref) == OP_SIZE)
            TRY(sizes_check_bound(g, (Dim)node_at(g, *ref).index, lengths));
    }
    return JF_OK;
}
