#include "fuse/request.h"

Source *source_create(Arena *arena, const Request *request) {
    Source *source = ARENA_NEW(arena, Source, 1);
    *source = (Source){request->function->graph, request->function, request->target, request->mode,
                       ARENA_NEW(arena, Formulas, 1)};
    source->formulas->arena = arena;
    source->sizes =
        size_extents(source->formulas, request->size_roles, source->g, request->lengths);
    return source;
}

Extent count_from_axis(const Source *source, Ref ref, int first) {
    Extent count = fixed(1);
    for (int axis = shape_of(source->g, ref).rank - 1; axis >= first; axis--)
        count = extent_product(count, axis_extent(source, ref, axis));
    return count;
}

bool needs_scalar_map(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    Op first = op_of(g, node.operands[0]);
    if (op_info[node.op].arity == 0 ||
        (node.op == OP_TO_REAL && (first == OP_IOTA || first == OP_SIZE)))
        return false;
    return op_is_scatter(node.op) || node.op == OP_RECURRENCE || node.type == TYPE_INTEGER ||
           type_of(g, node.operands[0]) == TYPE_INTEGER ||
           type_of(g, node.operands[1]) == TYPE_INTEGER;
}

Stepping stepping_of(const Source *source, Ref ref) {
    Node node = node_at(source->g, ref);
    Slice slice = source->g->slices.items[node.index];
    Extent whole = axis_extent(source, node.op == OP_SLICE ? node.operands[0] : ref, node.axis);
    Extent part = axis_extent(source, node.op == OP_SLICE ? ref : node.operands[0], node.axis);
    if (slice.end == SLICE_HEAD)
        return (Stepping){fixed(0), 1};
    if (slice.end == SLICE_TAIL)
        return (Stepping){extent_sum(whole, extent_product(part, fixed(-1))), 1};
    Range range = slice_range(slice, whole.bound);
    bool from_front = range.step > 0 && (slice.start == JF_OPEN || slice.start >= 0);
    return (Stepping){from_front || !varies(whole)
                          ? fixed(range.first)
                          : extent_leaf(source->formulas, FORMULA_SLICE_START, ref, whole.bound),
                      part.bound > 1 ? range.step : 1};
}
