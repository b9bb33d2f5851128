#include "common/verifier.h"

#include <string.h>

enum { WARP = 32, MOST_THREADS = 1024, FRAGMENT_ROWS = 8 };

static jf_status check_instruction(const Source *source, int instruction) {
    static const jf_precision needed[INSTRUCTION_COUNT] = {[TF32] = JF_PRECISION_TF32,
                                                           [F16X1] = JF_PRECISION_TF32,
                                                           [WGMMA_F16X1] = JF_PRECISION_TF32,
                                                           [F16] = JF_PRECISION_F16};
    ENSURE(is_index(instruction, INSTRUCTION_COUNT), "it has no instruction");
    if (instruction == FMA)
        return JF_OK;
    ENSURE(instruction == WGMMA_F16X3 || instruction == WGMMA_F16X1 ? source->target.sm == 90
                                                                    : source->target.sm >= 80,
           "the GPU lacks its instruction");
    ENSURE((instruction == F64) == (source->mode.dtype == JF_F64) &&
               needed[instruction] <= source->mode.precision,
           "its instruction is less precise than was asked for");
    return JF_OK;
}

static jf_status check_gpu_tile(const TileProgram *program, const int *of, int threads) {
    ENSURE(program->directions > 1 || of[KNOB_ROWS] % FRAGMENT_ROWS == 0,
           "its rows split a fragment");
    ENSURE(of[KNOB_STRATEGY] != BY_WARP || of[KNOB_ROWS] == threads / WARP * 2 * FRAGMENT_ROWS,
           "its rows are not those of its warps");
    FOR_EACH (task, program->tasks) {
        ENSURE(of[KNOB_STRATEGY] != BY_WARP || task->kind == TASK_MAP,
               "warps cannot sum over one another's rows");
        FOR_EACH (stack, task->map.stacks)
            ENSURE(!stack->needs_range || of[KNOB_INSTRUCTION] != F16, "a derivative is in f16");
        FOR_EACH (step, task->map.body)
            ENSURE(of[KNOB_TEAM] <= 1 || step->kind != STEP_STORE ||
                       step->access.space == SPACE_TILE,
                   "a team would store the same rows");
    }
    return JF_OK;
}

static jf_status check_gpu_nest(const Region *region, const int *of, int threads) {
    const Domain *domain = &region->nest->domain;
    if (region->kind == REGION_MATMUL) {
        ENSURE(of[KNOB_K] > 0 && of[KNOB_K] % FRAGMENT_ROWS == 0, "its K splits a fragment");
        return JF_OK;
    }
    ENSURE(of[KNOB_SLICES] > 0 && threads % of[KNOB_SLICES] == 0, "its slices split a block");
    if (region->kind == REGION_MAP)
        ENSURE(of[KNOB_VECTOR] > 0 &&
                   (domain->rank <= 1 ||
                    is_multiple(domain->extents[domain->rank - 1], of[KNOB_VECTOR])),
               "its vectors split a row");
    return JF_OK;
}

static jf_status check_region(const Plan *plan, int index, int threads) {
    const Source *source = plan->source;
    const Region *region = region_at(plan, index);
    const int *of = plan->schedule->regions[index].of;
    const TileProgram *program = program_at(plan, index);
    ENSURE(of[KNOB_BLOCKS] > 0, "it has no blocks");
    ENSURE(region->kind < REGION_MATMUL || of[KNOB_ROWS] > 0, "it has no rows");
    ENSURE(region->kind != REGION_TILE || program, "it has no such program");
    if (is_gpu(&source->target)) {
        if (region->kind >= REGION_MATMUL)
            TRY(check_instruction(source, of[KNOB_INSTRUCTION]));
        return program ? check_gpu_tile(program, of, threads) : check_gpu_nest(region, of, threads);
    }
    if (program)
        ENSURE(of[KNOB_ROWS] * element_bytes(source) % source->target.vector_bytes == 0,
               "its rows split a vector");
    else
        ENSURE(is_index(of[KNOB_AXIS], max_int(region->nest->domain.rank, 1)),
               "its vectors run along no axis");
    return JF_OK;
}

static bool same_choices(const Choices *a, const Choices *b, int count) {
    return !count || memcmp(a, b, (size_t)count * sizeof *a) == 0;
}

jf_status schedule_verify(const Compiled *c) {
    const Partition *partition = c->plan->partition;
    const Schedule *schedule = c->plan->schedule;
    for (int kernel = 0; kernel < partition->kernels.count; kernel++) {
        KernelSpan span = partition->kernels.items[kernel];
        int threads = WARP * schedule->kernels[kernel].of[KNOB_WARPS];
        ENSURE(!is_gpu(&c->plan->source->target) || (threads > 0 && threads <= MOST_THREADS),
               "kernel %d cannot have %d threads", kernel, threads);
        for (int i = span.first; i < span.end; i++)
            TRY_IN("region", i, check_region(c->plan, i, threads));
    }
    Text text = {.arena = c->arena};
    print_schedule(&text, partition, schedule);
    Schedule read = schedule_parse(c->arena, partition, text_chars(&text));
    ENSURE(same_choices(read.kernels, schedule->kernels, partition->kernels.count) &&
               same_choices(read.regions, schedule->regions, partition->regions.count),
           "the schedule does not parse back");
    return JF_OK;
}
