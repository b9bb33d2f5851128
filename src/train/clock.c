/* The step count on the device, and the draws that follow it. A draw's epoch is the step count at
 * which it was renewed, so it is the same however training was divided into calls and stages. */
#include "train/problem.h"

#include <inttypes.h>
#include <stdio.h>

static StateName periodic_name(const char *what, int64_t every) {
    StateName name;
    snprintf(name.chars, sizeof name.chars, "@%s%" PRId64, what, every);
    return name;
}

StateName phase_name(int64_t every) { return periodic_name("phase", every); }
StateName epoch_name(int64_t every) { return periodic_name("epoch", every); }

static Ref phase(Graph *g, int64_t every) { return scalar_state(g, phase_name(every).chars); }

Ref is_due(Graph *g, int64_t every) {
    return every == 1 ? constant(g, 1) : binary(g, OP_EQUAL, phase(g, every), constant(g, 0));
}

/* 1 if a count that runs below `period` is at its last value. */
static Ref wraps(Graph *g, Ref count, int64_t period) {
    return binary(g, OP_EQUAL, count, constant(g, (double)period - 1));
}

static Ref successor(Graph *g, Ref count, int64_t period) {
    Ref next = add(g, count, constant(g, 1));
    return mul(g, next, one_minus(g, wraps(g, count, period)));
}

/* `value` as it will be once `assignments` have been made. */
static Ref after(Graph *g, Assignments assignments, Ref value) {
    RefList order = graph_ancestors(g, &value, 1, false);
    Ref *replaced = ARENA_NEW(&g->scratch, Ref, order.count);
    FOR_EACH (assignment, assignments) {
        int at = ref_position(order, g->variables.items[assignment->variable].node);
        if (at >= 0)
            replaced[at] = assignment->value;
    }
    for (int at = 0; at < order.count; at++) {
        Node node = node_at(g, order.items[at]);
        Ref operands[3] = {NO_REF};
        for (int i = 0; i < (node.op == OP_DERIVATIVE ? 1 : op_info[node.op].arity); i++)
            operands[i] = replaced[ref_position(order, node.operands[i])];
        if (replaced[at] == NO_REF)
            replaced[at] =
                node.op == OP_DERIVATIVE ? operands[0] : rebuild(g, order.items[at], operands);
    }
    return replaced[order.count - 1];
}

/* With e = |error| / mean |error|, a row stays with the chance e / (1 + e). It then lasts for 1 + e
 * renewals on average, and the density settles in that proportion. */
static Ref is_hard_row(Graph *g, Variable draw, Counter epoch) {
    Shape shape = shape_of(g, draw.node), rows = {shape.rank, {shape.dims[0]}};
    Ref error = reshape(g, unary(g, OP_ABS, draw.error), rows);
    Ref chance = random_uniform(g, arena_printf(&g->scratch, "%s/keep", draw.name), epoch, rows);
    Ref bar = mul(g, chance, add(g, error, reduce_all(g, OP_MEAN, error)));
    return binary(g, OP_LESS, bar, error);
}

/* ---- Numbers that stay while the bounds change ---- */

/* The draw's numbers at the same places between its bounds, or as many deviations from its mean,
 * once the draws that these are made from have been `renewed`. */
static Ref follow_draws(Graph *g, Variable draw, Assignments renewed) {
    Ref first = operand_of(g, draw.initial, 0), second = operand_of(g, draw.initial, 1);
    Ref new_first = after(g, renewed, first), new_second = after(g, renewed, second);
    if (new_first == after(g, (Assignments){0}, first) &&
        new_second == after(g, (Assignments){0}, second))
        return draw.node;
    Ref stretch = has_bounds(g, draw.initial)
                      ? divide(g, sub(g, new_second, new_first), sub(g, second, first))
                      : divide(g, new_second, second);
    Ref moved = add(g, new_first, mul(g, stretch, sub(g, draw.node, first)));
    Ref same =
        mul(g, binary(g, OP_EQUAL, first, new_first), binary(g, OP_EQUAL, second, new_second));
    return choose(g, same, draw.node, moved);
}

static bool reads_variables(Graph *g, Ref value) {
    RefList sources = graph_ancestors(g, &value, 1, false);
    FOR_EACH (source, sources)
        if (variable_of(g, *source))
            return true;
    return false;
}

/* `old` where the distribution could still give it after the `next` assignments, else `fresh`. */
static Ref keep_possible(Graph *g, Variable draw, Assignments next, Ref old, Ref fresh) {
    if (!reads_variables(g, draw.initial))
        return old;
    if (!has_bounds(g, draw.initial))
        return choose(g, is_finite(g, old), old, fresh);
    Bounds bounds = bounds_of(g, draw.initial);
    Ref inside = mul(g, binary(g, OP_LESS, after(g, next, bounds.low), old),
                     binary(g, OP_LESS, old, after(g, next, bounds.high)));
    return choose(g, inside, old, fresh);
}

/* ---- The tick ---- */

/* What a draw holds after the tick. `next` has the clock's changes, and then those of `renewed`. */
static Ref next_numbers(Graph *g, Variable draw, Counter epoch, Assignments next,
                        Assignments renewed) {
    bool is_sampled = op_of(g, draw.initial) == OP_DISTRIBUTION;
    Ref standing = is_sampled ? follow_draws(g, draw, renewed) : draw.node;
    if (draw.every == 0 && standing == draw.node)
        return draw.node;
    /* Its bounds may follow the step count or other draws, and must see their new values. */
    Ref fresh = after(g, next, variable_draw(g, variable_index(g, draw.node), step_counter(g)));
    Ref kept = is_sampled ? keep_possible(g, draw, next, standing, fresh) : standing;
    if (standing != draw.node) /* what has not moved stays, even if the step moves its bounds */
        standing = choose(g, binary(g, OP_EQUAL, standing, draw.node), draw.node, kept);
    if (draw.every == 0)
        return standing;
    if (draw.error != NO_REF)
        fresh = choose(g, is_hard_row(g, draw, epoch), kept, fresh);
    return draw.every == 1 ? fresh
                           : choose(g, wraps(g, phase(g, draw.every), draw.every), fresh, standing);
}

static void assign_phase(Graph *g, Assignments *next, int64_t every) {
    if (every <= 1)
        return;
    Ref count = phase(g, every);
    FOR_EACH (earlier, *next)
        if (earlier->variable == variable_index(g, count))
            return;
    assign(g, next, count, successor(g, count, every));
}

void assign_tick(Graph *g, Assignments *assignments, const Problem *problem, Ref counts) {
    Counter step = step_counter(g), epoch;
    epoch.low = successor(g, step.low, 1 << LIMB_BITS);
    epoch.high = add(g, step.high, wraps(g, step.low, 1 << LIMB_BITS));
    Assignments next = {0}, renewed = {0};
    assign(g, &next, step.low, epoch.low);
    assign(g, &next, step.high, epoch.high);
    FOR_EACH (weight, problem->balanced)
        assign_phase(g, &next, variable_of(g, *weight)->every);
    FOR_EACH (node, problem->draws) {
        Variable draw = *variable_of(g, *node);
        assign_phase(g, &next, draw.every);
        Ref numbers = next_numbers(g, draw, epoch, next, renewed);
        if (numbers == *node)
            continue;
        assign(g, &next, *node, numbers);
        assign(g, &renewed, *node, numbers);
    }
    FOR_EACH (change, next)
        assign_if(g, assignments, counts, g->variables.items[change->variable].node, change->value);
}

const Function *redraw_function(Graph *g, const Problem *problem) {
    Assignments assignments = {0};
    FOR_EACH (node, problem->draws) {
        Counter epoch = counter_state(g, epoch_name(variable_of(g, *node)->every).chars);
        Ref fresh = variable_draw(g, variable_index(g, *node), epoch);
        assign(g, &assignments, *node, after(g, assignments, fresh));
    }
    return function_of(g, assignments);
}

const Function *off_bounds_function(Graph *g, const Problem *problem) {
    Assignments assignments = {0};
    FOR_EACH (node, problem->draws) {
        Ref initial = variable_of(g, *node)->initial;
        if (!has_bounds(g, initial))
            continue;
        Bounds bounds = bounds_of(g, initial);
        bounds = (Bounds){after(g, assignments, bounds.low), after(g, assignments, bounds.high)};
        assign(g, &assignments, *node, off_bounds(g, *node, bounds));
    }
    return function_of(g, assignments);
}
