/* Tiles on the CPU. A lane is a row, and a strip is a vector for each column. A thread's scratch
 * holds the tile buffers, the block's totals, and a staging area that each task uses in turn.
 * Where points have directions a tile has one strip of points, and one for each direction. */
#ifndef JF_FUSE_CPU_TILE_LAYOUT_H
#define JF_FUSE_CPU_TILE_LAYOUT_H

#include "fuse/schedule/plan.h"

enum { K_AT_ONCE = 128 }; /* so that the strips being multiplied stay in the first cache */

static inline int vector_lanes(const Source *source) {
    return source->target.vector_bytes / element_bytes(source);
}

/* From one strip to the next. It is odd, so that strips fall into different sets of the cache. */
static inline int strip_stride(int width) { return width | 1; }

/* A body reaches rows in memory through a copy that is laid out like a tile buffer. */
bool is_staged(const Task *task, const Step *step);

/* Whether a task's totals have a vector for each element, to be reduced when the block ends. */
bool has_totals_by_lane(const Task *task);
int64_t total_vectors(const Task *task, int lanes);

const char *cpu_judge_tile(const Source *source, const TileNeeds *needs);
void cpu_schedule_tile(const Plan *plan, const Chooser *chooser, int region);
void cpu_lay_out_tile(Arena *arena, const Plan *plan, int region, RegionLayout *own);

#endif
