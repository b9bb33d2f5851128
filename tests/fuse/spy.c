#include "fuse/spy.h"

#include <stdio.h>

enum { OTHER_ROWS = 256, RESERVED_BYTES = 1024 };

Spy spy;

/* ---- What holds of any plan ---- */

static void check_slots(const Tile *tile) {
    int64_t rows = tile->by_warps ? WARP_ROWS : tile->tile_rows;
    int64_t on_chip = tile->by_warps ? tile->warp_elements : tile->chip_elements;
    FOR_EACH (a, tile->slots) {
        if (a->held)
            continue;
        int64_t end = a->offset + rows * a->pitch;
        assert_true(end <= (a->spilled ? tile->spill_elements : on_chip));
        assert_false(a->spilled && a->multiplied);
        FOR_EACH (b, tile->slots)
            if (a != b && !b->held && a->spilled == b->spilled && a->first_stage <= b->last_stage &&
                b->first_stage <= a->last_stage)
                assert_false(a->offset <= b->offset && b->offset < end);
    }
}

static void check_gpu_launch(const Target *target, const Launch *launch) {
    assert_in_range(launch->threads, 32, 1024);
    assert_in_range(launch->blocks, 1, INT32_MAX);
    assert_in_range(launch->shared_bytes, 0, target->shared_per_block);
    assert_in_range(launch->shared_bytes * launch->blocks_per_processor, 0,
                    target->shared_per_processor);
    FOR_EACH (region, launch->regions)
        check_slots(&(*region)->tile);
}

/* ---- Facts ---- */

static unsigned warp_paths(const Tile *tile) {
    unsigned paths = PATH_BY_WARPS;
    FOR_EACH (task, tile->tasks)
        for (int i = 0; i < task->products.count; i++)
            paths |= !tile->slots.items[task->products.items[i].slot].held ? PATH_UNHELD_OPERAND
                     : task_stack_size(task, i) > 1                        ? PATH_HELD_STACK
                                                                           : 0;
    return paths;
}

static unsigned tile_paths(const Region *region) {
    const Tile *tile = &region->tile;
    unsigned paths = tile->restaged * PATH_RESTAGED | (tile->spill_elements > 0) * PATH_SPILLED;
    if (tile->rows.value > 2 * region->blocks * tile->tile_rows &&
        tile->rows.value % tile->tile_rows)
        paths |= PATH_MANY_TILES;
    paths |= (tile->team > 1) * PATH_TEAMS;
    if (tile->by_warps)
        return paths | warp_paths(tile);
    FOR_EACH (task, tile->tasks)
        FOR_EACH (product, task->products)
            if (task->stage > 0 && product->weights.place == PLACE_BUFFER)
                paths |= PATH_STREAMED;
    FOR_EACH (task, tile->tasks)
        if (task->kind == TASK_SUM && tile->slots.items[task->slot].spilled)
            paths |= PATH_SPILLED_SUM;
    return paths;
}

static unsigned region_paths(const Region *region) {
    bool split = region->parts.value > 1;
    switch (region->kind) {
    case REGION_TILE:
        return tile_paths(region);
    case REGION_PRODUCT:
        return split * PATH_SPLIT_DEPTH |
               (domain_span(&region->domain, 0, region->domain.rank - 3).value > 1) * PATH_BATCHED;
    default:
        return split * PATH_SPLIT_REDUCTION;
    }
}

static void note_region(PlanFacts *facts, const Region *region) {
    facts->regions[region->kind]++;
    facts->patterns |= region->patterns;
    facts->maths |= (unsigned)(region->kind >= REGION_PRODUCT) << region->math;
    facts->paths |= region_paths(region);
    const int choices[] = {region->kind,           region->vector,        region->slices,
                           region->block_rows,     region->shares_block,  region->shared_bytes,
                           region->tile.tile_rows, region->tile.restaged, region->tile.by_warps,
                           region->tile.team};
    facts->tiling = hash128_chain(facts->tiling, choices, sizeof choices);
}

static PlanFacts inspect(const Plan *plan) {
    PlanFacts facts = {.kernels = plan->launches.count,
                       .step_downs = plan->notes.count,
                       .workspace_bytes = plan->workspace_bytes};
    FOR_EACH (launch, plan->launches) {
        if (is_gpu(&plan->request->target))
            check_gpu_launch(&plan->request->target, launch);
        facts.shared_bytes = max_int(facts.shared_bytes, launch->shared_bytes);
        const int choices[] = {launch->threads, launch->blocks_per_processor};
        facts.tiling = hash128_chain(facts.tiling, choices, sizeof choices);
        FOR_EACH (region, launch->regions)
            note_region(&facts, *region);
    }
    return facts;
}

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

Plan *__real_plan_create(Arena *arena, const Request *request);

Plan *__wrap_plan_create(Arena *arena, const Request *request) {
    Request *own = ARENA_NEW(arena, Request, 1);
    *own = *request;
    if (is_gpu(&own->target))
        own->target = limited(own->target);
    Plan *plan = __real_plan_create(arena, own);
    spy.latest = inspect(plan);
    return plan;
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
