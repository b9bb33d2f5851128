/* Plans as text: for `--stage plan`, for Graphviz, and for the head of each kernel. */
#include "fuse/patterns.h"
#include "fuse/plan.h"

#include "support/convert.h"

#include <inttypes.h>

static const Graph *graph_of(const Plan *plan) { return plan->request->function->graph; }

static void print_operations(Text *text, const Plan *plan, const Region *region) {
    int counts[OP_COUNT] = {0};
    FOR_EACH (ref, region->nodes)
        counts[op_of(graph_of(plan), *ref)]++;
    const char *separator = "";
    for (int op = OP_COUNT - 1; op > 0; op--) {
        if (counts[op]) {
            text_printf(text, "%s%d %s", separator, counts[op], op_info[op].name);
            separator = ", ";
        }
    }
    text_printf(text, "%s\n", region->nodes.count ? "" : "a copy");
}

static void print_domain(Text *text, const Domain *domain, int first, int end) {
    text_printf(text, "[");
    for (int axis = first; axis < end; axis++) {
        text_printf(text, "%s", axis > first ? ", " : "");
        if (domain->extents[axis].varies)
            text_printf(text, "n");
        else
            text_printf(text, "%" PRId64, domain->extents[axis].value);
    }
    text_printf(text, "]");
}

static void print_tile(Text *text, const Plan *plan, const Tile *tile, const char *prefix) {
    int64_t bytes = (int64_t)jf_dtype_size(plan->request->mode.dtype);
    text_printf(text, "tiles of %d rows in %d stage%s\n", tile->tile_rows, tile->stages,
                tile->stages == 1 ? "" : "s");
    if (tile->team > 1)
        text_printf(
            text,
            "%s  teams of %d blocks compute the same rows, and share their weight gradients\n",
            prefix, tile->team);
    if (!tile->slots.count)
        return;
    if (!is_gpu(&plan->request->target)) {
        text_printf(text,
                    "%s  keeps %d slots and its totals in %" PRId64 " KiB of scratch memory\n",
                    prefix, tile->slots.count, ceil_div(tile->chip_elements * bytes, 1024));
        return;
    }
    if (tile->by_warps) {
        int held = 0;
        FOR_EACH (slot, tile->slots)
            held += slot->held;
        text_printf(
            text,
            "%s  keeps %d slots in each warp's registers; %d more and the weights take %" PRId64
            " KiB on chip\n",
            prefix, held, tile->slots.count - held, ceil_div(tile->chip_elements * bytes, 1024));
        return;
    }
    text_printf(text, "%s  keeps %d slots and %d arrays in %" PRId64 " KiB on chip", prefix,
                tile->slots.count, tile->residents.count,
                ceil_div(tile->chip_elements * bytes, 1024));
    if (tile->spill_elements)
        text_printf(text, " and %" PRId64 " KiB off it",
                    ceil_div(tile->spill_elements * bytes, 1024));
    text_printf(text, "%s\n",
                tile->restaged ? "; recomputes activations for weight gradients" : "");
}

/* Nothing here may depend on the number of rows, since it is part of the kernel's source. */
void print_region(Text *text, const Plan *plan, const Region *region, const char *prefix) {
    static const char *const maths[] = {
        "multiply-adds", "split TF32 on tensor cores, as accurate as f32", "TF32 on tensor cores",
        "f16 on tensor cores", "f64 on tensor cores"};
    const Domain *domain = &region->domain;
    text_printf(text, "%s%s region: ", prefix, region_kind_name(region->kind));
    if (region->kind == REGION_TILE) {
        print_tile(text, plan, &region->tile, prefix);
    } else {
        int kept = region->kind == REGION_MAP      ? domain->rank
                   : region->kind == REGION_REDUCE ? region->kept_axes
                                                   : domain->rank - 1;
        print_domain(text, domain, 0, kept);
        if (region->kind != REGION_MAP) {
            text_printf(text, " over ");
            print_domain(text, domain, kept, domain->rank);
        }
        text_printf(text, "\n");
    }
    text_printf(text, "%s  fuses ", prefix);
    print_operations(text, plan, region);
    for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
        bool of_tiles = pattern > PATTERN_SHALLOW_PRODUCT;
        if (region->patterns >> pattern & 1 && (!of_tiles || region->kind == REGION_TILE))
            text_printf(text, "%s  pattern: %s\n", prefix, pattern_description(pattern));
    }
    bool multiplies = region->kind == REGION_PRODUCT;
    FOR_EACH (task, region->tile.tasks)
        multiplies |= task->products.count || task->pairs.count;
    if (multiplies && is_gpu(&plan->request->target))
        text_printf(text, "%s  products: %s\n", prefix, maths[region->math]);
}

static void describe_loop(Text *text, const Plan *plan, const Tile *tile, const Task *task) {
    for (int i = 0; i < task->products.count; i += task_stack_size(task, i)) {
        const Access *weights = &task->products.items[i].weights;
        int buffer = weights->place == PLACE_RESIDENT ? tile->residents.items[weights->index].buffer
                                                      : weights->index;
        const char *name = plan->buffers.items[buffer].name;
        bool transposed = extent_is(weights->strides[0], 1) && task->width > 1;
        text_printf(text, "%d x @ %s%s, ", task_stack_size(task, i), name ? name : "weights",
                    transposed ? ".T" : "");
    }
    bool seen[OP_COUNT] = {0};
    FOR_EACH (step, task->body) {
        if (step->kind == STEP_OP && op_info[step->op].cost > op_info[OP_DIV].cost &&
            !seen[step->op])
            text_printf(text, "%s, ", op_info[step->op].name);
        seen[step->op] = true;
    }
    if (task->width == 1)
        text_printf(text, "row by row");
    else
        text_printf(text, "%d wide", task->width);
}

const char *describe_stage(Arena *arena, const Plan *plan, const Tile *tile, int stage) {
    Text text = {.arena = arena};
    text_printf(&text, "Stage %d", stage);
    const char *separator = ": ";
    FOR_EACH (task, tile->tasks) {
        if (task->stage != stage)
            continue;
        text_printf(&text, "%s", separator);
        separator = "; ";
        if (task->kind == TASK_LOOP)
            describe_loop(&text, plan, tile, task);
        else
            text_printf(&text, "%s into %s", task->kind == TASK_OUTER ? "outer products" : "rows",
                        plan->buffers.items[task->buffer].name);
    }
    return text_chars(&text);
}

void print_launch_line(Text *text, const Plan *plan, const Launch *launch) {
    if (is_gpu(&plan->request->target))
        text_printf(text, "of %d threads, with %d bytes of shared memory\n", launch->threads,
                    launch->shared_bytes);
    else
        text_printf(text, "with %d bytes of scratch memory\n", launch->shared_bytes);
}

static const char *buffer_label(Arena *arena, const Plan *plan, int index) {
    const char *name = plan->buffers.items[index].name;
    return name ? name : arena_printf(arena, "temporary %d", index);
}

static void print_endings(Text *text, const Plan *plan, const Region *region) {
    Touches touches = region_touches(text->arena, region);
    int previous = -1;
    FOR_EACH (touch, touches) {
        if (touch->writes && touch->buffer != previous)
            text_printf(text, "    ends at %s: %s\n",
                        buffer_label(text->arena, plan, touch->buffer),
                        plan->buffers.items[touch->buffer].reason);
        previous = touch->writes ? touch->buffer : previous;
    }
}

void print_plan(Text *text, const Plan *plan) {
    const Request *request = plan->request;
    text_printf(text, "%d kernel%s for ", plan->launches.count,
                plan->launches.count == 1 ? "" : "s");
    if (is_gpu(&request->target))
        text_printf(text, "sm_%d with %d multiprocessors", request->target.sm,
                    request->target.processors);
    else
        text_printf(text, "the CPU");
    text_printf(text, ", in %s, with a workspace of %" PRId64 " bytes\n",
                dtype_name(request->mode.dtype), plan->workspace_bytes);
    FOR_EACH (note, plan->notes)
        text_printf(text, "no tile region for %s\n", *note);
    FOR_EACH (launch, plan->launches) {
        text_printf(text, "\nkernel %d: %" PRId64 " block%s ", (int)(launch - plan->launches.items),
                    launch->blocks, launch->blocks == 1 ? "" : "s");
        print_launch_line(text, plan, launch);
        FOR_EACH (region, launch->regions) {
            print_region(text, plan, *region, "  ");
            text_printf(text, "    blocks %" PRId64 " to %" PRId64 "\n", (*region)->first_block,
                        (*region)->first_block + (*region)->blocks - 1);
            print_endings(text, plan, *region);
        }
    }
}

static void print_dot_node(Text *text, const Graph *g, Ref ref, bool *printed) {
    if (printed[ref] || op_of(g, ref) == OP_CONST)
        return;
    printed[ref] = true;
    text_printf(text, "    n%d [label=\"%s %s\\n", ref, node_label(text->arena, g, ref),
                shape_text(g, shape_of(g, ref), NULL).chars);
    print_operation(text, g, ref);
    text_printf(text, "\"];\n");
}

/* A node that several regions compute is drawn in the first. */
void print_dot(Text *text, const Plan *plan) {
    const Graph *g = graph_of(plan);
    bool *printed = ARENA_NEW(text->arena, bool, g->nodes.count);
    text_printf(text, "digraph jetfuse {\n  node [shape=box];\n");
    int cluster = 0;
    FOR_EACH (launch, plan->launches) {
        FOR_EACH (region, launch->regions) {
            text_printf(text, "  subgraph cluster_%d {\n    label=\"kernel %d: %s\";\n", cluster++,
                        (int)(launch - plan->launches.items), region_kind_name((*region)->kind));
            FOR_EACH (ref, (*region)->nodes)
                print_dot_node(text, g, *ref, printed);
            text_printf(text, "  }\n");
        }
    }
    FOR_EACH (ref, plan->request->function->nodes) {
        print_dot_node(text, g, *ref, printed);
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
            if (op_of(g, operand_of(g, *ref, i)) != OP_CONST)
                text_printf(text, "    n%d -> n%d;\n", operand_of(g, *ref, i), *ref);
    }
    text_printf(text, "}\n");
}
