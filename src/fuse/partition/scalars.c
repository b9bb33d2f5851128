#include "fuse/partition/scalars.h"

enum {
    CHEAP_IN_SCALARS = 4 * CHEAP
}; /* storing it would take a launch as well as a trip to memory */

int scalar_operand_level(Placer *p, Ref operand, Ref user) {
    bool inlines = p->placements[operand].origin == FROM_OPERANDS &&
                   !p->inlinings[operand].has_partials &&
                   p->inlinings[operand].cost <= CHEAP_IN_SCALARS && !p->source->mode.unfused;
    return inlines ? p->placements[operand].level
                   : shared_level(p, operand, false, "its user takes one element at a time", user);
}

void leave_scalar_map(Placer *p, Ref ref) {
    Op op = op_of(p->g, ref);
    p->placements[ref] =
        (Placement){FROM_MEMORY, p->placements[ref].level + 1, .stored = NO_BUFFER, .splits = 1};
    p->placements[ref].home =
        result_buffer(p, ref,
                      op_is_scatter(op)     ? "its rows are added to at random"
                      : op == OP_RECURRENCE ? "each element waits for the one before"
                                            : "it is made from integers");
    p->inlinings[ref] = (Inlining){.cost = 1};
}

void place_scatter_or_recurrence(Placer *p, Ref ref) {
    Node node = node_at(p->g, ref);
    int level = op_is_scatter(node.op); /* after the zeros */
    for (int i = 0; i < op_info[node.op].arity; i++)
        level = max_int(level, i < 2 ? scalar_operand_level(p, node.operands[i], ref)
                                     : dense_level(p, node.operands[i], PICKED_AT_RANDOM, ref));
    p->placements[ref].level = level;
    inherit_costs(p, ref);
    leave_scalar_map(p, ref);
}
