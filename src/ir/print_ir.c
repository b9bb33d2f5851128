/* A function as a list of operations. */
#include "ir/function.h"

#include "ir/build.h"

#include <inttypes.h>

const char *node_label(Arena *arena, const Graph *g, Ref ref) {
    if (op_of(g, ref) == OP_CONST)
        return arena_printf(arena, "%s", number_text(node_at(g, ref).number, JF_F64).chars);
    return g->notes.items[ref].name ? g->notes.items[ref].name : arena_printf(arena, "%%%d", ref);
}

static void print_slice(Text *text, Slice slice) {
    if (slice.end != SLICE_BOUNDED) {
        text_printf(text, "%s", slice.end == SLICE_HEAD ? "head" : "tail");
        return;
    }
    if (slice.start != JF_OPEN)
        text_printf(text, "%" PRId64, slice.start);
    text_printf(text, ":");
    if (slice.stop != JF_OPEN)
        text_printf(text, "%" PRId64, slice.stop);
    if (slice.step != 1)
        text_printf(text, ":%" PRId64, slice.step);
}

void print_operation(Text *text, const Graph *g, Ref ref) {
    static const char *const kinds[] = {"input", "param", "draw", "state", "output"};
    Node node = node_at(g, ref);
    text_printf(text, "%s",
                variable_of(g, ref) ? kinds[variable_of(g, ref)->kind] : op_info[node.op].name);
    for (int i = 0; i < op_info[node.op].arity; i++)
        text_printf(text, "%s %s", i ? "," : "", node_label(text->arena, g, node.operands[i]));

    if (node.op == OP_SIZE)
        text_printf(text, " %s", shape_text(g, (Shape){1, {(Dim)node.index}}, NULL).chars);
    if (node.op == OP_SLICE || node.op == OP_PAD || node.op == OP_CONCAT)
        text_printf(text, ", axis %d%s", node.axis, node.op == OP_CONCAT ? "" : ", ");
    if (node.op == OP_SLICE || node.op == OP_PAD)
        print_slice(text, g->slices.items[node.index]);
    if (node.op == OP_TRANSPOSE || op_is_reduction(node.op)) {
        text_printf(text, ", axes");
        for (int axis = 0; axis < shape_of(g, node.operands[0]).rank; axis++)
            if (node.op == OP_TRANSPOSE || node.index >> axis & 1)
                text_printf(text, " %d",
                            node.op == OP_TRANSPOSE ? transposed_axis(node, axis) : axis);
    }
}

void print_function(Text *text, const Function *function) {
    const Graph *g = function->graph;
    FOR_EACH (pattern, function->patterns)
        text_printf(text, "# pattern: %s (%d)\n", pattern->name, pattern->matches);
    FOR_EACH (ref, function->nodes) {
        if (op_of(g, *ref) == OP_CONST)
            continue;
        text_printf(text, "%-12s %-12s = ", node_label(text->arena, g, *ref),
                    shape_text(g, shape_of(g, *ref), NULL).chars);
        print_operation(text, g, *ref);
        text_printf(text, "\n");
    }
    FOR_EACH (assignment, function->assignments) {
        const Variable *variable = &g->variables.items[assignment->variable];
        bool output = variable->kind == VARIABLE_OUTPUT;
        text_printf(text, "%s %s <- %s\n", output ? "output" : "update", variable->name + output,
                    node_label(text->arena, g, assignment->value));
    }
}
