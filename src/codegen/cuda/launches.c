/* CUDA for the launches before and after tiles that have halves. Each counts its jobs off, a matrix
 * at a time. */
#include "fuse/cuda/launches.h"

#include "codegen/cuda/halves.h"
#include "codegen/repeats.h"

#include <inttypes.h>

typedef struct {
    int region, task;
    const Stack *stack;
} Matrix;

typedef struct {
    Emitter *e;
    LIST(Matrix) matrices;
} Jobs;

static TileWriter start_matrix(const Jobs *jobs, int piece) {
    TileWriter w = start_tile(jobs->e, jobs->matrices.items[piece].region);
    start_task(&w, jobs->matrices.items[piece].task);
    return w;
}

static void emit_split(void *context, int piece) {
    const Jobs *jobs = context;
    Emitter *e = jobs->e;
    TileWriter w = start_matrix(jobs, piece);
    const Stack *stack = jobs->matrices.items[piece].stack;
    const char *base =
        emit_workspace(e, e->plan->layout->regions[w.region].weights_bytes, "halves");
    const char *offset = emit_count(e, fixed(split_weights_of(w.tile, w.task, stack)), "offset");
    const char *array = emit_buffer(e, stack->weights.buffer);
    const char *from = emit_address(e, array, &stack->weights, NULL, 0);
    const char *down = emit_count(e, stack->weights.strides[0], "down");
    text_line(&e->code, "split_weights(%s, job, %s, %s, %s);",
              split_weights_text(&w, stack, arena_printf(e->arena, "%s + %s", base, offset)), from,
              down, emit_count(e, stack->weights.strides[1], "across"));
    text_line(&e->code, "job -= %" PRId64 ";", weight_blocks(w.tile->halves, w.task, stack));
}

static const char *kept_stack(const TileWriter *w, const char *base, const int *buffers) {
    Emitter *e = w->e;
    const HalvesLayout *halves = w->tile->halves;
    Text text = {.arena = e->arena};
    text_printf(&text, "Stack<%d, %" PRId64 ", %d, %d>{{",
                w->program->buffers.items[*buffers].width, halves->kept, w->task->sum.pairs.count,
                halves->count);
    for (int i = 0; i < w->task->sum.pairs.count; i++, buffers += 2)
        text_printf(&text, "%s%s + %s", i ? ", " : "", base,
                    emit_count(e, fixed(halves->buffers[*buffers].offset), "offset"));
    text_printf(&text, "}}");
    return text_chars(&text);
}

static void emit_gradient(void *context, int piece) {
    const Jobs *jobs = context;
    Emitter *e = jobs->e;
    TileWriter w = start_matrix(jobs, piece);
    const HalvesLayout *halves = w.tile->halves;
    const TileSum *sum = &w.task->sum;
    const char *splits =
        emit_count(e, passed(e->plan->source->formulas, fixed(halves->splits)), "splits");
    const char *count =
        arena_printf(e->arena, "%" PRId64 " * %s", gradient_squares(w.task), splits);
    const char *kept = emit_workspace(e, e->plan->layout->regions[w.region].kept_bytes, "kept");
    const char *partials = emit_buffer(e, sum->partials);
    const char *strips =
        emit_count(e, extent_ceil_div(w.program->rows, fixed(FRAGMENT_SHORT)), "strips");
    need_instruction(e, w.region, PANEL / FRAGMENT_SHORT);
    text_line(&e->code, "if (job >= 0 && job < %s) {", count);
    text_line(&e->code, "sum_outer_halves<%s, %d, %d>(%s, %" PRId64 ", job, %s, %s,",
              instruction_name(e, w.region), halves->depth,
              strip_length(GRADIENT_SIDE, halves->count), partials,
              e->plan->layout->buffers[sum->partials].partial_stride.bound, splits, strips);
    text_line(&e->code, "        %s,", kept_stack(&w, kept, &sum->pairs.items->left));
    text_line(&e->code, "        %s);", kept_stack(&w, kept, &sum->pairs.items->right));
    text_line(&e->code, "}");
    text_line(&e->code, "job -= %s;", count);
}

static Jobs list_jobs(Emitter *e) {
    KernelSpan span = e->plan->partition->kernels.items[e->launch->kernel];
    Jobs jobs = {e};
    for (int region = span.first; region < span.end; region++) {
        if (region_at(e->plan, region)->kind != REGION_TILE)
            continue;
        const TileLayout *tile = e->plan->layout->regions[region].tile;
        for (int i = 0; i < tile->program->tasks.count; i++) {
            const Task *task = &tile->program->tasks.items[i];
            if (e->launch->kind == LAUNCH_GRADIENTS && is_deferred(tile, i))
                PUSH(e->arena, jobs.matrices, (Matrix){region, i});
            FOR_EACH (stack, task->map.stacks)
                if (e->launch->kind == LAUNCH_WEIGHTS &&
                    split_weights_of(tile, task, stack) != UNSET)
                    PUSH(e->arena, jobs.matrices, (Matrix){region, i, stack});
        }
    }
    return jobs;
}

void cuda_side_launch(Emitter *e) {
    bool splits = e->launch->kind == LAUNCH_WEIGHTS;
    Jobs jobs = list_jobs(e);
    emit_comment(e, splits ? "Splits the weights of the next kernel's tiles into halves."
                           : "Sums the outer products of the halves that the last kernel kept.");
    text_line(&e->code, "follow_previous_kernel();");
    if (splits) {
        text_line(&e->code, "admit_next_kernel();");
        text_line(&e->code, "int job = block * %d + threadIdx.x / 32;", SPLITTING_WARPS);
    } else {
        text_line(&e->code, "int job = block;");
    }
    emit_repeats(e, (Repeats){splits ? emit_split : emit_gradient, &jobs, "matrix"},
                 jobs.matrices.count, IN_ANY_ORDER);
}
