#include "fuse/schedule/print.h"

#include "fuse/partition/print.h"
#include "support/convert.h"

#include <inttypes.h>

static int64_t kibibytes(const Plan *plan, int64_t elements) {
    return ceil_div(elements * element_bytes(plan->source), 1024);
}

static void print_halves_summary(Text *text, const Plan *plan, const TileLayout *tile,
                                 const char *prefix) {
    int counts[NOWHERE + 1] = {0}, all = tile->program->buffers.count;
    for (int i = 0; i < all; i++)
        counts[tile->halves->buffers[i].memory]++;
    text_printf(text, "%s  holds %d tile buffers as scaled f16, in %s\n", prefix,
                all - counts[NOWHERE], counts[IN_SHARED] ? "shared memory" : "the workspace");
    if (counts[IN_KEPT])
        text_printf(text,
                    "%s  keeps %d of them for the next kernel, %" PRId64 " KiB for every 8 rows\n",
                    prefix, counts[IN_KEPT], kibibytes(plan, tile->halves->kept));
}

static void print_tile_summary(Text *text, const Plan *plan, int region, const char *prefix) {
    const TileLayout *tile = plan->layout->regions[region].tile;
    int counts[NOWHERE + 1] = {0};
    for (int i = 0; i < tile->program->buffers.count; i++)
        counts[tile->buffers[i].memory]++;
    text_printf(text, "tile region: tiles of %d rows in %d phase%s\n",
                knob_of(plan, region, KNOB_ROWS), tile->program->phases,
                tile->program->phases == 1 ? "" : "s");
    if (tile->program->groups > 1)
        text_printf(text, "%s  each block serves one of %d groups\n", prefix,
                    tile->program->groups);
    if (tile->program->directions > 1)
        text_printf(text, "%s  each of those rows is a point with %d directions\n", prefix,
                    tile->program->directions);
    if (knob_of(plan, region, KNOB_TEAM) > 1)
        text_printf(
            text,
            "%s  teams of %d blocks compute the same rows, and share their weight gradients\n",
            prefix, knob_of(plan, region, KNOB_TEAM));
    if (counts[IN_REGISTERS])
        text_printf(text, "%s  keeps %d tile buffers in each warp's registers\n", prefix,
                    counts[IN_REGISTERS]);
    if (tile->shared)
        text_printf(text,
                    "%s  keeps %d tile buffers and %d arrays in %" PRId64 " KiB of %s memory\n",
                    prefix, counts[IN_SHARED], tile->residents.count, kibibytes(plan, tile->shared),
                    is_gpu(&plan->source->target) ? "shared" : "scratch");
    if (tile->spill)
        text_printf(text, "%s  spills %d tile buffers, %" PRId64 " KiB a block\n", prefix,
                    counts[IN_SPILL], kibibytes(plan, tile->spill));
    if (tile->halves)
        print_halves_summary(text, plan, tile, prefix);
    if (tile->program->rematerialised)
        text_printf(text, "%s  rematerialises activations for weight gradients\n", prefix);
}

void print_region_summary(Text *text, const Plan *plan, int region, const char *prefix) {
    static const char *const instructions[INSTRUCTION_COUNT] = {
        [FMA] = "multiply-adds",
        [TF32X3] = "split TF32 on tensor cores, as accurate as f32",
        [F16X3] = "split f16 on tensor cores, as accurate as f32",
        [WGMMA_F16X3] = "split f16 by wgmma, as accurate as f32",
        [TF32] = "TF32 on tensor cores",
        [F16X1] = "scaled f16 on tensor cores, as accurate as TF32",
        [WGMMA_F16X1] = "scaled f16 by wgmma, as accurate as TF32",
        [F16] = "f16 on tensor cores",
        [F64] = "f64 on tensor cores"};
    text_printf(text, "%s", prefix);
    if (region_at(plan, region)->kind == REGION_TILE) {
        print_tile_summary(text, plan, region, prefix);
    } else {
        print_region_shape(text, plan->partition, region_at(plan, region));
        text_printf(text, "\n");
    }
    text_printf(text, "%s  fuses ", prefix);
    print_region_operations(text, plan->partition, region_at(plan, region));
    text_printf(text, "\n");
    if (knob_of(plan, region, KNOB_INSTRUCTION) != UNSET)
        text_printf(text, "%s  matmuls: %s\n", prefix,
                    instructions[knob_of(plan, region, KNOB_INSTRUCTION)]);
}

const char *describe_block(Arena *arena, const Plan *plan, const LaunchLayout *own) {
    return is_gpu(&plan->source->target)
               ? arena_printf(arena, "of %d threads, with %d bytes of shared memory", own->threads,
                              own->shared_bytes)
               : arena_printf(arena, "with %d bytes of scratch memory", own->shared_bytes);
}

void print_tiles(Text *text, const Plan *plan) {
    for (int i = 0; i < plan->partition->regions.count; i++) {
        if (region_at(plan, i)->kind != REGION_TILE)
            continue;
        const TileProgram *program = program_at(plan, i);
        text_printf(text, "tile %d%s\n", i, program->rematerialised ? ", rematerialised" : "");
        print_tile_program(text, plan->partition, program);
    }
    text_printf(text, "%s", text->length ? "" : "no tile regions\n");
}

/* Returns the regions that it runs. */
static KernelSpan print_launch(Text *text, const Plan *plan, const LaunchLayout *launch,
                               const int64_t *values) {
    static const char *const heads[LAUNCH_KINDS] = {"the weights of kernel", "kernel",
                                                    "the gradients of kernel"};
    int64_t blocks = extent_value(launch->blocks, values);
    text_printf(text, "\n%s %d: %" PRId64 " block%s %s\n", heads[launch->kind], launch->kernel,
                blocks, blocks == 1 ? "" : "s", describe_block(text->arena, plan, launch));
    return launch->kind == LAUNCH_REGIONS ? plan->partition->kernels.items[launch->kernel]
                                          : (KernelSpan){0};
}

static void print_blocks(Text *text, const RegionLayout *region, const int64_t *values) {
    int64_t first = extent_value(region->first_block, values);
    text_printf(text, "blocks %" PRId64 " to %" PRId64 "\n", first,
                first + extent_value(region->blocks, values) - 1);
}

static void print_placed(Text *text, const char *name, Placed placed) {
    static const char *const memories[] = {"shared memory", "the spill", "register set",
                                           "each kept strip"};
    if (placed.memory != NOWHERE)
        text_printf(text, "    %s: %s at %" PRId64 ", stride %d\n", name, memories[placed.memory],
                    placed.offset, placed.stride);
}

static void print_tile_layout(Text *text, const Plan *plan, const TileLayout *tile) {
    const Buffer *buffers = plan->partition->buffers.items;
    for (int i = 0; i < tile->program->buffers.count; i++)
        print_placed(text, tile->program->buffers.items[i].name, tile->buffers[i]);
    for (int i = 0; tile->halves && i < tile->program->buffers.count; i++)
        print_placed(
            text, arena_printf(text->arena, "halves of %s", tile->program->buffers.items[i].name),
            tile->halves->buffers[i]);
    FOR_EACH (resident, tile->residents)
        print_placed(text, arena_printf(text->arena, "copy of %s", buffers[resident->buffer].name),
                     (Placed){IN_SHARED, resident->stride, resident->offset});
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        const TaskLayout *own = &tile->tasks[i];
        if (own->rows)
            text_printf(text, "    task %d, phase %d: warp tiles of %d by %d, from warp %d\n", i,
                        task->phase, own->rows, own->columns, own->first_warp);
        if (own->totals.stride)
            print_placed(text, arena_printf(text->arena, "totals of task %d", i), own->totals);
    }
}

void print_layout(Text *text, const Plan *plan, const int64_t *values) {
    const Layout *layout = plan->layout;
    text_printf(text, "workspace: %" PRId64 " bytes\n",
                extent_value(layout->workspace_bytes, values));
    for (int i = 0; i < plan->partition->buffers.count; i++) {
        const Buffer *buffer = &plan->partition->buffers.items[i];
        int64_t partials = extent_value(layout->buffers[i].partials, values);
        if (buffer->variable == IN_WORKSPACE &&
            (!buffer->reduce || layout->buffers[i].partial_stride.bound))
            text_printf(text, "  %s: %" PRId64 " x %s elements at byte %" PRId64 "\n", buffer->name,
                        partials, extent_text(text->arena, plan->source->g, buffer->count),
                        extent_value(layout->buffers[i].offset_bytes, values));
    }
    FOR_EACH (launch, layout->launches) {
        KernelSpan span = print_launch(text, plan, launch, values);
        for (int i = span.first; i < span.end; i++) {
            RegionKind kind = region_at(plan, i)->kind;
            text_printf(text, "  %s %d: ", region_kind_names[kind], i);
            print_blocks(text, &layout->regions[i], values);
            if (kind == REGION_TILE)
                print_tile_layout(text, plan, layout->regions[i].tile);
            if (kind == REGION_MATMUL) {
                print_placed(text, "left", layout->regions[i].matmul->left);
                print_placed(text, "right", layout->regions[i].matmul->right);
            }
        }
    }
}

void print_plan(Text *text, const Plan *plan, const int64_t *values) {
    const Source *source = plan->source;
    const Partition *partition = plan->partition;
    text_printf(text, "%d kernel%s for ", plan->layout->launches.count,
                plan->layout->launches.count == 1 ? "" : "s");
    if (is_gpu(&source->target))
        text_printf(text, "sm_%d with %d multiprocessors", source->target.sm,
                    source->target.processors);
    else
        text_printf(text, "the CPU");
    text_printf(text, ", in %s, with a workspace of %" PRId64 " bytes\n",
                dtype_name(source->mode.dtype),
                extent_value(plan->layout->workspace_bytes, values));
    FOR_EACH (pattern, source->function->patterns)
        text_printf(text, "pattern: %s, %d time%s\n", pattern->name, pattern->matches,
                    pattern->matches == 1 ? "" : "s");
    FOR_EACH (note, partition->rows.notes)
        text_printf(text, "no tile region for %s\n", *note);
    FOR_EACH (launch, plan->layout->launches) {
        KernelSpan span = print_launch(text, plan, launch, values);
        for (int i = span.first; i < span.end; i++) {
            print_region_summary(text, plan, i, "  ");
            text_printf(text, "    ");
            print_blocks(text, &plan->layout->regions[i], values);
            print_region_endings(text, partition, region_at(plan, i));
        }
    }
}
