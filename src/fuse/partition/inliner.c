#include "fuse/partition/inliner.h"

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

Indexing indexing_in_reduction(const Inliner *inliner, Shape shape, AxisSet kept) {
    Indexing indexing = indexing_straight(shape);
    int next[2] = {inliner->kept_axes, 0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (shape.dims[axis] != DIM_ONE)
            indexing.of[axis].axis = next[has_axis(kept, axis)]++;
    return indexing;
}

Access dense_access(const Source *source, int buffer, Ref ref, const Indexing *indexing) {
    Access access = {buffer == NO_BUFFER ? SPACE_NONE : SPACE_MEMORY, buffer};
    Extent stride = fixed(1);
    for (int axis = shape_of(source->g, ref).rank - 1; axis >= 0; axis--) {
        int64_t along = indexing->of[axis].axis;
        access.offset = extent_sum(access.offset, extent_product(indexing->of[axis].first, stride));
        if (along != NO_AXIS)
            access.strides[along] = extent_sum(
                access.strides[along], extent_product(fixed(indexing->of[axis].step), stride));
        stride = extent_product(stride, axis_extent(source, ref, axis));
    }
    return access;
}

Indexing indexing_of_rows(RowAxes axes) {
    Indexing indexing = indexing_none();
    const AxisSet sets[] = {
        [POINT_AXIS] = axes.point, [GROUP_AXIS] = axes.group, [DIRECTION_AXIS] = axes.direction};
    for (int axis = 0; axis < COUNT_OF(sets); axis++) {
        if (sets[axis]) {
            indexing.of[first_axis(sets[axis])].axis = axis;
            indexing.of[first_axis(sets[axis])].step = 1;
        }
    }
    return indexing;
}

Access row_access(const Partition *partition, int buffer, Ref ref, RowAxes axes) {
    Indexing indexing = indexing_of_rows(axes);
    Access access = dense_access(partition->source, buffer, ref, &indexing);
    access.strides[COLUMN_AXIS] = fixed(1);
    if (is_merged(axes))
        access.strides[POINT_AXIS] = extent_product(access.strides[DIRECTION_AXIS],
                                                    fixed(partition->rows.forms[ref].directions));
    return access;
}

/* Which element of operand `i` gives the wanted element of a node. An axis that is contracted or
 * gathered is left at its start. */
static Indexing operand_indexing(const Source *source, Ref ref, int i, const Indexing *wanted) {
    Shape from = shape_of(source->g, operand_of(source->g, ref, i));
    AxisMap map = axis_map(source->g, ref, i);
    Indexing indexing = indexing_none();
    for (int axis = 0; axis < map.rank; axis++) {
        if (map.axes[axis].use == AXIS_KEPT && from.dims[axis] != DIM_ONE) {
            indexing.of[axis] = wanted->of[map.axes[axis].to];
        } else if (map.axes[axis].use == AXIS_INDEXED && op_of(source->g, ref) == OP_SLICE) {
            Stepping range = stepping_of(source, ref);
            indexing.of[axis] = wanted->of[axis];
            indexing.of[axis].first =
                extent_sum(range.first, extent_product(wanted->of[axis].first, fixed(range.step)));
            indexing.of[axis].step *= range.step;
        }
    }
    return indexing;
}

Access view_access(const Partition *partition, Ref ref, Indexing indexing, int level) {
    const Source *source = partition->source;
    for (; buffer_at_level(partition, ref, level) == NO_BUFFER; ref = operand_of(source->g, ref, 0))
        indexing = operand_indexing(source, ref, 0, &indexing);
    return dense_access(source, buffer_at_level(partition, ref, level), ref, &indexing);
}

typedef struct {
    Ref ref;
    int indexing;
} Element;

typedef LIST(Element) Elements;

static Element element(Inliner *inliner, Ref ref, Indexing indexing) {
    Table *index = &inliner->indexing_index;
    if (table_get(index, &indexing, sizeof indexing) == TABLE_MISSING)
        table_set(inliner->arena, index, &indexing, sizeof indexing,
                  PUSH(inliner->arena, inliner->indexings, indexing));
    return (Element){ref, table_get(index, &indexing, sizeof indexing)};
}

/* The step of an element that is needed now, or TABLE_MISSING after adding it to `pending`. */
static int require(Inliner *inliner, Ref ref, Indexing indexing, Elements *pending) {
    Element operand = element(inliner, ref, indexing);
    int step = table_get(&inliner->steps, &operand, sizeof operand);
    if (step == TABLE_MISSING)
        PUSH(inliner->arena, *pending, operand);
    return step;
}

/* The step of a value that needs no other steps, if it is one. */
static bool leaf_step(const Inliner *inliner, Ref ref, const Indexing *indexing, Step *step) {
    const Source *source = inliner->partition->source;
    const Placement *own = &inliner->partition->placements[ref];
    Node node = node_at(source->g, ref);
    int buffer = buffer_at_level(inliner->partition, ref, inliner->level);
    if (buffer != NO_BUFFER)
        *step = (Step){STEP_LOAD, .access = dense_access(source, buffer, ref, indexing)};
    else if (own->origin == FROM_PARTIALS)
        *step =
            (Step){STEP_REDUCE_PARTIALS, .access = dense_access(source, own->home, ref, indexing)};
    else if (node.op == OP_CONST)
        *step = (Step){STEP_CONST, .number = node.number};
    else if (node.op == OP_SIZE)
        *step = (Step){STEP_INDEX, .access.offset = source->sizes[node.index]};
    else if (node.op == OP_IOTA)
        *step = (Step){STEP_INDEX, .access = dense_access(source, NO_BUFFER, ref, indexing)};
    else if (own->anchor == ref && node.op == OP_MATMUL)
        *step = (Step){STEP_MATMUL};
    else
        return false;
    return true;
}

/* A shallow matmul as a chain of multiply-adds, which starts from `bias` unless that is NO_REF. */
static int try_shallow_matmul(Inliner *inliner, Ref ref, Ref bias, const Indexing *wanted,
                              Elements *pending) {
    const Source *source = inliner->partition->source;
    Ref matmul = bias ? operand_of(source->g, ref, 0) : ref;
    int last = shape_of(source->g, matmul).rank - 1;
    int terms = (int)axis_extent(source, operand_of(source->g, matmul, 0), last).bound;
    int factors[NARROW][2] = {{0}}, waiting = pending->count;
    int sum = bias ? require(inliner, bias, operand_indexing(source, ref, 1, wanted), pending) : 0;
    for (int k = 0; k < terms; k++) {
        for (int i = 0; i < 2; i++) {
            Indexing indexing = operand_indexing(source, matmul, i, wanted);
            indexing.of[last - i].first = fixed(k);
            factors[k][i] = require(inliner, operand_of(source->g, matmul, i), indexing, pending);
        }
    }
    if (pending->count > waiting)
        return TABLE_MISSING;
    for (int k = 0; k < terms; k++)
        sum = append_step(inliner, (Step){STEP_OP,
                                          k || bias ? OP_FMA : OP_MUL,
                                          {factors[k][0], factors[k][1], sum},
                                          k + 1 < terms ? NO_REF : ref});
    return sum;
}

/* The sum of `total` and a term. It takes a square in, so that both round once. */
static Step add_term(const Inliner *inliner, Op reduce, int total, int term) {
    const Step *product = &inliner->body->items[term];
    return reduce == OP_ADD && product->kind == STEP_OP && product->op == OP_MUL &&
                   product->operands[0] == product->operands[1]
               ? (Step){STEP_OP, OP_FMA, {product->operands[0], product->operands[1], total}}
               : (Step){STEP_OP, reduce, {total, term}};
}

/* A reduction along the region's reduced axes, or with its few terms written out. */
static int try_reduction(Inliner *inliner, Ref ref, const Indexing *wanted, Elements *pending) {
    const Source *source = inliner->partition->source;
    Node node = node_at(source->g, ref);
    Ref terms = node.operands[0];
    Shape shape = shape_of(source->g, terms);
    Op reduce = combiner_of(node.op);
    Indexing indexing = operand_indexing(source, ref, 0, wanted);
    if (inliner->partition->placements[ref].origin == FROM_REDUCE) {
        Indexing along = indexing_in_reduction(inliner, shape, ~(AxisSet)node.index);
        for (int axis = 0; axis < shape.rank; axis++)
            indexing.of[axis] = (has_axis((AxisSet)node.index, axis) ? along : indexing).of[axis];
        int term = require(inliner, terms, indexing, pending);
        return term == TABLE_MISSING
                   ? term
                   : append_step(inliner, (Step){STEP_ACCUMULATE, reduce, {term}, ref});
    }
    Indices steps = {0};
    int waiting = pending->count;
    for (int carry = 0; carry >= 0;) {
        PUSH(inliner->arena, steps, require(inliner, terms, indexing, pending));
        for (carry = shape.rank - 1; carry >= 0; carry--) {
            int64_t *place = &indexing.of[carry].first.bound;
            if (has_axis((AxisSet)node.index, carry) &&
                (*place = (*place + 1) % axis_extent(source, terms, carry).bound))
                break;
        }
    }
    if (pending->count > waiting)
        return TABLE_MISSING;
    int total = steps.items[0];
    for (int i = 1; i < steps.count; i++) {
        Step step = add_term(inliner, reduce, total, steps.items[i]);
        step.node = i + 1 < steps.count ? NO_REF : ref;
        total = append_step(inliner, step);
    }
    return total;
}

/* The step of an element, or TABLE_MISSING after adding those that it waits for to `pending`. */
static int try_element(Inliner *inliner, Element wanted, Elements *pending) {
    const Partition *partition = inliner->partition;
    const Source *source = partition->source;
    Node node = node_at(source->g, wanted.ref);
    Indexing indexing = inliner->indexings.items[wanted.indexing];
    Step step = {STEP_OP, node.op};
    if (!leaf_step(inliner, wanted.ref, &indexing, &step)) {
        bool biased = node.op == OP_ADD_BIAS && partition->rows.of[node.operands[0]].is_shallow &&
                      buffer_at_level(partition, node.operands[0], inliner->level) == NO_BUFFER;
        if (node.op == OP_MATMUL || biased)
            return try_shallow_matmul(inliner, wanted.ref, biased ? node.operands[1] : NO_REF,
                                      &indexing, pending);
        if (op_is_reduction(node.op))
            return try_reduction(inliner, wanted.ref, &indexing, pending);
        int waiting = pending->count;
        for (int i = op_info[node.op].arity - 1; i >= (node.op == OP_TAKE); i--)
            step.operands[i] = require(inliner, node.operands[i],
                                       operand_indexing(source, wanted.ref, i, &indexing), pending);
        if (pending->count > waiting)
            return TABLE_MISSING;
        if (op_is_view(node.op))
            return step.operands[0];
        if (node.op == OP_TAKE)
            step = (Step){STEP_GATHER, .operands = {step.operands[1]},
                          .count = count_from_axis(source, node.operands[0], 1),
                          .access = view_access(partition, node.operands[0],
                                                operand_indexing(source, wanted.ref, 0, &indexing),
                                                inliner->level)};
    }
    step.node = wanted.ref;
    return append_step(inliner, step);
}

int inline_value(Inliner *inliner, Ref ref, Indexing indexing) {
    Element root = element(inliner, ref, indexing);
    Elements pending = {0};
    PUSH(inliner->arena, pending, root);
    while (pending.count) {
        Element wanted = pending.items[pending.count - 1];
        int step = table_get(&inliner->steps, &wanted, sizeof wanted);
        if (step == TABLE_MISSING)
            step = try_element(inliner, wanted, &pending);
        if (step != TABLE_MISSING) {
            table_set(inliner->arena, &inliner->steps, &wanted, sizeof wanted, step);
            pending.count--;
        }
    }
    return table_get(&inliner->steps, &root, sizeof root);
}
