#include "codegen/cuda/halves.h"

#include <inttypes.h>

static const TaskHalves *task_halves(const TileWriter *w) {
    return &w->tile->halves->tasks[w->task - w->program->tasks.items];
}

bool uses_wgmma(const Emitter *e, int region) {
    return instruction_traits[knob_of(e->plan, region, KNOB_INSTRUCTION)].is_wgmma;
}

/* Each width of the result is an instruction of its own, with its registers written out. */
void need_instruction(Emitter *e, int region, int fragments) {
    if (!uses_wgmma(e, region))
        return;
    Text numbers = {.arena = e->arena}, sums = {.arena = e->arena};
    int count = 4 * fragments;
    for (int i = 0; i < count; i++)
        text_printf(&numbers, "%s%%%d", !i ? "" : i % 16 ? "," : ",\"\n        \"", i);
    for (int i = 0; i < fragments; i++)
        text_printf(&sums, "%sFOUR_SUMS(c[%d])", !i ? "" : i % 4 ? ", " : ",\n          ", i);
    library_add(
        e->library,
        arena_printf(e->arena,
                     "template <int N_APART, bool TRANSPOSED, bool ADDS>\n"
                     "INLINE void start_wgmma(real4 (&c)[%d], const real4 &a, unsigned b) {\n"
                     "    asm volatile(\n"
                     "        \"wgmma.mma_async.sync.aligned.m64n%dk16.f32.f16.f16 {\"\n"
                     "        \"%s}, \"\n"
                     "        \"{%%%d,%%%d,%%%d,%%%d}, %%%d, %%%d, 1, 1, %%%d;\"\n"
                     "        : %s\n"
                     "        : FOUR_WORDS(a), \"l\"((unsigned long long)N_APART << 32 | b),\n"
                     "          \"n\"((int)ADDS), \"n\"((int)TRANSPOSED));\n"
                     "}\n",
                     fragments, 8 * fragments, text_chars(&numbers), count, count + 1, count + 2,
                     count + 3, count + 4, count + 5, count + 6, text_chars(&sums)));
}

/* ---- Where things lie ---- */

void declare_halves(const TileWriter *w) {
    Emitter *e = w->e;
    const RegionLayout *region = &e->plan->layout->regions[w->region];
    const HalvesLayout *halves = w->tile->halves;
    if (halves->weights)
        text_line(&e->frame->declarations, "real *const weight_halves = %s;",
                  emit_workspace(e, region->weights_bytes, "weight_halves"));
    if (halves->kept)
        text_line(&e->frame->declarations, "real *const kept = %s;",
                  emit_workspace(e, region->kept_bytes, "kept"));
    text_line(&e->frame->declarations, "const unsigned warp = warp_number(), warpgroup = %s;",
              w->warps > WARPGROUP ? "warp / 4" : "0");
    text_line(&e->frame->declarations,
              "Exchange exchange = {shared + %" PRId64 " + warpgroup * %d, %d, warpgroup};",
              halves->exchange.offset, 2 * halves->exchange.stride, halves->exchange.stride);
}

void start_halves(const TileWriter *w) {
    const HalvesLayout *halves = w->tile->halves;
    Text *code = &w->e->code;
    if (halves->kept)
        text_line(code, "const long long kept_tile = first_row / 8 * %" PRId64 ";", halves->kept);
    if (!halves->weights || !halves->runs_ahead)
        return;
    text_line(code, "HeldWeights held;");
    text_line(code, "hold_first_weights<%d>(held, weight_halves, warp);", halves->count);
}

static const char *halves_pointer(const TileWriter *w, int buffer) {
    static const char *const bases[] = {
        [IN_SHARED] = "shared", [IN_SPILL] = "spill", [IN_KEPT] = "kept"};
    Emitter *e = w->e;
    Placed placed = w->tile->halves->buffers[buffer];
    const char *name = arena_printf(e->arena, "%s_halves", w->program->buffers.items[buffer].name);
    const char *pointer = emit_pointer(e, bases[placed.memory], placed.offset, name);
    return placed.memory == IN_KEPT ? arena_printf(e->arena, "%s + kept_tile", pointer) : pointer;
}

const char *halves_stack(const TileWriter *w, const int *buffers, int count, int apart) {
    Text text = {.arena = w->e->arena};
    text_printf(&text, "Stack<%d, %d, %d, %d>{{", w->program->buffers.items[*buffers].width,
                w->tile->halves->buffers[*buffers].stride, count, w->tile->halves->count);
    for (int i = 0; i < count; i++, buffers += apart)
        text_printf(&text, "%s%s", i ? ", " : "", halves_pointer(w, *buffers));
    text_printf(&text, "}}");
    return text_chars(&text);
}

static bool is_in_shared(const TileWriter *w, const Access *access) {
    return w->tile->halves->buffers[access->buffer].memory == IN_SHARED;
}

static const char *where(const TileWriter *w, const Access *access) {
    return is_in_shared(w, access) ? "IN_SHARED" : "ANYWHERE";
}

/* The last two arguments of a load or a store. */
static const char *buffer_and_column(const TileWriter *w, const Access *access) {
    return arena_printf(w->e->arena, "%s, %" PRId64, halves_stack(w, &access->buffer, 1, 1),
                        access->offset.bound);
}

const char *split_weights_text(const TileWriter *w, const Stack *stack, const char *first) {
    return arena_printf(w->e->arena, "SplitWeights<%d, %d, %d, %d>{%s}", stack->k, w->task->width,
                        w->tile->halves->count, round_of(w->tile->halves, w->task), first);
}

static const char *fetched_pointer(const TileWriter *w, const Fetch *fetch) {
    const char *name = w->program->buffers.items[fetch->buffer].name;
    return emit_pointer(w->e, "shared", fetch->offset,
                        arena_printf(w->e->arena, "%s_operand", name));
}

/* One more argument for a store of halves, if the next phase wants them in shared memory. */
static const char *forwarded_copy(const TileWriter *w, int buffer) {
    int width = w->program->buffers.items[buffer].width, count = w->tile->halves->count;
    FOR_EACH (fetch, w->tile->halves->fetches)
        if (fetch->buffer == buffer && fetch->is_forwarded)
            return arena_printf(w->e->arena, ", Stack<%d, %d, 1, %d>{{%s}}", width,
                                strip_length(width, count), count, fetched_pointer(w, fetch));
    return "";
}

void emit_fetches(const TileWriter *w, int phase) {
    Emitter *e = w->e;
    bool any = false;
    FOR_EACH (fetch, w->tile->halves->fetches) {
        const TileBuffer *buffer = &w->program->buffers.items[fetch->buffer];
        if (fetch->phase != phase || fetch->is_forwarded)
            continue;
        const char *to = fetched_pointer(w, fetch);
        text_line(&e->code, "fetch_halves<%d, %d, %d>(%s, %s);",
                  knob_of(e->plan, w->region, KNOB_ROWS),
                  strip_length(buffer->width, w->tile->halves->count), w->warps, to,
                  halves_stack(w, &fetch->buffer, 1, 1));
        any = true;
    }
    if (!any)
        return;
    text_line(&e->code, "await_all_copies();");
    if (uses_wgmma(e, w->region))
        text_line(&e->code, "show_to_wgmma();");
    text_line(&e->code, "__syncthreads();");
}

/* ---- Map tasks ---- */

void open_halves(const TileWriter *w) {
    Text *code = &w->e->code;
    int stores = 0;
    FOR_EACH (step, w->task->map.body) {
        stores += stores_halves(w->tile, step);
        if (loads_halves(w->tile, step) && !is_in_shared(w, &step->access) &&
            w->task->map.matmuls && task_halves(w)->by_warpgroup)
            text_line(code, "if (tile.start < %d) prefetch_halves(tile, %s);", w->task->width,
                      buffer_and_column(w, &step->access));
    }
    if (task_halves(w)->bundles.count && !w->tile->halves->runs_ahead)
        text_line(code, "HeldWeights held;");
    if (stores)
        text_line(code, "real4 outgoing[%d][%d] = {};", stores, task_rows(w) / FRAGMENT_SHORT);
}

void multiply_halves(const TileWriter *w, const Stack *stack, const char *sums,
                     const char *meanwhile) {
    Emitter *e = w->e;
    const HalvesLayout *halves = w->tile->halves;
    const Bundle *last = &task_halves(w)->bundles.items[task_halves(w)->bundles.count - 1];
    int count = halves->count;
    FOR_EACH (bundle, task_halves(w)->bundles) {
        if (&w->task->map.stacks.items[bundle->stack] != stack)
            continue;
        Text members = {.arena = e->arena};
        FOR_EACH (member, bundle->members)
            text_printf(&members, ", %d", *member);
        need_instruction(e, w->region, bundle->members.count * task_rows(w) / FRAGMENT_SHORT);
        const char *name =
            w->program->buffers.items[stack->operands.items[*bundle->members.items]].name;
        const char *operands =
            emit_pointer(e, "shared", bundle->offset, arena_printf(e->arena, "%s_bundle", name));
        const char *weights = emit_pointer(
            e, "weight_halves", split_weights_of(w->tile, w->task, stack),
            arena_printf(e->arena, "%s_halves", buffer_at(e, stack->weights.buffer)->name));
        text_line(&e->code, "multiply_halves<%s, %s%s>(%s, tile,", instruction_name(e, w->region),
                  halves->runs_ahead ? "AHEAD" : "JUST_IN_TIME", text_chars(&members), sums);
        text_line(&e->code, "        Stack<%d, %d, 1, %d>{{%s}}, %s, held, %s);", stack->k,
                  strip_length(stack->k, count), count, operands,
                  split_weights_text(w, stack, weights),
                  meanwhile && bundle == last ? meanwhile : "[] {}");
    }
}

const char *load_halves(const TileWriter *w, const Access *access) {
    return arena_printf(w->e->arena, "load_halves<%s>(tile, fragment, %s)", where(w, access),
                        buffer_and_column(w, access));
}

const char *outgoing_fragment(const TileWriter *w, const Access *access) {
    int index = 0;
    for (const Step *step = w->task->map.body.items;
         !stores_halves(w->tile, step) || step->access.buffer != access->buffer ||
         !extents_equal(step->access.offset, access->offset);
         step++)
        index += stores_halves(w->tile, step);
    return arena_printf(w->e->arena, "outgoing[%d][fragment]", index);
}

void close_halves(const TileWriter *w) {
    Text *code = &w->e->code;
    int index = 0;
    bool in_shared = false;
    FOR_EACH (step, w->task->map.body) {
        if (!stores_halves(w->tile, step))
            continue;
        if (!index)
            text_line(
                code,
                "const auto scales = agree_on_scales<%d>(outgoing, tile, live_rows, exchange);",
                w->task->width);
        const char *own = buffer_and_column(w, &step->access);
        const char *copy = forwarded_copy(w, step->access.buffer);
        text_line(code, "store_halves<%s, %d>(outgoing, scales, tile, %s%s);",
                  where(w, &step->access), index++, own, copy);
        in_shared |= is_in_shared(w, &step->access) || *copy;
    }
    if (in_shared && uses_wgmma(w->e, w->region))
        text_line(code, "show_to_wgmma();");
}

/* ---- Outer products ---- */

void emit_outer_halves(const TileWriter *w, const char *partial, const char *adder) {
    Emitter *e = w->e;
    const Placed *placed = w->tile->halves->buffers;
    int count = w->task->sum.pairs.count;
    OuterPair *pairs = ARENA_NEW(e->arena, OuterPair, count);
    for (int i = 0; i < count; i++) { /* a step may span two, and cannot go backwards */
        OuterPair own = w->task->sum.pairs.items[i];
        int at = i;
        for (; at > 0 && placed[pairs[at - 1].right].offset > placed[own.right].offset; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = own;
    }
    need_instruction(e, w->region, PANEL / FRAGMENT_SHORT);
    text_line(&e->code, "add_outer_halves<%s, %d, %s>(%s, first_tile, tile,",
              instruction_name(e, w->region), task_rows(w), adder, partial);
    text_line(&e->code, "        %s,", halves_stack(w, &pairs->left, count, 2));
    text_line(&e->code, "        %s);", halves_stack(w, &pairs->right, count, 2));
}
