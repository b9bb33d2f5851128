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

static void build_map(Builder *b) {
    b->nest->domain = domain_of(b->source, b->group->writes.items[0].like);
    build_stores(b);
    merge_axes(b->nest);
}

static void build_reduce(Builder *b) {
    const Graph *g = b->source->g;
    LoopNest *nest = b->nest;
    Ref first = b->group->writes.items[0].value, terms = operand_of(g, first, 0);
    AxisMap map = axis_map(g, first, 0);
    Indexing indexing = indexing_straight(shape_of(g, terms));
    nest->domain.rank = map.rank;
    nest->kept_axes = shape_of(g, first).rank;
    nest->splits = b->inliner.partition->placements[first].splits;
    for (int axis = 0, reduced = nest->kept_axes; axis < map.rank; axis++) {
        int place = map.axes[axis].use == AXIS_REDUCED ? reduced++ : map.axes[axis].to;
        nest->domain.extents[place] = axis_extent(b->source, terms, axis);
        if (indexing.of[axis].axis != NO_AXIS) {
            indexing.of[axis].axis = place;
            nest->reduces_inner_axis = map.axes[axis].use == AXIS_REDUCED;
        }
    }
    FOR_EACH (write, b->group->writes) {
        int term = inline_value(&b->inliner, operand_of(g, write->value, 0), indexing);
        append_step(&b->inliner, (Step){STEP_ACCUMULATE,
                                        combiner_of(op_of(g, write->value)),
                                        {term},
                                        write->value,
                                        .access = write->access});
    }
    merge_axes(nest);
}

static void build_matmul(Builder *b) {
    const Graph *g = b->source->g;
    LoopNest *nest = b->nest;
    Ref matmul = b->group->matmul;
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
