/* Names every value for dumps. One that the user did not name is called after the nearest that the
 * user did, and after what was done to that: the square of h is "h_mul". */
#include "fuse/partition/steps.h"

const char *const *name_nodes(Arena *arena, const Source *source) {
    const Graph *g = source->g;
    const char **names = ARENA_NEW(arena, const char *, g->nodes.count);
    Ref *stems = ARENA_NEW(arena, Ref, g->nodes.count);
    FOR_EACH (assignment, source->function->assignments) {
        const Variable *variable = &g->variables.items[assignment->variable];
        names[assignment->value] =
            variable->kind == VARIABLE_OUTPUT
                ? variable->name + 1
                : arena_printf(arena, "new_%s", variable->name + (variable->name[0] == '@'));
    }
    FOR_EACH (ref, source->function->nodes) {
        Node node = node_at(g, *ref);
        const Variable *variable = variable_of(g, *ref);
        const char *own = variable ? variable->name : g->notes.items[*ref].name;
        names[*ref] = own ? own : names[*ref];
        stems[*ref] = names[*ref] ? *ref : NO_REF;
        for (int i = 0; !names[*ref] && i < op_info[node.op].arity; i++) {
            Ref stem = stems[node.operands[i]];
            /* What has the value's shape says more about it than a factor or a bias does. */
            if (stem && (!stems[*ref] || (node_at(g, stem).shape == node.shape &&
                                          node_at(g, stems[*ref]).shape != node.shape)))
                stems[*ref] = stem;
        }
        if (!names[*ref] && !stems[*ref])
            names[*ref] = op_info[node.op].name;
        else if (!names[*ref])
            names[*ref] = op_is_view(node.op) ? names[node.operands[0]]
                                              : arena_printf(arena, "%s_%s", names[stems[*ref]],
                                                             op_info[node.op].name);
    }
    return names;
}
