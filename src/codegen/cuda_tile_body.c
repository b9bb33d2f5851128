/* The bodies of a CUDA tile's loops, and the slots that they read and write. */
#include "codegen/cuda_tile.h"

#include <inttypes.h>

TileWriter tile_writer(Emitter *e, const Launch *launch, const Region *region) {
    const Tile *tile = &region->tile;
    return (TileWriter){e,
                        region,
                        tile,
                        launch->threads / 32,
                        .slots = ARENA_NEW(e->arena, const char *, tile->slots.count),
                        .residents = ARENA_NEW(e->arena, const char *, tile->residents.count)};
}

void declare_slot(TileWriter *w, int slot) {
    Emitter *e = w->e;
    const Slot *own = &w->tile->slots.items[slot];
    const char *name = w->slots[slot] =
        claim_name(e->arena, &w->scope,
                   own->name ? arena_printf(e->arena, "%s_slot", own->name) : NULL, "slot");
    if (own->held)
        text_line(&e->code, "Held<%d> %s; // stages %d to %d", own->width, name, own->first_stage,
                  own->last_stage);
    else
        text_line(&e->code, "constexpr int %s = %" PRId64 "; // %d wide, stages %d to %d%s", name,
                  own->offset, own->width, own->first_stage, own->last_stage,
                  own->spilled ? ", spilled" : "");
}

const char *claim_copy_name(TileWriter *w, int buffer) {
    Arena *arena = w->e->arena;
    const char *name = w->e->plan->buffers.items[buffer].name;
    return claim_name(arena, &w->scope, name ? arena_printf(arena, "%s_copy", name) : NULL, "copy");
}

const char *use_local(const TileWriter *w, const char *type, const char *name) {
    return emit_parameter(w->e, type, name, name);
}

const char *use_slot(const TileWriter *w, int slot) {
    return emit_parameter(w->e, "int ", "slot", w->slots[slot]);
}

const char *slot_address(const TileWriter *w, int slot) {
    const char *memory = w->tile->by_warps                    ? "warp_slots"
                         : w->tile->slots.items[slot].spilled ? use_local(w, "real *", "spill")
                                                              : "chip";
    return arena_printf(w->e->arena, "%s + %s", memory, use_slot(w, slot));
}

static const char *base_of(const TileWriter *w, const Access *access) {
    if (access->place == PLACE_BUFFER)
        return emit_buffer(w->e, access->index);
    if (access->place == PLACE_RESIDENT)
        return arena_printf(w->e->arena, "chip + %s",
                            emit_parameter(w->e, "int ", "copy", w->residents[access->index]));
    return slot_address(w, access->index);
}

/* Where the tile's first row and column lie. Only buffers have rows of other tiles. */
static const char *corner(const TileWriter *w, const Access *access, bool has_rows) {
    const char *indices[1] = {has_rows && access->place == PLACE_BUFFER &&
                                      !extent_is(access->strides[0], 0)
                                  ? use_local(w, "long long ", "first_row")
                                  : NULL};
    return emit_address(w->e, base_of(w, access), access, indices, 1);
}

const char *weights_address(const TileWriter *w, const TileProduct *product) {
    return corner(w, &product->weights, false);
}

/* The current patch of a held slot; NULL for any other access. */
static const char *held_patch(const TileWriter *w, const Access *access) {
    if (access->place != PLACE_SLOT || !w->tile->slots.items[access->index].held)
        return NULL;
    int64_t skipped = access->offset.value / HELD_COLUMNS;
    return arena_printf(w->e->arena, "%s.patches[patch%s]", w->slots[access->index],
                        skipped ? arena_printf(w->e->arena, " + %" PRId64, skipped) : "");
}

static Access with_pitch(const TileWriter *w, Access access) {
    if (access.place == PLACE_SLOT)
        access.strides[0] = fixed(w->tile->slots.items[access.index].pitch);
    return access;
}

/* The template arguments of a load or a store. */
static const char *manner(const TileWriter *w, const Access *access) {
    bool packed = w->task->width > 1 && access_is_packed(w->e->plan, access, 1, 2);
    bool guarded = access->place == PLACE_BUFFER && !extent_is(access->strides[0], 0);
    return guarded  ? (packed ? "<PAIRS, LIVE_ROWS>" : "<SINGLES, LIVE_ROWS>")
           : packed ? "<PAIRS>"
                    : "";
}

static const char *product_text(const TileWriter *w, int number) {
    int stack = 0, first = 0;
    for (; first + task_stack_size(w->task, first) <= number; stack++)
        first += task_stack_size(w->task, first);
    return arena_printf(w->e->arena, "product%d.at(%d, patch)", stack, number - first);
}

static const char *pick_text(TileWriter *w, const Access *access) {
    Text table = {.arena = w->e->arena};
    for (int column = 0; column < w->task->width; column++)
        text_printf(&table, "%s%d", column ? ", " : "", access->columns[column]);
    const char *name = claim_name(w->e->arena, &w->scope, NULL, "load_order");
    text_line(&w->e->code, "static const short %s[] = {%s};", name, text_chars(&table));
    return arena_printf(w->e->arena, "at.pick(%s, %" PRId64 ", %s)", base_of(w, access),
                        access->strides[0].value, name);
}

static const char *read(void *context, const Step *step, const char *operand) {
    TileWriter *w = context;
    Emitter *e = w->e;
    if (step->kind == STEP_PRODUCT)
        return product_text(w, (int)step->count.value);
    const char *held = held_patch(w, &step->access);
    if (held)
        return held;
    Access access = with_pitch(w, step->access);
    const char *row_stride = emit_extent(e, access.strides[0], "stride");
    const char *column_stride = emit_extent(e, access.strides[1], "stride");
    if (step->kind == STEP_INDEX)
        return arena_printf(
            e->arena, "at.count_from(%s, %s, %s)",
            emit_position(e, &access, (const char *[]){use_local(w, "long long ", "first_row")}, 1),
            row_stride, column_stride);
    if (step->kind == STEP_FOLD)
        return arena_printf(e->arena, "at.fold<%s, %" PRId64 ">(%s, %s)", fold_name(step->op),
                            step->count.value, base_of(w, &access), row_stride);
    if (step->kind == STEP_TAKE)
        return arena_printf(e->arena, "at.take(%s, %s, %s, %s, %s)", corner(w, &access, true),
                            row_stride, column_stride, operand,
                            emit_extent(e, step->count, "length"));
    if (access.columns)
        return pick_text(w, &access);
    return arena_printf(e->arena, "at.load%s(%s, %s, %s)", manner(w, &access),
                        corner(w, &access, true), row_stride, column_stride);
}

static void write(void *context, const Step *step, const char *value) {
    const TileWriter *w = context;
    const char *held = held_patch(w, &step->access);
    if (held) {
        text_line(&w->e->code, "%s = at.within_width(%s);", held, value);
        return;
    }
    Access access = with_pitch(w, step->access);
    if (access.place == PLACE_SLOT && w->tile->slots.items[access.index].summed)
        value = arena_printf(w->e->arena, "at.live_only(%s)", value);
    text_line(&w->e->code, "at.store%s(%s, %" PRId64 ", %s);", manner(w, &access),
              corner(w, &access, true), access.strides[0].value, value);
}

static void emit_placed_body(TileWriter *w, int elements, const char *patch) {
    text_line(&w->e->code, "using vec = Vec<%d>;", elements);
    text_line(&w->e->code, "const auto at = item.place(%slive_rows);", patch);
    emit_body(w->e, &w->task->body, &(Dialect){read, write, w, &w->scope});
}

void emit_row_body(TileWriter *w) { emit_placed_body(w, 1, ""); }

void emit_patch_bodies(TileWriter *w) {
    text_line(&w->e->code, "UNROLLED(patch, item.PATCHES) {");
    emit_placed_body(w, 4, "patch, ");
    text_line(&w->e->code, "}");
}
