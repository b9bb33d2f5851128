/* CUDA for tile regions. blocks/cuda_tile.cuh describes the mapping to threads. */
#include "codegen/cuda_tile.h"

#include <inttypes.h>

static void emit_products(const TileWriter *w, const Task *task) {
    Emitter *e = w->e;
    for (int first = 0, stack = 0; first < task->products.count;
         first += task_stack_size(task, first), stack++) {
        const TileProduct *product = &task->products.items[first];
        const Access *weights = &product->weights;
        const char *packing = access_is_packed(e->plan, weights, 1, 2)   ? "ALONG_COLUMNS"
                              : access_is_packed(e->plan, weights, 0, 2) ? "ALONG_DEPTH"
                                                                         : "LOOSE";
        Text slots = {.arena = e->arena};
        for (int i = 0; i < task_stack_size(task, first); i++)
            text_printf(&slots, ", %s", use_slot(w, product[i].slot));
        bool varies = weights->strides[0].varies || weights->strides[1].varies;
        const char *from = weights_address(w, product),
                   *depth_stride = emit_extent(e, weights->strides[0], "stride");
        text_line(&e->code, "const auto product%d = item.multiply<%s>(", stack,
                  cuda_math_name(w->region->math));
        text_line(&e->code, "    Weights<%d, %d, %s%s>{%s, %s, %s}%s);", product->depth,
                  task->width, packing, varies ? ", long long" : "", from, depth_stride,
                  emit_extent(e, weights->strides[1], "stride"), text_chars(&slots));
    }
}

static void emit_loop(TileWriter *w, const Task *task) {
    use_local(w, "int ", "live_rows");
    Text *code = &w->e->code;
    if (runs_row_by_row(task)) {
        text_line(code, "for (EachRow<%d, %d> item(%d); item.next_row();) {", w->tile->tile_rows,
                  w->warps, task->first_warp);
        emit_row_body(w);
    } else {
        text_line(code, "for (Item<%d, %d, %d, %d, %d> item(%d); item.next();) {",
                  w->tile->tile_rows, task->width, task->item_rows, task->item_columns, w->warps,
                  task->first_warp);
        emit_products(w, task);
        emit_patch_bodies(w);
    }
    text_line(code, "}");
}

static const char *own_part(const TileWriter *w, const Task *task) {
    const char *buffer = emit_buffer(w->e, task->buffer);
    return arena_printf(w->e->arena, "%s + (index)%s * %" PRId64, buffer,
                        use_local(w, "int ", w->tile->team > 1 ? "team" : "block"),
                        w->e->plan->buffers.items[task->buffer].part_stride.value);
}

static void emit_outer(const TileWriter *w, const Task *task) {
    Text pairs = {.arena = w->e->arena};
    FOR_EACH (pair, task->pairs) {
        text_printf(&pairs, ", SlotPair{%s, ", use_slot(w, pair->left));
        text_printf(&pairs, "%s}", use_slot(w, pair->right));
    }
    const char *part = own_part(w, task);
    bool cache_adds = w->tile->parts_cached && w->e->plan->request->target.sm >= 90;
    text_line(&w->e->code, "add_outer_products<%s, %s, %d, %d, %d, %d, %d, %d, %d>(",
              cuda_math_name(w->region->math), cache_adds ? "IN_CACHE" : "IN_REGISTERS",
              w->tile->tile_rows, task->height, task->width, task->item_rows, task->item_columns,
              w->warps, w->tile->team);
    text_line(&w->e->code, "    %d, %s, %s%s);", task->first_warp, part,
              use_local(w, "bool ", "first_tile"), text_chars(&pairs));
}

static void emit_sum(const TileWriter *w, const Task *task) {
    Emitter *e = w->e;
    const char *slot = slot_address(w, task->slot), *part = own_part(w, task);
    const char *totals =
        emit_parameter(e, "int ", "totals", arena_printf(e->arena, "%" PRId64, task->total_offset));
    const char *first_warp =
        emit_parameter(e, "int ", "warp", arena_printf(e->arena, "+%d", task->first_warp));
    use_local(w, "int ", "live_rows");
    use_local(w, "bool ", "first_tile");
    use_local(w, "bool ", "last_tile");
    if (w->tile->team > 1)
        text_line(&e->code, "if (team_member<%d>() == 0)", w->tile->team);
    text_line(&e->code,
              "%sfold_rows<%s, %d, %d, %d>(%s, %s, chip + %s, %s, live_rows, first_tile, "
              "last_tile);",
              w->tile->team > 1 ? "    " : "", fold_name(e->plan->buffers.items[task->buffer].fold),
              w->tile->tile_rows, task->width, w->warps, first_warp, slot, totals, part);
}

static void emit_task(void *context) {
    TileWriter *w = context;
    if (w->e->outline)
        text_line(&w->e->code, "using index = long long;");
    if (w->task->kind == TASK_LOOP)
        emit_loop(w, w->task);
    else
        (w->task->kind == TASK_OUTER ? emit_outer : emit_sum)(w, w->task);
}

static void declare_slots(TileWriter *w) {
    Emitter *e = w->e;
    if (w->tile->spill_elements)
        text_line(&e->code, "real *const spill = %s + (index)block * %" PRId64 ";",
                  emit_buffer(e, w->tile->spill_buffer), w->tile->spill_elements);
    for (int i = 0; i < w->tile->slots.count; i++)
        declare_slot(w, i);
}

static void declare_residents(TileWriter *w) {
    Emitter *e = w->e;
    for (int i = 0; i < w->tile->residents.count; i++) {
        const Resident *resident = &w->tile->residents.items[i];
        w->residents[i] = claim_copy_name(w, resident->buffer);
        text_line(&e->code, "constexpr int %s = %" PRId64 ";", w->residents[i], resident->offset);
    }
}

/* During its first tile a block copies each array on chip, starting this many stages before it is
 * needed. All at once, the copies would hold up the first stage. */
enum { COPY_LEAD = 2 };

static int copies_for(const Tile *tile, int stage) {
    int count = 0;
    FOR_EACH (resident, tile->residents)
        count += resident->first_stage == stage;
    return count;
}

static void start_copies(const TileWriter *w, int for_stage) {
    Emitter *e = w->e;
    if (!copies_for(w->tile, for_stage))
        return;
    text_line(&e->code, "if (first_tile) {");
    for (int i = 0; i < w->tile->residents.count; i++) {
        const Resident *resident = &w->tile->residents.items[i];
        int vector = VECTOR_ALIGNMENT / (int)jf_dtype_size(e->plan->request->mode.dtype);
        if (resident->length % vector ||
            (e->plan->request->mode.unaligned &&
             e->plan->buffers.items[resident->buffer].variable != IN_WORKSPACE))
            vector = 1;
        if (resident->first_stage == for_stage)
            text_line(&e->code, "start_resident<%d, %d, %d, %d, %d, %d>(chip + %s, %s);",
                      resident->rows, resident->length, resident->pitch, vector, 16 * w->warps,
                      w->warps, w->residents[i], emit_buffer(e, resident->buffer));
    }
    text_line(&e->code, "end_copy_group();");
    text_line(&e->code, "}");
}

static void begin_stage(const TileWriter *w, int stage) {
    Text *code = &w->e->code;
    int later_groups = 0;
    for (int later = stage + 1; later < stage + COPY_LEAD; later++)
        later_groups += copies_for(w->tile, later) > 0;
    if (copies_for(w->tile, stage))
        text_line(code, "await_copies<%d>();", later_groups);
    if (stage > 0)
        text_line(code, "__syncthreads();");
    text_printf(code, "\n");
    text_line(code, "// %s", describe_stage(w->e->arena, w->e->plan, w->tile, stage));
    for (int for_stage = stage ? stage + COPY_LEAD : 1; for_stage <= stage + COPY_LEAD; for_stage++)
        start_copies(w, for_stage);
    if (stage == w->tile->stages - 1 && w->e->plan->launches.count > 1) {
        text_line(code, "if (last_tile)");
        text_line(code, "    admit_next_kernel();");
    }
}

/* A team takes one tile, and any other block loops over its share of them. */
static void begin_tiles(const TileWriter *w) {
    Text *code = &w->e->code;
    const Tile *tile = w->tile;
    const char *rows = emit_extent(w->e, tile->rows, "rows");
    if (tile->team > 1) {
        text_line(code, "constexpr bool first_tile = true, last_tile = true;");
        text_line(code, "const int team = block / %d;", tile->team);
        text_line(code, "const index first_row = (index)team * %d;", tile->tile_rows);
    } else {
        text_line(code, "const index tile_step = %s * %d;",
                  emit_extent(w->e, varying(w->region->blocks), "blocks"), tile->tile_rows);
        text_line(code, "index first_row = (index)block * %d;", tile->tile_rows);
        text_line(code, "for (bool first_tile = true, last_tile = false; !last_tile; first_tile = "
                        "false, first_row += tile_step) {");
        text_line(code, "last_tile = first_row + tile_step >= %s;", rows);
    }
    text_line(code, "const int live_rows = live_among<%d>(%s - first_row);", tile->tile_rows, rows);
}

static void end_tiles(const TileWriter *w) {
    if (w->tile->team > 1)
        return;
    if (w->tile->slots.count)
        text_line(&w->e->code, "__syncthreads();");
    text_line(&w->e->code, "}");
}

int cuda_tile_products(const Launch *launch) {
    int products = 0;
    FOR_EACH (region, launch->regions) {
        if ((*region)->tile.by_warps)
            continue;
        FOR_EACH (task, (*region)->tile.tasks) {
            products += task->kind == TASK_OUTER;
            for (int i = 0; i < task->products.count; i += task_stack_size(task, i))
                products++;
        }
    }
    return products;
}

void cuda_tile(Emitter *e, const Launch *launch, const Region *region) {
    int length = cuda_tile_products(launch);
    const Tile *tile = &region->tile;
    TileWriter w = tile_writer(e, launch, region);
    text_line(&e->code, "using index = long long;");
    declare_slots(&w);
    declare_residents(&w);

    begin_tiles(&w);
    FOR_EACH (task, tile->tasks) {
        if (task == tile->tasks.items || task->stage != task[-1].stage)
            begin_stage(&w, task->stage);
        w.task = task;
        if (length > MOST_INLINE_PRODUCTS)
            emit_shareable(e, (const char *[]){"loop", "outer", "fold"}[task->kind],
                           length > MOST_UNROLLED_PRODUCTS ? 1 : 2, emit_task, &w);
        else
            emit_task(&w);
    }
    end_tiles(&w);
}
