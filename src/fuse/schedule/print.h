/* A whole plan as text. `values` are those of the source's formulas, for the lengths at hand. */
#ifndef JF_FUSE_SCHEDULE_PRINT_H
#define JF_FUSE_SCHEDULE_PRINT_H

#include "fuse/schedule/plan.h"

/* Lines that start with `prefix`, and say what a region fuses and how it runs. They are the same
 * for all row counts that get the same schedule, so they may go into a kernel's source. */
void print_region_summary(Text *text, const Plan *plan, int region, const char *prefix);

/* As "256 threads, with 0 bytes of shared memory". */
const char *describe_block(Arena *arena, const Plan *plan, const LaunchLayout *launch);

/* The programs that the schedule chose. */
void print_tiles(Text *text, const Plan *plan);

void print_layout(Text *text, const Plan *plan, const int64_t *values);

/* A summary for users: the kernels, what they fuse, and why each region ends where it does. */
void print_plan(Text *text, const Plan *plan, const int64_t *values);

#endif
