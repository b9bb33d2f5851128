/* CUDA for tiles that run by warp. device/warp_tile.cuh describes the mapping to threads. */
#include "codegen/cuda/tile_body.h"

#include "codegen/cuda/halves.h"
#include "codegen/repeats.h"
#include "fuse/cuda/by_warp.h"

#include <inttypes.h>

static int fragments_of(int width) { return (int)ceil_div(width, FRAGMENT_SHORT); }

static const char *ready_weights(const TileWriter *w, const Stack *stack) {
    Emitter *e = w->e;
    const Resident *resident = stack_resident(w->tile, w->task, stack);
    const char *name = arena_printf(e->arena, "%s_ready", buffer_at(e, resident->buffer)->name);
    const char *first = emit_pointer(e, "shared", resident->offset, name);
    if (!resident->is_split)
        return arena_printf(e->arena, "ReadyWeights<%s, %d, %d>{%s}",
                            plain_instruction_name(e, w->region), stack->k, w->task->width, first);
    need_instruction(e, w->region, resident->rows);
    return arena_printf(e->arena, "ReadyHalves<%s, %d, %d, %d>{%s}", instruction_name(e, w->region),
                        stack->k, w->task->width, resident->stride, first);
}

static void prepare_weights(void *context, int task) {
    TileWriter *w = context;
    Emitter *e = w->e;
    start_task(w, task);
    FOR_EACH (stack, w->task->map.stacks) {
        Access weights;
        const char *to = ready_weights(w, stack), *from = weights_pointer(w, stack, &weights);
        const char *down = emit_extent(e, weights.strides[0], "stride");
        text_line(&e->code, "prepare_weights<%d>(%s, %s, %s, %s);", w->warps, to, from, down,
                  emit_extent(e, weights.strides[1], "stride"));
    }
}

/* An operand lies in shared memory if some of its columns pass between threads. */
static const char *held_operand(const TileWriter *w, int buffer) {
    if (w->tile->buffers[buffer].memory == IN_REGISTERS)
        return w->registers[buffer];
    const TileBuffer *own = &w->program->buffers.items[buffer];
    const char *name = emit_name(w->e, own->name);
    text_line(&w->e->code, "real4 %s[%d];", name, fragments_of(own->width));
    text_line(&w->e->code, "hold<%d>(%s, %s, %d);", own->width, name, tile_pointer(w, buffer),
              w->tile->buffers[buffer].stride);
    return name;
}

static void emit_multiply(const TileWriter *w, const Stack *stack, const char *sums) {
    Text operands = {.arena = w->e->arena};
    FOR_EACH (operand, stack->operands)
        text_printf(&operands, ", %s", held_operand(w, *operand));
    text_line(&w->e->code, "multiply_held(%s, %s%s);", sums, ready_weights(w, stack),
              text_chars(&operands));
}

/* Whether a phase, or for phase 0 the next tile, must wait for other threads' stores or loads. */
static bool needs_barrier(const TileWriter *w, int phase) {
    int before = (phase + w->program->phases - 1) % w->program->phases;
    for (int i = 0; i < w->program->buffers.count; i++) {
        const TileBuffer *buffer = &w->program->buffers.items[i];
        if (w->tile->buffers[i].memory == IN_SHARED && buffer->first_phase <= before &&
            before <= buffer->last_phase)
            return true;
    }
    return false;
}

static void emit_phase(void *context, int phase) {
    TileWriter *w = context;
    Emitter *e = w->e;
    emit_phase_comment(w, phase);
    if (needs_barrier(w, phase))
        text_line(&e->code, "__syncwarp();");
    for (int i = w->program->first_task[phase]; i < w->program->first_task[phase + 1]; i++) {
        start_task(w, i);
        if (runs_row_by_row(w->task)) {
            text_line(&e->code, "if (const int row = threadIdx.x %% 32; row < %d) {", WARP_ROWS);
            emit_row_body(w);
        } else {
            text_line(&e->code, "{");
            emit_fragment_task(
                w, fragments_of(w->task->width),
                arena_printf(e->arena, "place_in_warp<%d>(fragment)", w->task->width),
                emit_multiply);
        }
        text_line(&e->code, "}");
    }
}

/* Tile buffers that share registers share the name of the first. */
static const char *const *name_registers(const TileWriter *w) {
    Emitter *e = w->e;
    const char **names = ARENA_NEW(e->arena, const char *, w->program->buffers.count);
    for (int i = 0; i < w->program->buffers.count; i++)
        if (w->tile->buffers[i].memory == IN_REGISTERS && w->tile->buffers[i].offset == i)
            names[i] =
                claim_name(e->library, &e->frame->scope,
                           arena_printf(e->arena, "%s_held", w->program->buffers.items[i].name));
    for (int i = 0; i < w->program->buffers.count; i++)
        if (w->tile->buffers[i].memory == IN_REGISTERS)
            names[i] = names[w->tile->buffers[i].offset];
    return names;
}

void cuda_warp_tile(Emitter *e, int region) {
    Text *code = &e->code;
    TileWriter w = start_tile(e, region);
    int rows = knob_of(e->plan, region, KNOB_ROWS);
    w.registers = name_registers(&w);
    if (w.tile->warp_shared)
        text_line(&e->frame->declarations,
                  "real *const warp_shared = shared + %" PRId64 " + threadIdx.x / 32 * %" PRId64
                  ";",
                  w.tile->shared - w.warps * w.tile->warp_shared, w.tile->warp_shared);
    emit_repeats(e, (Repeats){prepare_weights, &w, "layer"}, w.program->tasks.count, IN_ORDER);
    if (uses_wgmma(e, region))
        text_line(code, "show_to_wgmma();");
    text_line(code, "__syncthreads();");

    const char *all_rows = emit_extent(e, w.program->rows, "rows");
    text_line(code, "const long long tile_step = %s * %d;", emit_blocks(e, region), rows);
    text_line(code, "long long first_row = (long long)block * %d + threadIdx.x / 32 * %d;", rows,
              WARP_ROWS);
    /* Warps with no rows left keep their warpgroup company. */
    text_line(code, "for (; first_row%s < %s; first_row += tile_step) {",
              uses_wgmma(e, region) ? " / 64 * 64" : "", all_rows);
    text_line(code, "const int live_rows = min(%s - first_row, %dLL);", all_rows, WARP_ROWS);
    for (int i = 0; i < w.program->buffers.count; i++)
        if (w.tile->buffers[i].memory == IN_REGISTERS && w.tile->buffers[i].offset == i)
            text_line(code, "real4 %s[%d];", w.registers[i],
                      fragments_of(w.program->buffers.items[i].width));
    emit_repeats(e, (Repeats){emit_phase, &w, "layer"}, w.program->phases, IN_ORDER);
    text_line(code, "}");
}
