#include "export/statements.h"

#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

enum { WIDE_ROW = 16 /* numbers */ };

typedef struct {
    const Interface *interface;
    const Graph *g;
    Arena *arena;
    const Routine *routine;
    Helpers *helpers;
    Views *views;
    const char **port_names;
    const char **locals; /* by step, within the loop of its group */
    int64_t operations;

    Text code;
    Text strip;                 /* statements that await their loop over the strips */
    bool uses_work[2], has_row; /* of those: by `is_integer`, and the number of the first row */
} Writer;

static const char *const INDEX_NAMES[JF_MAX_RANK] = {"i0", "i1", "i2", "i3",
                                                     "i4", "i5", "i6", "i7"};

/* ---- Loops ---- */

/* Opens a loop for each of the axes that needs one. Returns how many to close. */
static int open_loops(Text *text, RowShape shape, AxisSet axes, Indices *indices) {
    int depth = 0;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!has_axis(axes, axis) || shape.lengths[axis] == 1)
            continue;
        const char *index = indices->of[axis] = INDEX_NAMES[axis];
        text_line(text, "LOOP for (int %s = 0; %s < %" PRId64 "; %s++) {", index, index,
                  shape.lengths[axis], index);
        depth++;
    }
    return depth;
}

static void close_loops(Text *text, int depth) {
    while (depth-- > 0)
        text_line(text, "}");
}

static const AxisSet ALL_AXES = ~0U;

static void end_strip(Writer *w) {
    if (!w->strip.length)
        return;
    text_line(&w->code, "for (int strip = 0; strip < strips; strip++) {");
    if (w->uses_work[false])
        text_line(&w->code, "vec *const at = work + strip * WORK;");
    if (w->uses_work[true])
        text_line(&w->code, "ivec *const integer_at = integer_work + strip * INTEGER_WORK;");
    if (w->has_row)
        text_line(&w->code, "const int64_t row = first + strip * LANES;");
    text_append(&w->code, w->strip.chars, w->strip.length);
    text_line(&w->code, "}");
    w->strip = (Text){w->arena, .depth = 2};
    w->uses_work[false] = w->uses_work[true] = w->has_row = false;
}

static const char *element(Writer *w, View view, Indices indices) {
    w->uses_work[view.is_integer] |= view.location == IN_WORK;
    return view_element(w->arena, &view, indices);
}

static const char *lane(Writer *w, View view, Indices indices, const char *which) {
    w->uses_work[view.is_integer] |= view.location == IN_WORK;
    return view_lane(w->arena, &view, indices, which);
}

static View operand_view(const Writer *w, Ref ref, int operand) {
    return view_of(w->views, operand_of(w->g, ref, operand));
}

static View allocate(const Writer *w, const Step *step) {
    View view = views_allocate(w->views, step->ref, step->group, step->last_group);
    set_view(w->views, step->ref, view);
    return view;
}

static void copy(Writer *w, View to, View from) {
    Indices at = {0};
    int depth = open_loops(&w->strip, to.shape, ALL_AXES, &at);
    text_line(&w->strip, "%s = %s;", element(w, to, at), element(w, from, at));
    close_loops(&w->strip, depth);
}

/* ---- Arguments and results ---- */

/* The first arguments of load_rows() and store_rows() for one element of a port with rows. */
static const char *rows_of_port(Writer *w, int port, Indices at) {
    Ref ref = w->interface->ports.items[port].value;
    View dense = dense_view(IN_ARRAY, NULL, false, row_shape(w->interface, ref));
    int axis = row_axis(w->interface, ref);
    Indices before = {0}, within = at;
    for (int i = 0; i < axis; i++) {
        before.of[i] = at.of[i];
        within.of[i] = NULL;
    }
    const char *outer = view_position(w->arena, &dense, before);
    const char *inner = view_position(w->arena, &dense, within);
    w->has_row = true;
    return arena_printf(w->arena, "%s%s%s, %" PRId64 ", row, rows", w->port_names[port],
                        strcmp(outer, "0") ? arena_printf(w->arena, " + rows * (%s)", outer) : "",
                        strcmp(inner, "0") ? arena_printf(w->arena, " + %s", inner) : "",
                        dense.strides[axis] * dense.shape.lengths[axis]);
}

/* Moves a port's rows whole if they are wide, which on the CPU transposes them in registers. */
static bool move_wide_rows(Writer *w, int port, View own) {
    Port which = w->interface->ports.items[port];
    if (w->interface->options.target != JF_EXPORT_C || row_axis(w->interface, which.value) != 0 ||
        own.location != IN_WORK || own.is_integer || !is_dense(&own) || own.shape.count < WIDE_ROW)
        return false;
    const char *work = arena_printf(w->arena, "&%s", element(w, own, (Indices){0}));
    const char *array = w->port_names[port];
    text_line(&w->strip, "%s_wide_rows(%s, %s, %" PRId64 ", row, rows);",
              which.is_output ? "store" : "load", which.is_output ? array : work,
              which.is_output ? work : array, own.shape.count);
    text_printf(&w->helpers->needs, " transpose");
    w->has_row = true;
    return true;
}

static void load_argument(Writer *w, const Step *step) {
    int port = 0;
    while (w->interface->ports.items[port].value != step->ref)
        port++;
    if (row_axis(w->interface, step->ref) == NO_AXIS) {
        set_view(w->views, step->ref,
                 dense_view(IN_ARRAY, w->port_names[port], type_of(w->g, step->ref) == TYPE_INTEGER,
                            row_shape(w->interface, step->ref)));
        return;
    }
    View own = allocate(w, step);
    if (move_wide_rows(w, port, own))
        return;
    Indices at = {0};
    int depth = open_loops(&w->strip, own.shape, ALL_AXES, &at);
    text_line(&w->strip, "%s = %sload_rows(%s);", element(w, own, at),
              own.is_integer ? "integer_" : "", rows_of_port(w, port, at));
    close_loops(&w->strip, depth);
}

/* One without rows is written along with the first row. */
static void store_result(Writer *w, int port) {
    Ref ref = w->interface->ports.items[port].value;
    View own = view_of(w->views, ref), to = dense_view(IN_ARRAY, w->port_names[port], 0, own.shape);
    if (move_wide_rows(w, port, own))
        return;
    bool has_rows = row_axis(w->interface, ref) != NO_AXIS;
    Indices at = {0};
    if (!has_rows)
        text_line(&w->strip, "if (row == 0) {");
    int depth = open_loops(&w->strip, own.shape, ALL_AXES, &at) + !has_rows;
    if (has_rows)
        text_line(&w->strip, "%sstore_rows(%s, %s);", own.is_integer ? "integer_" : "",
                  rows_of_port(w, port, at), element(w, own, at));
    else
        text_line(&w->strip, "%s = %s;", lane(w, to, at, "0"), lane(w, own, at, "0"));
    close_loops(&w->strip, depth);
    w->has_row = true;
}

/* ---- Operations ---- */

static void compute_pointwise(Writer *w, Step *const *steps, int count) {
    RowShape shape = row_shape(w->interface, steps[0]->ref);
    Indices at = {0};
    int depth = open_loops(&w->strip, shape, ALL_AXES, &at);
    for (int i = 0; i < count; i++) {
        const Step *step = steps[i];
        Node node = node_at(w->g, step->ref);
        const OpInfo *info = &op_info[node.op];
        Type types[3];
        operand_types(w->g, node, types);
        const char *operands[3] = {0};
        for (int j = 0; j < info->arity; j++) {
            const Step *from = step_of(w->routine, operand_of(w->g, step->ref, j));
            operands[j] = from->varies && from->group == step->group
                              ? w->locals[from - w->routine->steps]
                              : element(w, broadcast_view(view_of(w->views, from->ref), shape), at);
        }
        const char *label = w->g->notes.items[step->ref].name;
        const char *name = views_claim(w->views, label ? label : "t");
        w->locals[step - w->routine->steps] = name;
        text_line(&w->strip, "const %s %s = %s;",
                  type_of(w->g, step->ref) == TYPE_INTEGER ? "ivec" : "vec", name,
                  helpers_apply(w->helpers, node.op, types, operands));
        w->operations += shape.count * info->cost;
    }
    for (int i = 0; i < count; i++)
        if (steps[i]->last_group > steps[i]->group)
            text_line(&w->strip, "%s = %s;", element(w, allocate(w, steps[i]), at),
                      w->locals[steps[i] - w->routine->steps]);
    close_loops(&w->strip, depth);
}

static View part_of(View whole, int axis, Range range) {
    whole.offset += range.count ? range.first * whole.strides[axis] : 0;
    whole.strides[axis] *= range.count > 1 ? range.step : 0;
    whole.shape.lengths[axis] = range.count;
    return whole;
}

/* Only a reshape of elements that lie apart takes any code. */
static void make_view(Writer *w, const Step *step) {
    Node node = node_at(w->g, step->ref);
    RowShape shape = row_shape(w->interface, step->ref);
    View from = operand_view(w, step->ref, 0), own = from;
    if (node.op == OP_BROADCAST) {
        own = broadcast_view(from, shape);
    } else if (node.op == OP_SLICE) {
        own = part_of(from, node.axis, node_range(w->g, step->ref, w->interface->one_row));
    } else if (node.op == OP_TRANSPOSE) {
        for (int axis = 0; axis < shape.rank; axis++)
            own.strides[axis] = from.strides[transposed_axis(node, axis)];
    } else {
        if (!is_dense(&from)) {
            View dense = views_allocate(w->views, node.operands[0], step->group, step->last_group);
            copy(w, dense, from);
            from = dense;
        }
        own = dense_view(from.location, from.name, from.is_integer, shape);
        own.offset = from.offset;
    }
    own.shape = shape;
    set_view(w->views, step->ref, own);
}

static void compute_pad(Writer *w, const Step *step) {
    View own = allocate(w, step);
    Range range = node_range(w->g, step->ref, w->interface->one_row);
    copy(w, own, dense_view(IN_NUMBER, "0", own.is_integer, own.shape));
    copy(w, part_of(own, node_at(w->g, step->ref).axis, range), operand_view(w, step->ref, 0));
}

static void compute_concat(Writer *w, const Step *step) {
    View own = allocate(w, step);
    int axis = node_at(w->g, step->ref).axis;
    Range range = {.step = 1};
    for (int i = 0; i < 2; i++) {
        View part = operand_view(w, step->ref, i);
        range = (Range){range.first + range.count, 1, part.shape.lengths[axis]};
        copy(w, part_of(own, axis, range), part);
    }
}

/* A row that the table lacks gives NaN, or 0 in a table of integers. */
static void compute_take(Writer *w, const Step *step) {
    View own = allocate(w, step), table = operand_view(w, step->ref, 0);
    View numbers = operand_view(w, step->ref, 1);
    Indices at = {0}, in_table = {{"term"}};
    int depth = open_loops(&w->strip, own.shape, ALL_AXES, &at) + 1;
    for (int axis = 1; axis < table.shape.rank; axis++)
        in_table.of[axis] = at.of[numbers.shape.rank + axis - 1];
    text_line(&w->strip, "for (int lane = 0; lane < LANES; lane++) {");
    text_line(&w->strip, "const int64_t term = %s;", lane(w, numbers, at, "lane"));
    text_line(&w->strip, "%s = term >= 0 && term < %" PRId64 " ? %s : %s;",
              lane(w, own, at, "lane"), table.shape.lengths[0], lane(w, table, in_table, "lane"),
              own.is_integer ? "0" : "NAN");
    close_loops(&w->strip, depth);
    w->operations += 4 * own.shape.count;
}

static void compute_recurrence(Writer *w, const Step *step) {
    Node node = node_at(w->g, step->ref);
    View own = allocate(w, step);
    copy(w, own, operand_view(w, step->ref, 1));
    int64_t later = own.shape.lengths[node.axis] - 1;
    if (later < 1)
        return;
    Range first = {node.index ? later : 0, node.index ? -1 : 1, later};
    Range next = {first.first + first.step, first.step, later};
    View before = part_of(own, node.axis, first), now = part_of(own, node.axis, next);
    View factors = part_of(operand_view(w, step->ref, 0), node.axis, next);
    const Type types[3] = {node.type, node.type};
    Indices at = {0};
    int depth = open_loops(&w->strip, now.shape, ALL_AXES, &at);
    const char *kept =
        helpers_apply(w->helpers, OP_MUL, types,
                      (const char *[]){element(w, factors, at), element(w, before, at)});
    text_line(
        &w->strip, "%s = %s;", element(w, now, at),
        helpers_apply(w->helpers, OP_ADD, types, (const char *[]){element(w, now, at), kept}));
    close_loops(&w->strip, depth);
    w->operations += 2 * own.shape.count;
}

static void compute_reduction(Writer *w, const Step *step) {
    Node node = node_at(w->g, step->ref);
    View own = allocate(w, step), terms = operand_view(w, step->ref, 0);
    AxisSet reduced = (AxisSet)node.index;
    Indices at = {0}, kept = {0};
    int depth = open_loops(&w->strip, terms.shape, ~reduced, &at);
    for (int axis = 0, to = 0; axis < terms.shape.rank; axis++)
        if (!has_axis(reduced, axis))
            kept.of[to++] = at.of[axis];
    const char *total = views_claim(w->views, "total");
    text_line(&w->strip, "vec %s = splat(%s);", total,
              node.op == OP_SUM   ? "0"
              : node.op == OP_MIN ? "INFINITY"
                                  : "-INFINITY");
    int inner = open_loops(&w->strip, terms.shape, reduced, &at);
    Op combine = node.op == OP_SUM ? OP_ADD : node.op == OP_MIN ? OP_MINIMUM : OP_MAXIMUM;
    text_line(&w->strip, "%s = %s;", total,
              helpers_apply(w->helpers, combine, (Type[3]){TYPE_REAL},
                            (const char *[]){total, element(w, terms, at)}));
    close_loops(&w->strip, inner);
    text_line(&w->strip, "%s = %s;", element(w, own, kept), total);
    close_loops(&w->strip, depth);
    w->operations += terms.shape.count;
}

/* Each line of `lines` times constant weights, whose last axis is K. This takes all strips at once,
 * so that a weight is loaded once for several. `lines` is the left operand, or a column. */
static void multiply_by_weights(Writer *w, const Step *step, int operand, View weights) {
    View own = view_of(w->views, step->ref), lines = operand_view(w, step->ref, operand);
    int last = own.shape.rank - 1, k_axis = last - operand;
    if (lines.location != IN_WORK || lines.strides[k_axis] != 1) {
        Ref ref = operand_of(w->g, step->ref, operand);
        View dense = views_allocate(w->views, ref, step->group, step->group);
        copy(w, dense, lines);
        lines = dense;
    }
    end_strip(w);
    Indices at = {0};
    int depth = open_loops(&w->code, own.shape, axis_bit(k_axis) - 1, &at);
    Indices batch = at;
    batch.of[last - 1] = NULL;
    text_line(&w->code,
              "matmul_rows(strips, &work[%s], &work[%s], &%s[%s], %" PRId64 ", %" PRId64 ");",
              view_position(w->arena, &own, at), view_position(w->arena, &lines, at), weights.name,
              view_position(w->arena, &weights, batch), weights.shape.lengths[last],
              weights.shape.lengths[last - 1]);
    close_loops(&w->code, depth);
}

static void compute_matmul(Writer *w, const Step *step) {
    Ref left = operand_of(w->g, step->ref, 0), right = operand_of(w->g, step->ref, 1);
    View own = allocate(w, step);
    int last = own.shape.rank - 1;
    int64_t k_count = row_shape(w->interface, left).lengths[last];
    w->operations += own.shape.count * k_count;
    if (k_count > 1 && !step_of(w->routine, right)->varies)
        return multiply_by_weights(w, step, 0, transposed_constant(w->views, right));
    if (k_count > 1 && !step_of(w->routine, left)->varies && own.shape.lengths[last] == 1)
        return multiply_by_weights(w, step, 1, view_of(w->views, left));

    Indices at = {0};
    int depth = open_loops(&w->strip, own.shape, ALL_AXES, &at);
    Indices in_left = at, in_right = at;
    in_left.of[last] = in_right.of[last - 1] = "term";
    const char *total = views_claim(w->views, "total");
    text_line(&w->strip, "vec %s = splat(0);", total);
    text_line(&w->strip, "LOOP for (int term = 0; term < %" PRId64 "; term++)", k_count);
    text_line(&w->strip, "    %s = vec_fma(%s, %s, %s);", total,
              element(w, view_of(w->views, left), in_left),
              element(w, view_of(w->views, right), in_right), total);
    text_line(&w->strip, "%s = %s;", element(w, own, at), total);
    close_loops(&w->strip, depth);
}

static void compute(Writer *w, const Step *step) {
    static void (*const by_op[OP_COUNT])(Writer *,
                                         const Step *) = {[OP_VARIABLE] = load_argument,
                                                          [OP_BROADCAST] = make_view,
                                                          [OP_RESHAPE] = make_view,
                                                          [OP_TRANSPOSE] = make_view,
                                                          [OP_SLICE] = make_view,
                                                          [OP_PAD] = compute_pad,
                                                          [OP_CONCAT] = compute_concat,
                                                          [OP_TAKE] = compute_take,
                                                          [OP_MATMUL] = compute_matmul,
                                                          [OP_SUM] = compute_reduction,
                                                          [OP_MIN] = compute_reduction,
                                                          [OP_MAX] = compute_reduction,
                                                          [OP_RECURRENCE] = compute_recurrence};
    Op op = op_of(w->g, step->ref);
    if (!by_op[op])
        refuse_value(w->interface, step->ref, JF_ERROR_GRAPH,
                     "it can only be computed from what is built in, and not from the arguments");
    by_op[op](w, step);
}

/* ---- The whole ---- */

static void name_ports(Writer *w) {
    /* Beside those that claim_name() keeps for kernels. */
    static const char *const own[] = {"rows",       "strips", "stream", "work",   "integer_work",
                                      "integer_at", "lane",   "real",   "int64_t"};
    for (int i = 0; i < COUNT_OF(own); i++)
        table_set(w->arena, &w->views->scope->names, own[i], strlen(own[i]), 0);
    const char *function = w->interface->options.name;
    table_set(w->arena, &w->views->scope->names, function, strlen(function), 0);
    w->port_names = ARENA_NEW(w->arena, const char *, w->interface->ports.count);
    for (int i = 0; i < w->interface->ports.count; i++)
        w->port_names[i] = views_claim(w->views, w->interface->ports.items[i].name);
}

Statements statements_create(const Routine *routine) {
    const Interface *interface = routine->interface;
    Arena *arena = interface->arena;
    Writer w = {interface,
                interface->g,
                arena,
                routine,
                helpers_create(interface),
                .locals = ARENA_NEW(arena, const char *, interface->function->nodes.count),
                .code = {arena, .depth = 1},
                .strip = {arena, .depth = 2}};
    w.views = views_create(routine, w.helpers, ARENA_NEW(arena, Scope, 1));
    name_ports(&w);

    Step *const *steps = routine->order.items;
    for (int first = 0, end = 0; first < routine->order.count; first = end) {
        while (end < routine->order.count && steps[end]->group == steps[first]->group)
            end++;
        if (op_is_pointwise(op_of(w.g, steps[first]->ref)))
            compute_pointwise(&w, steps + first, end - first);
        else
            compute(&w, steps[first]);
    }
    for (int port = 0; port < interface->ports.count; port++)
        if (interface->ports.items[port].is_output)
            store_result(&w, port);
    end_strip(&w);
    return (Statements){w.helpers,
                        w.port_names,
                        text_chars(&w.views->constants),
                        text_chars(&w.code),
                        w.views->work[false].length,
                        w.views->work[true].length,
                        w.operations};
}
