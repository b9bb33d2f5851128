#include "fuse/cuda/launches.h"

#include <math.h>

enum { GRADIENT_WARPS = 8, STAGES = 3, DEEPEST = 8 };

static int64_t stage_elements(const HalvesLayout *halves) {
    return 2 * (int64_t)halves->depth * strip_length(GRADIENT_SIDE, halves->count);
}

double plan_gradients(const Source *source, TileLayout *tile, Instruction instruction) {
    HalvesLayout *halves = tile->halves;
    int64_t squares = 0, room = shared_elements(source, (Occupancy){GRADIENT_WARPS, 1});
    for (halves->depth = DEEPEST; halves->depth > 1 && STAGES * stage_elements(halves) > room;)
        halves->depth /= 2;
    double row_cycles = 0, step = cuda_costs()->deferred_products *
                                  step_work(source, instruction, PANEL / FRAGMENT_SHORT, 8).cycles;
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        int64_t own = is_deferred(tile, i) ? gradient_squares(task) : 0;
        squares += own;
        row_cycles += (double)own * task->sum.pairs.count * step * GRADIENT_SIDE / PANEL *
                      GRADIENT_WARPS / SCHEDULERS / 16;
    }

    /* The fewest that fill the last wave of blocks well. */
    double all = row_cycles * (double)tile->program->rows.bound, best = INFINITY;
    for (int splits = 1; squares && splits <= source->target.processors; splits++) {
        double cycles = (double)ceil_div(squares * splits, source->target.processors) *
                        (all / (double)(squares * splits) + cuda_costs()->gradient_block);
        if (cycles < 0.97 * best) {
            best = cycles;
            halves->splits = splits;
        }
    }
    return row_cycles;
}

static const TileLayout *tile_with_halves(const Plan *plan, const Layout *layout, int region) {
    bool has = region_at(plan, region)->kind == REGION_TILE && layout->regions[region].tile->halves;
    return has ? layout->regions[region].tile : NULL;
}

LaunchLayout weights_launch(const Plan *plan, const Layout *layout, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    int64_t warps = 0;
    for (int region = span.first; region < span.end; region++) {
        const TileLayout *tile = tile_with_halves(plan, layout, region);
        for (int i = 0; tile && i < tile->program->tasks.count; i++) {
            const Task *task = &tile->program->tasks.items[i];
            FOR_EACH (stack, task->map.stacks)
                warps += split_weights_of(tile, task, stack) == UNSET
                             ? 0
                             : weight_blocks(tile->halves, task, stack);
        }
    }
    return (LaunchLayout){kernel, LAUNCH_WEIGHTS, fixed(ceil_div(warps, SPLITTING_WARPS)),
                          .threads = warps ? SPLITTING_WARPS * WARP : 0};
}

LaunchLayout gradients_launch(const Plan *plan, const Layout *layout, int kernel) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    LaunchLayout launch = {kernel, LAUNCH_GRADIENTS};
    for (int region = span.first; region < span.end; region++) {
        const TileLayout *tile = tile_with_halves(plan, layout, region);
        for (int i = 0; tile && i < tile->program->tasks.count; i++) {
            if (!is_deferred(tile, i))
                continue;
            int64_t bytes = STAGES * stage_elements(tile->halves) * element_bytes(plan->source);
            launch.blocks.bound +=
                gradient_squares(&tile->program->tasks.items[i]) * tile->halves->splits;
            launch.threads = GRADIENT_WARPS * WARP;
            launch.shared_bytes = max_int(launch.shared_bytes, (int)bytes);
        }
    }
    return launch;
}
