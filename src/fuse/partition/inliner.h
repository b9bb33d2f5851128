/* Turns graph values into the steps of a body. Views vanish into the accesses of loads. */
#ifndef JF_FUSE_PARTITION_INLINER_H
#define JF_FUSE_PARTITION_INLINER_H

#include "fuse/partition/partition.h"
#include "ir/axes.h"

/* Which element of a value a body wants: along each of its axes, the index is `first` plus `step`
 * times the domain's index along `axis`. */
typedef struct {
    struct {
        int64_t axis, step;
        Extent first;
    } of[JF_MAX_RANK];
} Indexing;

/* Start one with the first four fields. */
typedef struct {
    Arena *arena;
    const Partition *partition;
    int level;
    Body *body;
    int kept_axes; /* of a reduce region */
    LIST(Indexing) indexings;
    Table indexing_index, steps;
} Inliner;

/* Axis i of the value follows axis i of the domain. */
Indexing indexing_straight(Shape shape);

/* Where those elements lie in a buffer that holds all of a value like `ref`. */
Access dense_access(const Source *source, int buffer, Ref ref, const Indexing *indexing);

/* The access of an addressable or stored value. */
Access view_access(const Partition *partition, Ref ref, Indexing indexing, int level);

/* The step that gives a value's element; it and what it needs are appended if they are new. */
int inline_value(Inliner *inliner, Ref ref, Indexing indexing);

/* In a reduce region, the element of a value that has its `kept` axes and the reduced ones. */
Indexing indexing_in_reduction(const Inliner *inliner, Shape shape, AxisSet kept);

/* In a tile, the first column of each row of a value. */
Indexing indexing_of_rows(RowAxes axes);

/* Likewise all its columns, in a buffer that holds all of it. */
Access row_access(const Partition *partition, int buffer, Ref ref, RowAxes axes);

static inline int append_step(Inliner *inliner, Step step) {
    return PUSH(inliner->arena, *inliner->body, step);
}

#endif
