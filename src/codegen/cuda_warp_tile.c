/* CUDA for tiles that run warp by warp. blocks/cuda_warp_tile.cuh describes the mapping. */
#include "codegen/cuda_tile.h"

#include <inttypes.h>

typedef LIST(const char *) Names;

/* Returns the names of the copies, one for each of the task's stacks. */
static Names prepare_weights(TileWriter *w, const Task *task) {
    Emitter *e = w->e;
    Names names = {0};
    for (int i = 0; i < task->products.count; i += task_stack_size(task, i)) {
        const TileProduct *product = &task->products.items[i];
        const Access *weights = &product->weights;
        const char *name = claim_copy_name(w, weights->index);
        PUSH(e->arena, names, name);
        text_line(&e->code, "const ReadyWeights<%s, %d, %d, %" PRId64 "> %s{};",
                  cuda_math_name(w->region->math), product->depth, task->width,
                  product->ready_offset, name);
        const char *from = weights_address(w, product),
                   *depth_stride = emit_extent(e, weights->strides[0], "stride");
        text_line(&e->code, "%s.fill<%d>(%s, %s, %s);", name, w->warps, from, depth_stride,
                  emit_extent(e, weights->strides[1], "stride"));
    }
    return names;
}

static const char *operand_text(const TileWriter *w, const TileProduct *product) {
    return w->tile->slots.items[product->slot].held
               ? w->slots[product->slot]
               : arena_printf(w->e->arena, "hold<%d>(%s)", product->depth,
                              slot_address(w, product->slot));
}

static void emit_loop(TileWriter *w, Names weights) {
    const Task *task = w->task;
    Text *code = &w->e->code;
    if (runs_row_by_row(task)) {
        text_line(code, "for (EachRow<WARP_ROWS, 1> item(0); item.next_row();) {");
        emit_row_body(w);
        text_line(code, "}");
        return;
    }
    text_line(code, "{");
    text_line(code, "const WarpItem<%d> item;", task->width);
    for (int first = 0, stack = 0; first < task->products.count;
         first += task_stack_size(task, first), stack++) {
        Text operands = {.arena = w->e->arena};
        for (int i = 0; i < task_stack_size(task, first); i++)
            text_printf(&operands, ", %s", operand_text(w, &task->products.items[first + i]));
        text_line(code, "const auto product%d = item.multiply(%s%s);", stack, weights.items[stack],
                  text_chars(&operands));
    }
    emit_patch_bodies(w);
    text_line(code, "}");
}

/* Whether the stage that begins, or for 0 the next tile, must wait for other threads' slots. */
static bool needs_barrier(const Tile *tile, int stage) {
    int before = (stage + tile->stages - 1) % tile->stages;
    FOR_EACH (slot, tile->slots)
        if (!slot->held && slot->first_stage <= before && before <= slot->last_stage)
            return true;
    return false;
}

void cuda_warp_tile(Emitter *e, const Launch *launch, const Region *region) {
    const Tile *tile = &region->tile;
    Text *code = &e->code;
    TileWriter w = tile_writer(e, launch, region);
    text_line(code, "using index = long long;");
    Names *weights = ARENA_NEW(e->arena, Names, tile->tasks.count);
    for (int i = 0; i < tile->tasks.count; i++)
        weights[i] = prepare_weights(&w, &tile->tasks.items[i]);
    text_line(code, "__syncthreads();");
    if (tile->warp_elements)
        text_line(code,
                  "real *const warp_slots = chip + %" PRId64 " + warp_number() * %" PRId64 ";",
                  tile->chip_elements - w.warps * tile->warp_elements, tile->warp_elements);

    const char *rows = emit_extent(e, tile->rows, "rows");
    text_line(code, "const index tile_step = %s * %d;",
              emit_extent(e, varying(region->blocks), "blocks"), tile->tile_rows);
    text_line(code, "index first_row = (index)block * %d + warp_number() * WARP_ROWS;",
              tile->tile_rows);
    text_line(code, "for (; first_row < %s; first_row += tile_step) {", rows);
    text_line(code, "const int live_rows = live_among<WARP_ROWS>(%s - first_row);", rows);
    for (int i = 0; i < tile->slots.count; i++)
        declare_slot(&w, i);
    FOR_EACH (task, tile->tasks) {
        if (task == tile->tasks.items || task->stage != task[-1].stage) {
            if (needs_barrier(tile, task->stage))
                text_line(code, "__syncwarp();");
            text_printf(code, "\n");
            text_line(code, "// %s", describe_stage(e->arena, e->plan, tile, task->stage));
        }
        w.task = task;
        emit_loop(&w, weights[task - tile->tasks.items]);
    }
    text_line(code, "}");
}
