/* The pipeline. Each pass makes one value from those before it, and nothing changes that later. */
#include "codegen/pipeline.h"

#include "codegen/cpu/language.h"
#include "codegen/cuda/language.h"
#include "codegen/kernels.h"
#include "fuse/cpu/kernels.h"
#include "fuse/cuda/kernels.h"
#include "fuse/partition/create.h"
#include "fuse/partition/print.h"
#include "fuse/patterns/table.h"
#include "fuse/schedule/print.h"
#include "fuse/tile/lower.h"

typedef struct {
    const Machine *machine;
    const Language *language;
} BackEnd;

static BackEnd back_end_of(const Target *target) {
    return is_gpu(target) ? (BackEnd){&cuda_machine, &cuda_language}
                          : (BackEnd){&cpu_machine, &c_language};
}

void request_start(Request *request, Graph *g, const Function *function) {
    request->function = apply_patterns_and_lower(g, function, request->mode.dtype);
    request->size_roles = find_size_roles(&g->arena, request->function);
}

static Plan run_passes(Arena *arena, const Request *request, Alternatives *alternatives) {
    const Machine *machine = back_end_of(&request->target).machine;
    Plan plan;
    plan.source = source_create(arena, request);
    plan.partition = partition_create(arena, plan.source, &machine->advice);
    plan.tiles = lower_tiles(arena, plan.partition);
    plan.schedule = schedule_create(arena, &plan, machine, request->schedule, alternatives);
    plan.layout = layout_create(arena, &plan, machine);
    return plan;
}

const Module *module_generate(Arena *arena, const Request *request) {
    Plan plan = run_passes(arena, request, NULL);
    return emit_module(arena, &plan, back_end_of(&request->target).language);
}

Alternatives module_alternatives(Arena *arena, const Request *request) {
    Alternatives alternatives = {0};
    run_passes(arena, request, &alternatives);
    return alternatives;
}

static const int64_t *evaluate(Arena *arena, const Plan *plan, Lengths lengths) {
    const Formulas *formulas = plan->source->formulas;
    int64_t *values = ARENA_NEW(arena, int64_t, formulas->rules.count);
    formulas_evaluate(formulas->rules.items, formulas->rules.count, plan->source->g, lengths,
                      values);
    return values;
}

void module_dump(Text *text, const Request *request, jf_dump_stage stage) {
    if (stage == JF_DUMP_IR) {
        print_function(text, request->function);
        return;
    }
    const Language *language = back_end_of(&request->target).language;
    Plan plan = run_passes(text->arena, request, NULL);
    bool needs_code = stage == JF_DUMP_MODULE || stage == JF_DUMP_CUDA || stage == JF_DUMP_C;
    const Module *module = needs_code ? emit_module(text->arena, &plan, language) : NULL;
    const int64_t *values = evaluate(text->arena, &plan, request->lengths);
    switch (stage) {
    case JF_DUMP_PARTITION:
        return print_partition(text, plan.partition);
    case JF_DUMP_DOT:
        return print_dot(text, plan.partition);
    case JF_DUMP_TILE:
        return print_tiles(text, &plan);
    case JF_DUMP_SCHEDULE:
        return print_schedule(text, plan.partition, plan.schedule);
    case JF_DUMP_LAYOUT:
        return print_layout(text, &plan, values);
    case JF_DUMP_PLAN:
        return print_plan(text, &plan, values);
    case JF_DUMP_MODULE:
        return print_module(text, plan.source->g, module, values);
    default:
        return print_kernels(text, &plan, language, module, values);
    }
}
