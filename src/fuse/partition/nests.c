#include "fuse/partition/nests.h"

typedef struct {
    Inliner inliner;
    const Source *source;
    const Group *group;
    LoopNest *nest;
} Builder;

static Domain domain_of(const Source *source, Ref ref) {
    Domain domain = {shape_of(source->g, ref).rank};
    for (int axis = 0; axis < domain.rank; axis++)
        domain.extents[axis] = axis_extent(source, ref, axis);
    return domain;
}

/* All loads come before any store, so that a variable may be updated in place. */
static void build_stores(Builder *b) {
    Indices values = {0};
    FOR_EACH (write, b->group->writes) {
        int step = write->is_home ? append_step(&b->inliner, (Step){STEP_MATMUL})
                   : write->value == NO_REF
                       ? append_step(&b->inliner, (Step){STEP_CONST})
                       : inline_value(&b->inliner, write->value,
                                      indexing_straight(shape_of(b->source->g, write->value)));
        PUSH(b->inliner.arena, values, step);
    }
    for (int i = 0; i < values.count; i++)
        append_step(&b->inliner, (Step){STEP_STORE, .operands = {values.items[i]},
                                        .access = b->group->writes.items[i].access});
}

static void remove_axis(LoopNest *nest, int axis) {
    for (int i = axis; i < MAX_AXES; i++) {
        nest->domain.extents[i] = i + 1 < MAX_AXES ? nest->domain.extents[i + 1] : fixed(0);
        FOR_EACH (step, nest->body)
            step->access.strides[i] = i + 1 < MAX_AXES ? step->access.strides[i + 1] : fixed(0);
    }
    nest->domain.rank--;
    nest->kept_axes -= axis < nest->kept_axes;
}

/* Drops axes of length 1, and makes one of neighbours that every access walks straight through. */
static void merge_axes(LoopNest *nest) {
    Extent *extents = nest->domain.extents;
    for (int axis = nest->domain.rank - 1; axis >= 0; axis--)
        if (extent_is(extents[axis], 1))
            remove_axis(nest, axis);
    for (int axis = nest->domain.rank - 2; axis >= 0; axis--) {
        bool straight = axis + 1 != nest->kept_axes;
        FOR_EACH (step, nest->body)
            straight &=
                extents_equal(step->access.strides[axis],
                              extent_product(step->access.strides[axis + 1], extents[axis + 1]));
        if (straight) {
            extents[axis + 1] = extent_product(extents[axis], extents[axis + 1]);
            remove_axis(nest, axis);
        }
    }
}

/* The domain is that of the terms. Their axes behind the numbered ones are the result's too. */
static void build_scatter(Builder *b, Ref ref, int buffer) {
    const Graph *g = b->source->g;
    Node node = node_at(g, ref);
    Step step = {STEP_SCATTER, node.op, .number = (double)node.index,
                 .count = count_from_axis(b->source, ref, 1)};
    b->nest->domain = domain_of(b->source, node.operands[0]);
    for (int i = 0; i < 2; i++)
        step.operands[i] = inline_value(&b->inliner, node.operands[i],
                                        indexing_straight(shape_of(g, node.operands[i])));
    Indexing place = indexing_straight(shape_of(g, ref));
    place.of[0].axis = NO_AXIS;
    for (int axis = 1; axis < shape_of(g, ref).rank; axis++)
        if (place.of[axis].axis != NO_AXIS)
            place.of[axis].axis += b->nest->domain.rank - shape_of(g, ref).rank;
    if (node.op == OP_SCATTER_FIXED) {
        Access peaks = view_access(b->inliner.partition, node.operands[2], place, b->inliner.level);
        step.operands[2] = append_step(
            &b->inliner, (Step){STEP_GATHER, .operands = {step.operands[1]},
                                .node = node.operands[2], .count = step.count, .access = peaks});
    }
    step.access = dense_access(b->source, buffer, ref, &place);
    append_step(&b->inliner, step);
}

/* The axis that it runs along comes last in the domain. */
static void build_recurrence(Builder *b, Ref ref, int buffer) {
    Node node = node_at(b->source->g, ref);
    Domain *domain = &b->nest->domain;
    Indexing indexing = indexing_straight(shape_of(b->source->g, ref));
    domain->rank = shape_of(b->source->g, ref).rank;
    for (int axis = 0; axis < domain->rank; axis++) {
        int place = axis == node.axis ? domain->rank - 1 : axis - (axis > node.axis);
        domain->extents[place] = axis_extent(b->source, ref, axis);
        indexing.of[axis].axis = indexing.of[axis].step ? place : NO_AXIS;
    }
    if (node.index) {
        indexing.of[node.axis].first =
            extent_sum(axis_extent(b->source, ref, node.axis), fixed(-1));
        indexing.of[node.axis].step = -1;
    }
    b->nest->kept_axes = domain->rank - 1;
    b->nest->is_serial = true;
    Step step = {STEP_OP, OP_RECURRENCE, .node = ref};
    for (int i = 0; i < 2; i++)
        step.operands[i] = inline_value(&b->inliner, node.operands[i], indexing);
    append_step(&b->inliner, (Step){STEP_STORE, .operands = {append_step(&b->inliner, step)},
                                    .access = dense_access(b->source, buffer, ref, &indexing)});
}

static void build_map(Builder *b) {
    const Write *first = b->group->writes.items;
    b->nest->is_scalar = first->is_scalar;
    if (first->is_home) {
        (op_of(b->source->g, first->value) == OP_RECURRENCE ? build_recurrence : build_scatter)(
            b, first->value, first->access.buffer);
    } else {
        b->nest->domain = domain_of(b->source, first->like);
        build_stores(b);
    }
    merge_axes(b->nest);
}

/* ---- Reduce regions ---- */

/* The axes of what a write computes, its value or a sum's terms, that are the region's rows. */
static AxisSet kept_by(const Builder *b, const Write *write, Ref value) {
    const Placement *placements = b->inliner.partition->placements;
    if (!write->is_home || placements[write->value].sums_rows)
        return placements[value].kept;
    return ~(AxisSet)node_at(b->source->g, write->value).index;
}

/* Adds a write's steps. `last_row_axis` is written out, at `index`, unless it is NO_AXIS. */
static Step reduce_write(Builder *b, const Write *write, int last_row_axis, int index) {
    const Graph *g = b->source->g;
    Ref value = write->is_home ? operand_of(g, write->value, 0) : write->value;
    Indexing indexing =
        indexing_in_reduction(&b->inliner, shape_of(g, value), kept_by(b, write, value));
    Step sink = {STEP_STORE, .access = {SPACE_MEMORY, write->access.buffer, write->access.offset}};
    bool has_columns = false;
    for (int axis = 0; axis < shape_of(g, value).rank; axis++) {
        int to = write->is_home ? kept_axis(g, write->value, 0, axis) : axis;
        int64_t place = indexing.of[axis].axis;
        if (place == NO_AXIS)
            continue;
        Extent stride = to == NO_AXIS ? fixed(0) : write->access.strides[to];
        has_columns |= place >= b->nest->kept_axes && to == NO_AXIS;
        if (place == last_row_axis) {
            indexing.of[axis].axis = NO_AXIS;
            indexing.of[axis].step = 0;
            indexing.of[axis].first = fixed(index);
            sink.access.offset =
                extent_sum(sink.access.offset, extent_product(fixed(index), stride));
        } else {
            sink.access.strides[place] = stride;
        }
    }
    sink.operands[0] = inline_value(&b->inliner, value, indexing);
    if (!write->is_home)
        return sink;
    sink.op = combiner_of(op_of(g, write->value));
    if (has_columns)
        sink.operands[0] = append_step(
            &b->inliner, (Step){STEP_ACCUMULATE, sink.op, {sink.operands[0]}, write->value});
    if (b->inliner.partition->placements[write->value].sums_rows) {
        sink.kind = STEP_ACCUMULATE_ROWS;
        sink.node = write->value;
        b->nest->sums_rows = true;
    }
    return sink;
}

static void assign_passes(LoopNest *nest) {
    nest->passes = 1;
    FOR_EACH (step, nest->body) {
        step->per_row = !moves_along(&step->access, nest->kept_axes, MAX_AXES);
        for (int i = 0; i < step_arity(step); i++) {
            const Step *operand = &nest->body.items[step->operands[i]];
            step->pass = max_int(step->pass, operand->pass + (step->kind == STEP_ACCUMULATE));
            step->per_row &= operand->per_row || step->kind == STEP_ACCUMULATE;
        }
        nest->passes = max_int(nest->passes, step->pass + !step->per_row);
    }
}

static void build_reduce(Builder *b) {
    const Graph *g = b->source->g;
    LoopNest *nest = b->nest;
    Ref anchor = b->group->anchor, terms = operand_of(g, anchor, 0);
    Shape shape = shape_of(g, terms);
    AxisSet kept = long_axes(shape) & ~(AxisSet)node_at(g, anchor).index;
    nest->domain.rank = __builtin_popcount(long_axes(shape));
    nest->kept_axes = b->inliner.kept_axes = __builtin_popcount(kept);
    nest->splits = b->inliner.partition->placements[anchor].splits;
    nest->over_table = b->inliner.partition->placements[terms].is_table;
    nest->reduces_inner_axis = (long_axes(shape) & ~kept) > kept;
    Indexing indexing = indexing_in_reduction(&b->inliner, shape, kept);
    for (int axis = 0; axis < shape.rank; axis++)
        if (indexing.of[axis].axis != NO_AXIS)
            nest->domain.extents[indexing.of[axis].axis] = axis_extent(b->source, terms, axis);

    /* The few components of a force share their distance, if one thread computes them all. */
    Extent *last = &nest->domain.extents[max_int(nest->kept_axes - 1, 0)];
    bool unrolls =
        nest->over_table && nest->kept_axes > 1 && !varies(*last) && last->bound <= NARROW;
    int count = unrolls ? (int)last->bound : 1, axis = unrolls ? nest->kept_axes - 1 : NO_AXIS;
    *last = unrolls ? fixed(1) : *last;
    Body sinks = {0};
    FOR_EACH (write, b->group->writes) {
        for (int index = 0, total = 0; index < count; index++) {
            Step sink = reduce_write(b, write, axis, index);
            bool sums_all = sink.kind == STEP_ACCUMULATE_ROWS;
            if (sums_all && index > 0)
                sink.operands[0] =
                    append_step(&b->inliner, (Step){STEP_OP, sink.op, {total, sink.operands[0]}});
            total = sink.operands[0];
            if (!sums_all || index + 1 == count)
                PUSH(b->inliner.arena, sinks, sink);
        }
    }
    FOR_EACH (sink, sinks)
        append_step(&b->inliner, *sink);
    merge_axes(nest);
    assign_passes(nest);
}

/* ---- Matmul regions ---- */

static void build_matmul(Builder *b) {
    const Graph *g = b->source->g;
    LoopNest *nest = b->nest;
    Ref matmul = b->group->anchor;
    int k_axis = shape_of(g, matmul).rank;
    nest->domain = domain_of(b->source, matmul);
    nest->domain.extents[nest->domain.rank++] =
        axis_extent(b->source, operand_of(g, matmul, 0), k_axis - 1);
    nest->splits = b->inliner.partition->placements[matmul].splits;
    for (int i = 0; i < 2; i++) {
        Indexing indexing = indexing_straight(shape_of(g, operand_of(g, matmul, i)));
        if (indexing.of[k_axis - 1 - i].axis != NO_AXIS)
            indexing.of[k_axis - 1 - i].axis = k_axis;
        Inliner side = {b->inliner.arena, b->inliner.partition, b->inliner.level,
                        i ? &nest->right : &nest->left};
        inline_value(&side, operand_of(g, matmul, i), indexing);
    }
    build_stores(b);
}

const LoopNest *build_nest(Arena *arena, const Partition *partition, const Group *group) {
    static void (*const builders[])(Builder *) = {
        [REGION_MAP] = build_map, [REGION_REDUCE] = build_reduce, [REGION_MATMUL] = build_matmul};
    LoopNest *nest = ARENA_NEW(arena, LoopNest, 1);
    nest->splits = 1;
    builders[group->kind](
        &(Builder){{arena, partition, group->level, &nest->body}, partition->source, group, nest});
    return nest;
}
