/* A value in another time window is the same formula on other params. */
#include "model/windows.h"

#include "api/builder.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Declares it unless it is there, as in a graph that was printed and read again. */
static Ref frozen_param(Graph *g, const char *what, const char *name, Shape shape) {
    graph_check_name(g, what, name);
    Ref found = graph_find(g, name);
    if (found == NO_REF) {
        found = graph_variable(g, name, VARIABLE_PARAM, shape, constant(g, 0));
        variable_of(g, found)->frozen = true;
        graph_name(g, name, found);
    }
    const Variable *variable = variable_of(g, found);
    if (!variable || !variable->frozen || !shapes_equal(shape_of(g, found), shape))
        graph_fail(g, JF_ERROR_GRAPH, "%s: it needs the name %s, which is already taken", what,
                   name);
    return found;
}

void jf_windows(jf_graph *g, int64_t count, jf_value start, jf_value end) {
    ENTER_BUILDER(g, );
    Windows windows = {count};
    windows.start = builder_scalar(g, "windows", start);
    windows.end = builder_scalar(g, "windows", end);
    double first, last;
    if (count < 1 || count > JF_MAX_WINDOWS)
        graph_fail(g, count < 1 ? JF_ERROR_ARGUMENT : JF_ERROR_LIMIT,
                   "windows: the count is %" PRId64 ", not from 1 to %d", count, JF_MAX_WINDOWS);
    if (is_filled(g, windows.start, &first) && is_filled(g, windows.end, &last) && !(first < last))
        graph_fail(g, JF_ERROR_ARGUMENT, "windows: the end must come after the start");
    if (g->windows.count)
        graph_fail(g, JF_ERROR_GRAPH, "windows: the graph has its windows already");
    if (graph_find(g, WINDOW_NAME) != NO_REF)
        graph_fail(g, JF_ERROR_GRAPH, "windows: it needs the name %s, which is already taken",
                   WINDOW_NAME);
    windows.number = frozen_param(g, "windows", WINDOW_NAME, (Shape){0});
    g->windows = windows;
    builder_leave(g, NO_REF);
}

static Ref present_window(Graph *g, const char *what) {
    if (!g->windows.count)
        graph_fail(g, JF_ERROR_GRAPH, "%s: the graph has no windows; declare them first", what);
    return g->windows.number;
}

/* The time at which the window of that number starts. */
static Ref edge(Graph *g, Ref number) {
    Windows windows = g->windows;
    Ref share = divide(g, number, constant(g, (double)windows.count));
    return add(g, windows.start, mul(g, sub(g, windows.end, windows.start), share));
}

static Ref after(Graph *g, Ref number) { return add(g, number, constant(g, 1)); }

jf_value jf_window(jf_graph *g) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, present_window(g, "window"));
}

jf_value jf_window_start(jf_graph *g) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, edge(g, present_window(g, "window_start")));
}

jf_value jf_window_end(jf_graph *g) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, edge(g, after(g, present_window(g, "window_end"))));
}

/* ---- Values in other windows ---- */

enum { PREVIOUS = -1 }; /* in place of a window's number */

static bool is_copy(Graph *g, const char *name, const char *suffix) {
    size_t length = strlen(name), tail = strlen(suffix);
    return length > tail && strcmp(name + length - tail, suffix) == 0 &&
           variable_of(
               g, graph_find(g, arena_printf(&g->scratch, "%.*s", (int)(length - tail), name)));
}

static Ref param_in_window(Graph *g, const char *what, Ref param, int64_t window) {
    Variable variable = *variable_of(g, param);
    Ref present = g->windows.number, number = constant(g, (double)window);
    if (param == present)
        return window == PREVIOUS ? sub(g, present, constant(g, 1)) : number;
    if (variable.frozen &&
        (is_copy(g, variable.name, PREVIOUS_SUFFIX) || is_copy(g, variable.name, WINDOWS_SUFFIX)))
        graph_fail(g, JF_ERROR_GRAPH,
                   "%s: the value comes from previous() or stitch() itself; join windows by a term "
                   "of the loss, not within the field",
                   what);
    if (variable.frozen)
        return param;
    Shape shape = shape_of(g, param);
    const char *name = arena_printf(&g->scratch, "%s%s", variable.name,
                                    window == PREVIOUS ? PREVIOUS_SUFFIX : WINDOWS_SUFFIX);
    if (window == PREVIOUS)
        return frozen_param(g, what, name, shape);
    Ref all =
        frozen_param(g, what, name, shape_with(g, shape, 0, dim_literal(g, g->windows.count)));
    Ref kept = reshape(g, slice_one(g, all, 0, window), shape);
    return choose(g, binary(g, OP_EQUAL, present, number), param, kept);
}

/* Unlike rewrite_all(), this follows what derivatives were asked of, so that they print rightly. */
static Ref in_window(Graph *g, const char *what, Ref value, int64_t window) {
    RefList order = graph_ancestors(g, &value, 1, true);
    Ref *moved = ARENA_NEW(&g->scratch, Ref, order.count);
    for (int at = 0; at < order.count; at++) {
        Ref ref = order.items[at], operands[3] = {NO_REF};
        bool changed = false;
        for (int i = 0; i < op_info[op_of(g, ref)].arity; i++) {
            operands[i] = moved[ref_position(order, operand_of(g, ref, i))];
            changed |= operands[i] != operand_of(g, ref, i);
        }
        if (variable_of(g, ref) && variable_of(g, ref)->kind == VARIABLE_PARAM) {
            moved[at] = param_in_window(g, what, ref, window);
            continue;
        }
        bool deriving = set_deriving(g, is_derivative(g, ref));
        moved[at] = changed ? rebuild(g, ref, operands) : ref;
        set_deriving(g, deriving);
    }
    return moved[order.count - 1];
}

jf_value jf_previous(jf_graph *g, jf_value value, jf_value first) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref is_first = binary(g, OP_EQUAL, present_window(g, "previous"), constant(g, 0));
    Ref later = builder_operand(g, "previous", value),
        start = builder_operand(g, "previous", first);
    shape_broadcast_strictly(g, "previous", shape_of(g, later), shape_of(g, start));
    return builder_leave(g, choose(g, is_first, start, in_window(g, "previous", later, PREVIOUS)));
}

jf_value jf_stitch(jf_graph *g, jf_value value, jf_value t) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref present = present_window(g, "stitch");
    Ref piece = builder_operand(g, "stitch", value), times = builder_operand(g, "stitch", t);
    shape_broadcast_strictly(g, "stitch", shape_of(g, piece), shape_of(g, times));
    Ref whole = in_window(g, "stitch", piece, 0);
    for (int64_t window = 1; window < g->windows.count; window++) {
        Ref has_begun = binary(g, OP_LESS, edge(g, constant(g, (double)window)), times);
        whole = choose(g, has_begun, in_window(g, "stitch", piece, window), whole);
    }
    Ref next = after(g, present);
    Ref is_ahead = mul(g, binary(g, OP_LESS, next, constant(g, (double)g->windows.count)),
                       binary(g, OP_LESS, edge(g, next), times));
    return builder_leave(g, choose(g, is_ahead, constant(g, NAN), whole));
}
