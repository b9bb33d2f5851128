#include "fuse/inliner.h"

#include "ir/build.h"

static Indexing indexing_none(void) {
    Indexing indexing = {0};
    for (int axis = 0; axis < JF_MAX_RANK; axis++)
        indexing.of[axis].axis = NO_AXIS;
    return indexing;
}

Indexing indexing_straight(Shape shape) {
    Indexing indexing = indexing_none();
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] != DIM_ONE) {
            indexing.of[axis].axis = axis;
            indexing.of[axis].step = 1;
        }
    }
    return indexing;
}

Access dense_access(const Planner *p, int buffer, Shape shape, const Indexing *indexing) {
    Access access = {buffer == NO_BUFFER ? PLACE_NONE : PLACE_BUFFER, buffer};
    Extent stride = fixed(1);
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        int64_t along = indexing->of[axis].axis;
        access.offset = extent_sum(access.offset, extent_product(indexing->of[axis].first, stride));
        if (along != NO_AXIS)
            access.strides[along] = extent_sum(
                access.strides[along], extent_product(fixed(indexing->of[axis].step), stride));
        stride = extent_product(stride, dim_extent(p, shape.dims[axis]));
    }
    return access;
}

static Indexing sliced_indexing(const Planner *p, Ref ref, Indexing indexing) {
    Node node = node_at(p->g, ref);
    Slice slice = p->g->slices.items[node.index];
    Range range = node_range(p->g, ref, p->request->lengths);
    bool from_start = slice.end == SLICE_HEAD || (slice.end == SLICE_BOUNDED && slice.step > 0 &&
                                                  (slice.start == JF_OPEN || slice.start == 0));
    Extent first = {range.first,
                    !from_start &&
                        p->size_varies[shape_of(p->g, node.operands[0]).dims[node.axis]]};
    int64_t step = range.count > 1 ? range.step : 1;
    indexing.of[node.axis].first =
        extent_sum(first, extent_product(indexing.of[node.axis].first, fixed(step)));
    indexing.of[node.axis].step *= step;
    return indexing;
}

/* Which element of operand `i` gives the wanted element of a pointwise node or a view. */
static Indexing operand_indexing(const Planner *p, Ref ref, int i, const Indexing *wanted) {
    Node node = node_at(p->g, ref);
    Shape shape = shape_of(p->g, ref), from = shape_of(p->g, node.operands[i]);
    if (node.op == OP_SLICE)
        return sliced_indexing(p, ref, *wanted);
    Indexing indexing = indexing_none();
    for (int axis = 0, next = 0; axis < from.rank; axis++) {
        if (node.op == OP_TRANSPOSE) {
            indexing.of[transposed_axis(node, axis)] = wanted->of[axis];
        } else if (from.dims[axis] != DIM_ONE && node.op == OP_RESHAPE) {
            while (shape.dims[next] == DIM_ONE)
                next++;
            indexing.of[axis] = wanted->of[next++];
        } else if (from.dims[axis] != DIM_ONE) {
            indexing.of[axis] = wanted->of[axis + shape.rank - from.rank];
        }
    }
    return indexing;
}

int buffer_at_level(const Planner *p, Ref ref, int level) {
    const NodePlan *node = &p->nodes[ref];
    if (node->stored != NO_BUFFER && node->level < level)
        return node->stored;
    return node->source == SOURCE_MEMORY ? node->home : NO_BUFFER;
}

Access view_access(const Planner *p, Ref ref, Indexing indexing, int level) {
    for (; buffer_at_level(p, ref, level) == NO_BUFFER; ref = operand_of(p->g, ref, 0))
        indexing = operand_indexing(p, ref, 0, &indexing);
    return dense_access(p, buffer_at_level(p, ref, level), shape_of(p->g, ref), &indexing);
}

int append_step(Inliner *inliner, Step step) {
    Arena *arena = inliner->p->arena;
    step.partner = -1;
    int index = PUSH(arena, *inliner->body, step);
    if (step.kind == STEP_OP && (step.op == OP_SIN || step.op == OP_COS)) {
        int other = table_get(&inliner->angles, &step.operands[0], sizeof(int));
        Step *steps = inliner->body->items;
        if (other != TABLE_MISSING && steps[other].op != step.op && steps[other].partner < 0) {
            steps[other].partner = index;
            steps[index].partner = other;
        }
        table_set(arena, &inliner->angles, &step.operands[0], sizeof(int), index);
    }
    return index;
}

void cover_node(Planner *p, Region *region, Ref ref) {
    if (op_info[op_of(p->g, ref)].arity == 0 || p->nodes[ref].covered_by == region)
        return;
    p->nodes[ref].covered_by = region;
    region->patterns |= p->patterns[ref];
    PUSH(p->arena, region->nodes, ref);
}

typedef struct {
    Ref ref;
    int indexing;
} Element;

static Element element(Inliner *inliner, Ref ref, Indexing indexing) {
    Arena *arena = inliner->p->arena;
    Table *index = &inliner->indexing_index;
    if (table_get(index, &indexing, sizeof indexing) == TABLE_MISSING)
        table_set(arena, index, &indexing, sizeof indexing,
                  PUSH(arena, inliner->indexings, indexing));
    return (Element){ref, table_get(index, &indexing, sizeof indexing)};
}

/* The step of a value that needs no other steps, if it is one. */
static bool leaf_step(const Inliner *inliner, Ref ref, const Indexing *indexing, Step *step) {
    const Planner *p = inliner->p;
    Node node = node_at(p->g, ref);
    int buffer = buffer_at_level(p, ref, inliner->region->level);
    if (buffer != NO_BUFFER)
        *step = (Step){STEP_LOAD, .access = dense_access(p, buffer, shape_of(p->g, ref), indexing)};
    else if (p->nodes[ref].source == SOURCE_PARTS)
        *step = (Step){STEP_FINISH, .access = dense_access(p, p->nodes[ref].home,
                                                           shape_of(p->g, ref), indexing)};
    else if (node.op == OP_CONST)
        *step = (Step){STEP_CONST, .number = node.number};
    else if (node.op == OP_SIZE)
        *step = (Step){STEP_INDEX, .access.offset = dim_extent(p, (Dim)node.index)};
    else if (node.op == OP_IOTA)
        *step =
            (Step){STEP_INDEX, .access = dense_access(p, NO_BUFFER, shape_of(p->g, ref), indexing)};
    else if (p->nodes[ref].anchor == ref)
        *step = (Step){STEP_PRODUCT};
    else
        return false;
    return true;
}

static Step take_step(const Inliner *inliner, Ref ref, Indexing indexing, int row_number) {
    const Planner *p = inliner->p;
    Ref matrix = operand_of(p->g, ref, 0);
    indexing.of[0] = indexing_none().of[0];
    return (Step){STEP_TAKE, .operands = {row_number},
                  .count = dim_extent(p, shape_of(p->g, ref).dims[1]),
                  .access = view_access(p, matrix, indexing, inliner->region->level)};
}

typedef LIST(Element) Elements;

/* The step of an element that is needed now, or TABLE_MISSING after adding it to `pending`. */
static int require(Inliner *inliner, Ref ref, Indexing indexing, Elements *pending) {
    Element operand = element(inliner, ref, indexing);
    int step = table_get(&inliner->steps, &operand, sizeof operand);
    if (step == TABLE_MISSING)
        PUSH(inliner->p->arena, *pending, operand);
    return step;
}

static int try_shallow_product(Inliner *inliner, Ref ref, Indexing wanted, Elements *pending) {
    Planner *p = inliner->p;
    int depth = (int)p->request->lengths[shape_of(p->g, operand_of(p->g, ref, 1)).dims[0]];
    int factors[NARROW][2] = {{0}}, waiting = pending->count, sum = TABLE_MISSING;
    for (int k = 0; k < depth; k++) {
        for (int i = 0; i < 2; i++) {
            Indexing indexing = wanted;
            indexing.of[1 - i] = indexing_none().of[0];
            indexing.of[1 - i].first = fixed(k);
            factors[k][i] = require(inliner, operand_of(p->g, ref, i), indexing, pending);
        }
    }
    for (int k = 0; pending->count == waiting && k < depth; k++) {
        Step step = {STEP_OP, k ? OP_FMA : OP_MUL, {factors[k][0], factors[k][1], k ? sum : 0}};
        sum = append_step(inliner, step);
    }
    cover_node(p, inliner->region, ref);
    return sum;
}

/* The step of an element, or TABLE_MISSING after adding those that it waits for to `pending`. */
static int try_element(Inliner *inliner, Element wanted, Elements *pending) {
    Planner *p = inliner->p;
    Node node = node_at(p->g, wanted.ref);
    Indexing indexing = inliner->indexings.items[wanted.indexing];
    Step step = {STEP_OP, node.op};
    if (!leaf_step(inliner, wanted.ref, &indexing, &step)) {
        if (node.op == OP_MATMUL)
            return try_shallow_product(inliner, wanted.ref, indexing, pending);
        int waiting = pending->count;
        for (int i = op_info[node.op].arity - 1; i >= (node.op == OP_TAKE); i--)
            step.operands[i] = require(inliner, node.operands[i],
                                       operand_indexing(p, wanted.ref, i, &indexing), pending);
        if (pending->count > waiting)
            return TABLE_MISSING;
        cover_node(p, inliner->region, wanted.ref);
        if (op_is_view(node.op))
            return step.operands[0];
        if (node.op == OP_TAKE)
            step = take_step(inliner, wanted.ref, indexing, step.operands[1]);
    }
    step.name = p->g->notes.items[wanted.ref].name;
    return append_step(inliner, step);
}

int inline_value(Inliner *inliner, Ref ref, Indexing indexing) {
    Arena *arena = inliner->p->arena;
    Element root = element(inliner, ref, indexing);
    Elements pending = {0};
    PUSH(arena, pending, root);
    while (pending.count) {
        Element wanted = pending.items[pending.count - 1];
        int step = table_get(&inliner->steps, &wanted, sizeof wanted);
        if (step == TABLE_MISSING)
            step = try_element(inliner, wanted, &pending);
        if (step != TABLE_MISSING) {
            table_set(arena, &inliner->steps, &wanted, sizeof wanted, step);
            pending.count--;
        }
    }
    return table_get(&inliner->steps, &root, sizeof root);
}
