/* The verifiers accept a sound plan and module, and name each kind of damage done to them. */
#include "fuse/spy.h"

#include <stdlib.h>

/* It has every kind of region, and arrays in the workspace. */
static const char sample[] =
    "input x[N, 2]\ninput a[2, 40, 40]\ninput c[3] = 1\nu = mlp([2, 32, 32, 32, 1], tanh)\n"
    "cost = sum(d(u(x), x[:, 0:1])**2)\nslope = grad(cost, u_W1) / cost\n"
    "top = max(a @ a, axis=1) + sum(c * [1, 2, 4])\noutput slope, top\n";

#define MUTABLE(type, pointer) ((type *)(pointer))

static int number_of(const Compiled *c, RegionKind kind) {
    int i = 0;
    while (region_at(c->plan, i)->kind != kind)
        i++;
    return i;
}

static Partition *partition(const Compiled *c) { return MUTABLE(Partition, c->plan->partition); }
static Layout *layout(const Compiled *c) { return MUTABLE(Layout, c->plan->layout); }

static Region *region(const Compiled *c, RegionKind kind) {
    return &partition(c)->regions.items[number_of(c, kind)];
}

static Region *last_region(const Compiled *c) {
    return &partition(c)->regions.items[partition(c)->regions.count - 1];
}

static int *knobs(const Compiled *c, RegionKind kind) {
    return c->plan->schedule->regions[number_of(c, kind)].of;
}

static RegionLayout *placed(const Compiled *c, RegionKind kind) {
    return &layout(c)->regions[number_of(c, kind)];
}

static TileLayout *tile(const Compiled *c) {
    return MUTABLE(TileLayout, placed(c, REGION_TILE)->tile);
}

static Step *step_in(Body body, StepKind kind) {
    FOR_EACH (step, body)
        if (step->kind == kind)
            return step;
    abort();
}

static Step *map_step(const Compiled *c, StepKind kind) {
    return step_in(region(c, REGION_MAP)->nest->body, kind);
}

/* Of maps, the first that multiplies. */
static Task *task(const Compiled *c, TaskKind kind) {
    FOR_EACH (own, tile(c)->program->tasks)
        if (own->kind == kind && (kind != TASK_MAP || own->map.matmuls))
            return own;
    abort();
}

static int operand(const Compiled *c, int i) {
    return task(c, TASK_MAP)->map.stacks.items->operands.items[i];
}

static TileBuffer *tile_buffer(const Compiled *c, int i) {
    return &tile(c)->program->buffers.items[i];
}

static BufferLayout *written(const Compiled *c, int i) {
    return &layout(c)->buffers[region(c, REGION_TILE)->writes.items[i]];
}

static Kernel *kernel(const Compiled *c) { return c->module->kernels.items; }

static Argument *argument(const Compiled *c, ArgumentKind kind) {
    FOR_EACH (own, kernel(c)->arguments)
        if (own->kind == kind)
            return own;
    abort();
}

// clang-format off
/* X(verifier, name, damage, what the error says) */
#define DAMAGES(X)                                                                                  \
    X(partition, a_region_left_out, partition(c)->kernels.count--, "is in no kernel")               \
    X(partition, two_levels_in_a_kernel, partition(c)->regions.items[1].level++, "another level")   \
    X(partition, a_read_too_soon,                                                                   \
      region(c, REGION_TILE)->reads.items[0] = region(c, REGION_TILE)->writes.items[0],             \
      "read before it is computed")                                                                 \
    X(partition, a_write_to_an_input,                                                               \
      region(c, REGION_TILE)->writes.items[0] = region(c, REGION_TILE)->reads.items[0],             \
      "only for reading")                                                                           \
    X(partition, an_input_overwritten,                                                              \
      partition(c)->buffers.items[region(c, REGION_TILE)->writes.items[0]].variable =               \
          partition(c)->buffers.items[region(c, REGION_TILE)->reads.items[0]].variable,             \
      "overwritten before it is read")                                                              \
    X(partition, an_unlisted_read, last_region(c)->reads.count = 0, "not among its reads")          \
    X(partition, a_later_operand, map_step(c, STEP_OP)->operands[0] = 99, "not computed before")    \
    X(partition, a_store_out_of_bounds, map_step(c, STEP_STORE)->access.offset = fixed(1),          \
      "are outside")                                                                                \
    X(partition, a_race, map_step(c, STEP_STORE)->access.strides[0] = fixed(0), "one element")      \
    X(partition, unreduced_partial_sums, map_step(c, STEP_REDUCE_PARTIALS)->kind = STEP_LOAD,       \
      "must be reduced")                                                                            \
    X(partition, an_output_not_written,                                                             \
      partition(c)->buffers.items[last_region(c)->writes.items[0]].variable = IN_WORKSPACE,         \
      "no region writes")                                                                           \
    X(tiles, a_read_with_no_barrier,                                                                \
      task(c, TASK_MAP)->map.stacks.items->operands.items[0] =                                      \
          step_in(task(c, TASK_MAP)->map.body, STEP_STORE)->access.buffer,                          \
      "no barrier")                                                                                 \
    X(tiles, a_life_too_short, tile_buffer(c, operand(c, 0))->last_phase = 0, "not live")           \
    X(tiles, a_buffer_too_narrow, tile_buffer(c, operand(c, 0))->width--, "has no column")          \
    X(tiles, weights_out_of_bounds,                                                                 \
      task(c, TASK_MAP)->map.stacks.items->weights.offset = fixed(1), "are outside")                \
    X(tiles, a_matmul_that_is_none,                                                                 \
      step_in(task(c, TASK_MAP)->map.body, STEP_MATMUL)->count = fixed(9), "no such matmul")        \
    X(tiles, dead_rows_in_a_sum, tile(c)->program->tasks.items->map.zeroes_dead_rows = false,       \
      "past the end")                                                                               \
    X(tiles, a_task_in_another_phase, task(c, TASK_OUTER)->phase--, "another phase")                \
    X(schedule, lost_precision, knobs(c, REGION_MATMUL)[KNOB_INSTRUCTION] = TF32, "less precise")   \
    X(schedule, a_split_fragment, knobs(c, REGION_TILE)[KNOB_ROWS] = 12, "split a fragment")        \
    X(schedule, sums_by_warp,                                                                       \
      (knobs(c, REGION_TILE)[KNOB_STRATEGY] = BY_WARP, knobs(c, REGION_TILE)[KNOB_ROWS] = 128),     \
      "cannot sum")                                                                                 \
    X(schedule, uneven_slices, knobs(c, REGION_REDUCE)[KNOB_SLICES] = 3, "split a block")           \
    X(schedule, too_many_warps, c->plan->schedule->kernels->of[KNOB_WARPS] = 33, "1056 threads")    \
    X(layout, live_buffers_that_overlap, written(c, 1)->offset_bytes = written(c, 0)->offset_bytes, \
      "while both are live")                                                                        \
    X(layout, a_workspace_too_small, layout(c)->workspace_bytes = fixed(256), "out of bounds")      \
    X(layout, too_few_partial_sums, written(c, 0)->partials = fixed(1), "no partial sum for each")  \
    X(layout, tile_buffers_that_overlap,                                                            \
      tile(c)->buffers[operand(c, 0)].offset = tile(c)->buffers[operand(c, 1)].offset + 4,          \
      "while both are live")                                                                        \
    X(layout, a_stride_too_short, tile(c)->buffers[operand(c, 0)].stride = 31, "too short")         \
    X(layout, a_copy_out_of_bounds, tile(c)->residents.items->offset = 1 << 20, "out of bounds")    \
    X(layout, unaligned_operands,                                                                   \
      MUTABLE(MatmulLayout, placed(c, REGION_MATMUL)->matmul)->left.offset++, "not aligned")        \
    X(layout, too_much_shared_memory, layout(c)->launches.items->shared_bytes = 1 << 20, "than the GPU")   \
    X(layout, blocks_not_launched, layout(c)->launches.items->blocks = fixed(1), "not launched")           \
    X(module, an_argument_too_few, kernel(c)->arguments.count--, "declares other arguments")        \
    X(module, no_such_variable, argument(c, ARGUMENT_VARIABLE)->value = fixed(999), "no variable")  \
    X(module, no_such_buffer, argument(c, ARGUMENT_WORKSPACE)->value = fixed(1 << 30), "no buffer") \
    X(module, a_result_not_passed, argument(c, ARGUMENT_WORKSPACE)->kind = ARGUMENT_INTEGER,        \
      "which it writes")                                                                            \
    X(module, another_name, kernel(c)->name = "other", "does not define")                           \
    X(module, other_threads, kernel(c)->threads /= 2, "as it is laid out")                          \
    X(module, constants_outside, c->module->constants.items->offset = 1 << 30, "constants lie")
// clang-format on

#define X(verifier, name, damage, text)        \
    static jf_status name(const Compiled *c) { \
        damage;                                \
        return verifier##_verify(c);           \
    }
DAMAGES(X)
#undef X

typedef struct {
    jf_status (*examine)(const Compiled *c);
    const char *text;
} Damage;

static void is_found(void **state) {
    const Damage *damage = *state;
    jf_options options = {.schedule = "kernel 0: warps=8; tile: rematerialise=0"};
    jf_program *program = formula_program(NULL, sample, options);
    assert_ok(jf_program_set_size(program, "N", 999));
    char *source;
    spy.examine = NULL;
    assert_ok(jf_program_dump(program, JF_DUMP_MODULE, "sm_86", &source));
    jf_free(source);
    spy.examine = damage->examine;
    assert_fails(jf_program_dump(program, JF_DUMP_MODULE, "sm_86", &source), JF_ERROR_GRAPH,
                 damage->text);
    jf_program_destroy(program);
}

#define X(verifier, name, damage, text) {#name, is_found, NULL, NULL, &(Damage){name, text}},

int main(void) {
    const struct CMUnitTest tests[] = {DAMAGES(X)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
