#include "fuse/partition/print.h"

static void print_extents(Text *text, const Graph *g, const Extent *extents, int count) {
    text_printf(text, "[");
    for (int i = 0; i < count; i++)
        text_printf(text, "%s%s", i ? ", " : "", extent_text(text->arena, g, extents[i]));
    text_printf(text, "]");
}

void print_region_shape(Text *text, const Partition *partition, const Region *region) {
    const Graph *g = partition->source->g;
    text_printf(text, "%s region: ", region_kind_names[region->kind]);
    if (region->kind == REGION_TILE) {
        text_printf(text, "%s rows", extent_text(text->arena, g, region->tile->rows));
        if (region->tile->groups > 1)
            text_printf(text, " in each of %d groups", region->tile->groups);
        return;
    }
    const Domain *domain = &region->nest->domain;
    int kept = region->kind == REGION_MAP      ? domain->rank
               : region->kind == REGION_REDUCE ? region->nest->kept_axes
                                               : domain->rank - 1;
    print_extents(text, g, domain->extents, kept);
    if (region->kind != REGION_MAP) {
        text_printf(text, " over ");
        print_extents(text, g, domain->extents + kept, domain->rank - kept);
    }
}

void print_region_operations(Text *text, const Partition *partition, const Region *region) {
    int counts[OP_COUNT] = {0};
    FOR_EACH (ref, region->nodes)
        counts[op_of(partition->source->g, *ref)]++;
    const char *separator = "";
    for (int op = OP_COUNT - 1; op > 0; op--) {
        if (counts[op]) {
            text_printf(text, "%s%d %s", separator, counts[op], op_info[op].name);
            separator = ", ";
        }
    }
    text_printf(text, "%s", region->nodes.count ? "" : "a copy");
}

void print_region_endings(Text *text, const Partition *partition, const Region *region) {
    FOR_EACH (buffer, region->writes)
        text_printf(text, "    ends at %s: %s\n", partition->buffers.items[*buffer].name,
                    partition->buffers.items[*buffer].reason);
}

void print_body(Text *text, const Partition *partition, const Body *body,
                const char *(*name_of)(const void *context, const Access *access),
                const void *context) {
    static const char *const verbs[] = {"const",
                                        "index",
                                        "load",
                                        "gather",
                                        "reduce_partials",
                                        "reduce_columns",
                                        "reduce_directions",
                                        "matmul",
                                        NULL,
                                        "scatter",
                                        "store",
                                        "accumulate",
                                        "accumulate_rows"};
    const Graph *g = partition->source->g;
    FOR_EACH (step, *body) {
        text_printf(text, "      %%%d = %s", (int)(step - body->items),
                    step->kind == STEP_OP ? op_info[step->op].name : verbs[step->kind]);
        for (int i = 0; i < step_arity(step); i++)
            text_printf(text, " %%%d", step->operands[i]);
        if (step->kind == STEP_CONST || step->kind == STEP_MATMUL)
            text_printf(text, " %s",
                        number_text(step->number + (double)step->count.bound, JF_F64).chars);
        if (step_has_access(step)) {
            int rank = MAX_AXES;
            while (rank && extent_is(step->access.strides[rank - 1], 0))
                rank--;
            text_printf(text, " %s at %s by ",
                        step->access.space ? name_of(context, &step->access) : "counting",
                        extent_text(text->arena, g, step->access.offset));
            print_extents(text, g, step->access.strides, rank);
        }
        text_printf(text, "%s%s\n", step->node ? "  # " : "",
                    step->node ? partition->names[step->node] : "");
    }
}

static const char *buffer_name(const void *partition, const Access *access) {
    return ((const Partition *)partition)->buffers.items[access->buffer].name;
}

static void print_region(Text *text, const Partition *partition, const Region *region) {
    text_printf(text, "  %d: ", (int)(region - partition->regions.items));
    print_region_shape(text, partition, region);
    text_printf(text, "\n    fuses ");
    print_region_operations(text, partition, region);
    text_printf(text, "\n    reads");
    FOR_EACH (buffer, region->reads)
        text_printf(text, " %s", partition->buffers.items[*buffer].name);
    text_printf(text, "%s\n", region->reads.count ? "" : " nothing");
    print_region_endings(text, partition, region);
    if (region->kind == REGION_TILE)
        return;
    const Body *bodies[] = {&region->nest->left, &region->nest->right, &region->nest->body};
    for (int i = 0; i < COUNT_OF(bodies); i++) {
        if (bodies[i]->count)
            text_printf(text, "    %s:\n", (const char *[]){"left", "right", "body"}[i]);
        print_body(text, partition, bodies[i], buffer_name, partition);
    }
}

void print_partition(Text *text, const Partition *partition) {
    FOR_EACH (note, partition->rows.notes)
        text_printf(text, "no tile region for %s\n", *note);
    FOR_EACH (kernel, partition->kernels) {
        text_printf(text, "kernel %d, at level %d\n", (int)(kernel - partition->kernels.items),
                    partition->regions.items[kernel->first].level);
        for (int i = kernel->first; i < kernel->end; i++)
            print_region(text, partition, &partition->regions.items[i]);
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
void print_dot(Text *text, const Partition *partition) {
    const Graph *g = partition->source->g;
    bool *printed = ARENA_NEW(text->arena, bool, g->nodes.count);
    text_printf(text, "digraph jetfuse {\n  node [shape=box];\n");
    FOR_EACH (kernel, partition->kernels) {
        for (int i = kernel->first; i < kernel->end; i++) {
            const Region *region = &partition->regions.items[i];
            text_printf(text, "  subgraph cluster_%d {\n    label=\"kernel %d: %s\";\n", i,
                        (int)(kernel - partition->kernels.items), region_kind_names[region->kind]);
            FOR_EACH (ref, region->nodes)
                print_dot_node(text, g, *ref, printed);
            text_printf(text, "  }\n");
        }
    }
    FOR_EACH (ref, partition->source->function->nodes) {
        print_dot_node(text, g, *ref, printed);
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++)
            if (op_of(g, operand_of(g, *ref, i)) != OP_CONST)
                text_printf(text, "    n%d -> n%d;\n", operand_of(g, *ref, i), *ref);
    }
    text_printf(text, "}\n");
}
