#include "fuse/spy.h"

#include "codegen/pipeline.h"

#include <stdio.h>

enum { OTHER_ROWS = 256, RESERVED_BYTES = 1024 };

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

static void note_tile(PlanFacts *facts, const Plan *plan, int region, const int64_t *values) {
    const TileLayout *tile = plan->layout->regions[region].tile;
    int64_t blocks = extent_value(plan->layout->regions[region].blocks, values);
    int64_t rows = extent_value(tile->program->rows, values);
    int64_t height = knob_of(plan, region, KNOB_ROWS);
    bool by_warp = knob_of(plan, region, KNOB_STRATEGY) == BY_WARP;
    facts->paths |= (rows > 2 * blocks * height && rows % height) * PATH_MANY_TILES |
                    (tile->spill > 0) * PATH_SPILLED |
                    tile->program->rematerialised * PATH_REMATERIALISED |
                    (knob_of(plan, region, KNOB_TEAM) > 1) * PATH_TEAMS | by_warp * PATH_BY_WARP;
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

static PlanFacts inspect(Arena *arena, const Plan *plan) {
    const Formulas *formulas = plan->source->formulas;
    int64_t *values = ARENA_NEW(arena, int64_t, formulas->rules.count);
    formulas_evaluate(formulas->rules.items, formulas->rules.count, plan->source->g, lengths,
                      values);
    PlanFacts facts = {.kernels = plan->partition->kernels.count,
                       .fallbacks = plan->partition->rows.notes.count,
                       .workspace_bytes = extent_value(plan->layout->workspace_bytes, values)};
    for (int i = 0; i < facts.kernels; i++) {
        facts.shared_bytes = max_int(facts.shared_bytes, plan->layout->kernels[i].shared_bytes);
        note_choices(&facts, plan->schedule->kernels[i]);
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
    own->schedule = spy.schedule;
    lengths = request->lengths;
    return own;
}

const Module *__real_module_generate(Arena *arena, const Request *request);
void __real_module_dump(Text *text, const Request *request, jf_dump_stage stage);
const Layout *__real_layout_create(Arena *arena, const Plan *plan, const Machine *machine);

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
    spy.latest = inspect(arena, &finished);
    return finished.layout;
}

/* ---- Subjects ---- */

static jf_graph *subject_graph(Subject subject) {
    if (subject.text)
        return formula_graph(subject.text);
    char path[1024];
    jf_graph *g;
    snprintf(path, sizeof path, "%s/%s", SOURCE_DIR, subject.file);
    assert_ok(jf_graph_read(&g, path));
    return g;
}

jf_program *subject_program(jf_device *device, Subject subject) {
    jf_graph *g = subject_graph(subject);
    jf_program *program;
    assert_ok(jf_compile(&program, device, g, &subject.options));
    jf_graph_destroy(g);
    if (subject.rows)
        assert_ok(jf_program_set_size(program, "N", subject.rows));
    /* Few graphs have these sizes, and a size that is missed fails later. */
    (void)jf_program_set_size(program, "M", OTHER_ROWS);
    (void)jf_program_set_size(program, "K", OTHER_ROWS);
    return program;
}

char *subject_dump(Subject subject, jf_dump_stage stage) {
    const char *arch = subject.arch ? subject.arch : "sm_90";
    jf_device *device;
    jf_trainer *trainer = NULL;
    char *text;
    assert_ok(jf_device_open(&device, "interpreter", NULL));
    jf_program *program = subject_program(device, subject);
    if (jf_trainer_create(&trainer, program, NULL) == JF_OK)
        assert_ok(jf_trainer_dump(trainer, subject.stage ? subject.stage : &(jf_stage){0}, stage,
                                  arch, &text));
    else
        assert_ok(jf_program_dump(program, stage, arch, &text));
    jf_trainer_destroy(trainer);
    jf_program_destroy(program);
    jf_device_close(device);
    return text;
}

PlanFacts subject_plan(Subject subject) {
    jf_free(subject_dump(subject, JF_DUMP_PLAN));
    return spy.latest;
}
