#include "fuse/cuda/traffic.h"

#include "fuse/cuda/halves.h"

#include <math.h>

/* These three count elements, weighted by how little of their wait is hidden: weights are loaded
 * ahead, spilled buffers when they are needed. */
static double spill_traffic(const Source *source, const TileLayout *tile, int rows, int blocks) {
    const Costs *costs = cuda_costs();
    bool cached = tile->spill * element_bytes(source) * blocks <= CACHE_PER_PROCESSOR;
    double each = tile->halves ? costs->halves_spills
                  : cached     ? costs->cached_spills
                               : costs->uncached_spills;
    double elements = 0;
    for (int i = 0; i < tile->program->buffers.count; i++)
        if (tile->buffers[i].memory == IN_SPILL)
            elements += each * padded_rows(rows, tile->program->buffers.items[i].directions) *
                        tile->buffers[i].stride;
    return elements;
}

static double weight_traffic(const TileLayout *tile) {
    const Costs *costs = cuda_costs();
    double elements = 0;
    FOR_EACH (task, tile->program->tasks)
        FOR_EACH (stack, task->map.stacks)
            if (!find_resident(tile, stack->weights.buffer))
                elements += stack->k * task->width *
                            (split_weights_of(tile, task, stack) == UNSET
                                 ? costs->weights
                                 : costs->split_weights * tile->halves->count / 2);
    return elements;
}

static double halves_traffic(const TileLayout *tile, int rows) {
    const Costs *costs = cuda_costs();
    double elements = costs->kept * (double)tile->halves->kept * rows / FRAGMENT_SHORT;
    FOR_EACH (fetch, tile->halves->fetches)
        if (!fetch->is_forwarded)
            elements += costs->fetches * rows * tile->program->buffers.items[fetch->buffer].width *
                        tile->halves->count / 2.0;
    return elements;
}

/* In instructions, roughly. */
static int64_t task_length(const TileLayout *tile, const Task *task) {
    enum { FOR_A_TASK = 100, FOR_AN_OUTER_PRODUCT = 300, TO_SPLIT_OR_JOIN = 6, FOR_A_MATMUL = 6 };
    const TaskLayout *own = &tile->tasks[task - tile->program->tasks.items];
    if (task->kind == TASK_OUTER)
        return is_deferred(tile, (int)(own - tile->tasks)) ? 0 : FOR_AN_OUTER_PRODUCT;
    int64_t each = body_cost(&task->map.body) + (int64_t)FOR_A_MATMUL * task->map.matmuls;
    FOR_EACH (step, task->map.body)
        each += stores_halves(tile, step) || loads_halves(tile, step) ? TO_SPLIT_OR_JOIN : 0;
    return FOR_A_TASK + each * max_int(own->rows * own->columns / WARP, 1);
}

/* A phase as long as a recent one is taken for an equal layer, which shares that one's code. */
static int64_t code_length(const TileLayout *tile) {
    const TileProgram *program = tile->program;
    int64_t all = 0, recent[LONGEST_PERIOD] = {0};
    for (int phase = 0; phase < program->phases; phase++) {
        int64_t own = 0;
        for (int i = program->first_task[phase]; i < program->first_task[phase + 1]; i++)
            own += task_length(tile, &program->tasks.items[i]);
        bool repeats = false;
        for (int i = 0; i < LONGEST_PERIOD; i++)
            repeats |= recent[i] == own;
        recent[phase % LONGEST_PERIOD] = own;
        all += repeats ? 0 : own;
    }
    return all;
}

bool partials_stay_in_cache(const Source *source, const TileLayout *tile, int team) {
    return (double)block_partials(tile) / team * element_bytes(source) <= CACHE_PER_PROCESSOR;
}

double traffic_cycles(const Source *source, const TileLayout *tile, const Choices *choices,
                      Occupancy occupancy) {
    const Costs *costs = cuda_costs();
    int rows = choices->of[KNOB_ROWS], team = choices->of[KNOB_TEAM];
    double partial = partials_stay_in_cache(source, tile, team) ? costs->cached_partials
                                                                : costs->uncached_partials;
    double elements = partial * (double)block_partials(tile) / team +
                      spill_traffic(source, tile, rows, occupancy.blocks) + weight_traffic(tile) +
                      (tile->halves ? halves_traffic(tile, rows) : 0);
    return costs->code_miss * fmax((double)code_length(tile) - costs->cached_code, 0) +
           elements * element_bytes(source) * occupancy.blocks / BYTES_PER_CYCLE;
}
