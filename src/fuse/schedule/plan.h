/* A plan: the values that the passes have made of a source so far. */
#ifndef JF_FUSE_SCHEDULE_PLAN_H
#define JF_FUSE_SCHEDULE_PLAN_H

#include "fuse/partition/steps.h"
#include "fuse/schedule/layout.h"
#include "fuse/schedule/schedule.h"

typedef struct {
    const Source *source;
    const Partition *partition;
    const TileVariants *tiles;
    const Schedule *schedule;
    const Layout *layout;
} Plan;

/* What a kind of device decides. */
typedef struct {
    Advice advice;

    /* Chooses the knobs of a kernel and of its regions. */
    void (*schedule_kernel)(const Plan *plan, const Scheduling *scheduling, int kernel);

    /* Fills in the layouts of a kernel's regions, but for their shares of the workspace, and adds
     * its launches. */
    void (*lay_out_kernel)(Arena *arena, const Plan *plan, Layout *layout, int kernel);
} Machine;

/* `forced` is a schedule as text, or NULL. So may `alternatives` be, which it adds to. */
const Schedule *schedule_create(Arena *arena, const Plan *plan, const Machine *machine,
                                const char *forced, Alternatives *alternatives);

const Layout *layout_create(Arena *arena, const Plan *plan, const Machine *machine);

/* The launch of a kernel's regions, which are laid out. */
LaunchLayout regions_launch(const Plan *plan, const Layout *layout, int kernel, int threads);

static inline TileVariant variant_of(const Choices *choices) {
    return choices->of[KNOB_REMATERIALISE] == 1 ? REMATERIALISING
           : choices->of[KNOB_FUSE_SUMS] == 1   ? WITH_FUSED_SUMS
                                                : KEEPING;
}

/* The one that is scheduled; NULL for a region that is no tile. */
static inline const TileProgram *program_at(const Plan *plan, int region) {
    return plan->tiles[region][variant_of(&plan->schedule->regions[region])];
}

static inline const Region *region_at(const Plan *plan, int region) {
    return &plan->partition->regions.items[region];
}

static inline int knob_of(const Plan *plan, int region, Knob knob) {
    return plan->schedule->regions[region].of[knob];
}

static inline Extent splits_of(const Plan *plan, const LoopNest *nest) {
    return nest->splits > 1 ? passed(plan->source->formulas, fixed(nest->splits)) : fixed(1);
}

/* A matmul region's jobs, as a domain: the batch, then blocks of rows and of columns, then the
 * shares of K. */
Domain matmul_jobs(const Plan *plan, int region);

#endif
