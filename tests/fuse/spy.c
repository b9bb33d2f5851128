/* It needs no cmocka, so that the random graphs can use it anywhere. */
#include "fuse/spy.h"

#include "codegen/kernels.h"
#include "codegen/pipeline.h"
#include "fuse/cuda/bundles.h"
#include "support/error.h"

enum { RESERVED_BYTES = 1024 };

Spy spy;

static Lengths lengths; /* of the request that is being planned */

/* ---- Facts ---- */

static unsigned stack_paths(const TileLayout *tile, const Task *task, const Stack *stack,
                            bool by_warp) {
    unsigned paths = 0;
    if (!by_warp && task->phase > 0 && !find_resident(tile, stack->weights.buffer))
        paths |= PATH_STREAMED;
    FOR_EACH (operand, stack->operands) {
        Memory memory = tile->buffers[*operand].memory;
        paths |= (memory == IN_SPILL) * PATH_SPILLED_OPERAND |
                 (memory == IN_SHARED && by_warp) * PATH_SHARED_OPERAND |
                 (memory == IN_REGISTERS && stack->operands.count > 1) * PATH_STACK_IN_REGISTERS;
    }
    return paths;
}

static unsigned halves_paths(const TileLayout *tile) {
    unsigned paths = PATH_HALVES | (tile->halves->kept > 0) * PATH_DEFERRED;
    FOR_EACH (fetch, tile->halves->fetches)
        paths |= fetch->is_forwarded ? PATH_FORWARDED : PATH_FETCHED;
    for (int i = 0; i < tile->program->buffers.count; i++)
        paths |= (first_own_phase(tile, i) > tile->program->buffers.items[i].first_phase) *
                 PATH_IN_PLACE;
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const TileMap *map = &tile->program->tasks.items[i].map;
        FOR_EACH (step, map->body)
            paths |= loads_halves(tile, step) * PATH_HALVES_LOADED;
        paths |= (tile->halves->tasks[i].bundles.count > map->stacks.count) * PATH_SEVERAL_BUNDLES;
    }
    return paths;
}

static void note_tile(PlanFacts *facts, const Plan *plan, int region, const int64_t *values) {
    const TileLayout *tile = plan->layout->regions[region].tile;
    int64_t blocks = extent_value(plan->layout->regions[region].blocks, values);
    int64_t rows = extent_value(tile->program->rows, values);
    int64_t height = knob_of(plan, region, KNOB_ROWS);
    bool by_warp = knob_of(plan, region, KNOB_STRATEGY) == BY_WARP;
    facts->paths |= (rows > 2 * blocks * height && rows % height) * PATH_MANY_TILES |
                    (tile->spill > 0) * PATH_SPILLED |
                    tile->program->rematerialised * PATH_REMATERIALISED |
                    (knob_of(plan, region, KNOB_FUSE_SUMS) == 1) * PATH_FUSED_SUMS |
                    (knob_of(plan, region, KNOB_TEAM) > 1) * PATH_TEAMS | by_warp * PATH_BY_WARP |
                    (tile->halves ? halves_paths(tile) : 0);
    FOR_EACH (resident, tile->residents)
        facts->paths |= resident->is_split * PATH_HALVES;
    FOR_EACH (task, tile->program->tasks) {
        FOR_EACH (stack, task->map.stacks)
            facts->paths |= stack_paths(tile, task, stack, by_warp);
        if (task->kind == TASK_REDUCE && tile->buffers[task->sum.terms].memory == IN_SPILL)
            facts->paths |= PATH_SPILLED_SUM;
        facts->matmuls += task->map.matmuls;
        facts->tallest_stack = max_int(facts->tallest_stack, tallest_stack(task));
        facts->most_outer_pairs = max_int(facts->most_outer_pairs, task->sum.pairs.count);
    }
}

static unsigned nest_paths(const Region *region) {
    const Domain *domain = &region->nest->domain;
    bool split = region->nest->splits > 1;
    if (region->kind != REGION_MATMUL)
        return split * PATH_SPLIT_REDUCTION;
    return split * PATH_SPLIT_K |
           (domain_span(domain, 0, domain->rank - 3).bound > 1) * PATH_BATCHED;
}

static void note_choices(PlanFacts *facts, Choices choices) {
    choices.of[KNOB_BLOCKS] = UNSET;
    facts->schedule = hash128_chain(facts->schedule, &choices, sizeof choices);
    if (choices.of[KNOB_INSTRUCTION] != UNSET)
        facts->instructions |= 1U << choices.of[KNOB_INSTRUCTION];
}

static PlanFacts inspect(const Plan *plan, const int64_t *values) {
    PlanFacts facts = {.kernels = plan->partition->kernels.count,
                       .fallbacks = plan->partition->rows.notes.count,
                       .workspace_bytes = extent_value(plan->layout->workspace_bytes, values)};
    FOR_EACH (launch, plan->layout->launches) {
        facts.shared_bytes = max_int(facts.shared_bytes, launch->shared_bytes);
        note_choices(&facts, plan->schedule->kernels[launch->kernel]);
    }
    for (int i = 0; i < plan->partition->regions.count; i++) {
        const Region *region = region_at(plan, i);
        facts.regions[region->kind]++;
        note_choices(&facts, plan->schedule->regions[i]);
        if (region->kind == REGION_TILE)
            note_tile(&facts, plan, i, values);
        else
            facts.paths |= nest_paths(region);
    }
    return facts;
}

/* ---- Listening in ---- */

static Target limited(Target target) {
    if (spy.limits.sm)
        target.sm = min_int(target.sm, spy.limits.sm);
    if (spy.limits.processors)
        target.processors = spy.limits.processors;
    if (spy.limits.shared_per_block && spy.limits.shared_per_block < target.shared_per_block) {
        target.shared_per_block = spy.limits.shared_per_block;
        target.shared_per_processor = target.shared_per_block + RESERVED_BYTES;
    }
    return target;
}

static const Request *intercept(Arena *arena, const Request *request) {
    Request *own = ARENA_NEW(arena, Request, 1);
    *own = *request;
    if (is_gpu(&own->target))
        own->target = limited(own->target);
    lengths = request->lengths;
    return own;
}

static Compiled evaluated(Arena *arena, const Plan *plan, const Module *module) {
    const Formulas *formulas = plan->source->formulas;
    int64_t *values = ARENA_NEW(arena, int64_t, formulas->rules.count);
    formulas_evaluate(formulas->rules.items, formulas->rules.count, plan->source->g, lengths,
                      values);
    return (Compiled){arena, plan, module, values};
}

static void insist(jf_status (*verify)(const Compiled *), const Compiled *compiled) {
    jf_status status = verify(compiled);
    if (status != JF_OK)
        arena_escape(compiled->arena, FAIL(status, "a verifier objects: %s", jf_last_error()));
}

__typeof__(module_generate) __real_module_generate;
__typeof__(module_dump) __real_module_dump;
__typeof__(layout_create) __real_layout_create;
__typeof__(emit_module) __real_emit_module;

const Module *__wrap_module_generate(Arena *arena, const Request *request) {
    spy.modules++;
    return __real_module_generate(arena, intercept(arena, request));
}

void __wrap_module_dump(Text *text, const Request *request, jf_dump_stage stage) {
    __real_module_dump(text, intercept(text->arena, request), stage);
}

const Layout *__wrap_layout_create(Arena *arena, const Plan *plan, const Machine *machine) {
    Plan finished = *plan;
    finished.layout = __real_layout_create(arena, plan, machine);
    Compiled compiled = evaluated(arena, &finished, NULL);
    insist(partition_verify, &compiled);
    insist(tiles_verify, &compiled);
    insist(schedule_verify, &compiled);
    insist(layout_verify, &compiled);
    spy.latest = inspect(&finished, compiled.values);
    return finished.layout;
}

const Module *__wrap_emit_module(Arena *arena, const Plan *plan, const Language *language) {
    Compiled compiled = evaluated(arena, plan, __real_emit_module(arena, plan, language));
    insist(module_verify, &compiled);
    if (spy.examine)
        insist(spy.examine, &compiled);
    return compiled.module;
}
