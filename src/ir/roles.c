/* A label starts where its use is plain, and spreads both ways along the axes that operations
 * keep. The plainest uses go first, and a value keeps the first label that reaches it. */
#include "ir/roles.h"

#include "support/integer.h"

enum { FROM_PARAM = 1, FROM_DATA = 2 };

typedef struct {
    Arena *arena;
    const Graph *g;
    Labels labels;
    int *sources;   /* by position: FROM_PARAM and FROM_DATA */
    RefList *users; /* by position */
    RefList pending;
    int point_sets;
} Labeller;

Roles roles_of(Labels labels, Ref ref) {
    int at = ref_position(labels.nodes, ref);
    return at < 0 ? (Roles){0} : labels.roles[at];
}

static int sources_of(const Labeller *l, Ref ref, int operand) {
    return l->sources[ref_position(l->labels.nodes, operand_of(l->g, ref, operand))];
}

static AxisSet matmul_axis(const Graph *g, Ref ref, int from_last) {
    return axis_bit(shape_of(g, ref).rank - 1 - from_last);
}

static bool has_points_on_k(const Graph *g, Labels labels, Ref ref, int operand) {
    return roles_of(labels, operand_of(g, ref, operand)).points == matmul_axis(g, ref, operand);
}

bool contracts_points(const Graph *g, Labels labels, Ref ref) {
    if (op_of(g, ref) != OP_MATMUL)
        return false;
    int sides = has_points_on_k(g, labels, ref, 0) + has_points_on_k(g, labels, ref, 1);
    return sides == 2 || (sides == 1 && !roles_of(labels, ref).points);
}

/* ---- Spreading ---- */

/* `label` has either groups or points; `axes` are where they lie in `ref`. */
static void offer(Labeller *l, Ref ref, Roles label, AxisSet axes) {
    Roles *own = &l->labels.roles[ref_position(l->labels.nodes, ref)];
    Shape shape = shape_of(l->g, ref);
    if (!axes || (label.groups ? own->groups : own->points) || axes & own->groups)
        return;
    /* A vector of length 1 may be one point or one feature, and broadcasts as either. */
    if (shape.rank == 1 && shape.dims[0] == DIM_ONE)
        return;
    *own = label.groups ? (Roles){axes}
                        : (Roles){own->groups, axes, label.point_set, label.multiplied};
    PUSH(l->arena, l->pending, ref);
}

/* Where two networks meet, as in branch @ trunk.T, the points of the left one go on. */
static bool ends_points(const Labeller *l, Ref ref, int operand, AxisSet in_result) {
    return op_of(l->g, ref) == OP_MATMUL && operand == 1 &&
           in_result == matmul_axis(l->g, ref, 0) &&
           sources_of(l, ref, 0) == (FROM_PARAM | FROM_DATA);
}

static void spread(Labeller *l, Ref start, Roles label) {
    const Graph *g = l->g;
    for (offer(l, start, label, label.groups | label.points); l->pending.count;) {
        Ref ref = l->pending.items[--l->pending.count];
        int at = ref_position(l->labels.nodes, ref);
        AxisSet axes = label.groups ? l->labels.roles[at].groups : l->labels.roles[at].points;
        AxisSet received = 0;
        for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
            AxisMap map = axis_map(g, ref, i);
            received = ends_points(l, ref, i, axes) ? 0 : axes_in_operand(&map, axes);
            offer(l, operand_of(g, ref, i), label, received);
        }
        if (op_of(g, ref) == OP_BROADCAST && !received && ref != start)
            continue; /* it is the same at all points, so its users need not share theirs */
        FOR_EACH (user, l->users[at]) {
            for (int i = 0; i < operands_read(op_of(g, *user)); i++) {
                if (operand_of(g, *user, i) != ref)
                    continue;
                AxisMap map = axis_map(g, *user, i);
                AxisSet passed = axes_in_result(&map, axes);
                offer(l, *user, label, ends_points(l, *user, i, passed) ? 0 : passed);
            }
        }
    }
}

static void start_points(Labeller *l, Ref ref, AxisSet axes, bool multiplied) {
    spread(l, ref, (Roles){0, axes, ++l->point_sets, multiplied});
}

/* ---- Where labels start ---- */

static bool is_open_matmul(const Labeller *l, Ref ref) {
    return op_of(l->g, ref) == OP_MATMUL && !roles_of(l->labels, ref).points &&
           !contracts_points(l->g, l->labels, ref);
}

/* The operand of a matmul that is data, if the other is weights; else -1. */
static int data_operand(const Labeller *l, Ref ref) {
    for (int i = 0; op_of(l->g, ref) == OP_MATMUL && i < 2; i++)
        if (sources_of(l, ref, i) & FROM_DATA && sources_of(l, ref, 1 - i) == FROM_PARAM)
            return i;
    return -1;
}

static bool is_single(const Graph *g, Ref ref, AxisSet axis) {
    return shape_of(g, ref).dims[first_axis(axis)] == DIM_ONE;
}

static void stacked_weights(Labeller *l, Ref ref) {
    if (data_operand(l, ref) >= 0 && shape_of(l->g, ref).rank > 2)
        spread(l, ref, (Roles){.groups = matmul_axis(l->g, ref, 1) - 1});
}

/* In x @ W the points are the rows, and in W @ x the columns. */
static void data_times_weights(Labeller *l, Ref ref) {
    int data = data_operand(l, ref);
    if (data >= 0 && is_open_matmul(l, ref) && !is_single(l->g, ref, matmul_axis(l->g, ref, !data)))
        start_points(l, ref, matmul_axis(l->g, ref, !data), true);
}

/* With no weights to go by, the convention holds: the rows of x @ y, and those of x in x.T @ y. */
static void any_matmul(Labeller *l, Ref ref) {
    if (!is_open_matmul(l, ref) || data_operand(l, ref) >= 0 || shape_of(l->g, ref).rank > 2)
        return;
    Ref left = operand_of(l->g, ref, 0);
    bool transposed = op_of(l->g, left) == OP_TRANSPOSE && !is_parameter_view(l->g, left);
    if (!is_single(l->g, left, axis_bit(transposed)))
        start_points(l, transposed ? left : ref, axis_bit(transposed), true);
}

static void matmul_of_data(Labeller *l, Ref ref) {
    if (l->sources[ref_position(l->labels.nodes, ref)] & FROM_DATA)
        any_matmul(l, ref);
}

/* A vector is not followed as one point, since it loses that axis at each layer. */
static void single_point(Labeller *l, Ref ref) {
    int data = data_operand(l, ref);
    if (data < 0 || !is_open_matmul(l, ref))
        return;
    Node source = node_at(l->g, operand_of(l->g, ref, data));
    if (source.op != OP_RESHAPE || shape_of(l->g, source.operands[0]).rank > 1)
        start_points(l, ref, matmul_axis(l->g, ref, !data), true);
}

/* Data has its points first, unless it serves the points of other data, as a bias does. */
static void other_data(Labeller *l, Ref ref) {
    int at = ref_position(l->labels.nodes, ref);
    bool has_points = variable_of(l->g, ref) && l->sources[at] == FROM_DATA &&
                      !l->labels.roles[at].points && !is_single(l->g, ref, 1);
    FOR_EACH (user, l->users[at])
        has_points = has_points && !roles_of(l->labels, *user).points;
    if (has_points)
        start_points(l, ref, 1, false);
}

static int leaf_sources(const Graph *g, Ref ref) {
    const Variable *variable = variable_of(g, ref);
    if (variable && variable->kind == VARIABLE_PARAM)
        return FROM_PARAM;
    bool is_data = variable ? variable->kind != VARIABLE_STATE : op_info[op_of(g, ref)].arity == 0;
    return is_data && shape_of(g, ref).rank > 0 ? FROM_DATA : 0;
}

Labels label_axes(Arena *arena, const Graph *g, RefList nodes) {
    static void (*const starts[])(Labeller *, Ref) = {
        stacked_weights, data_times_weights, matmul_of_data, single_point, any_matmul, other_data};
    Labeller l = {arena, g, {nodes, ARENA_NEW(arena, Roles, nodes.count)}};
    l.sources = ARENA_NEW(arena, int, nodes.count);
    l.users = ARENA_NEW(arena, RefList, nodes.count);
    for (int at = 0; at < nodes.count; at++) {
        Ref ref = nodes.items[at];
        l.sources[at] = leaf_sources(g, ref);
        for (int i = 0; i < operands_read(op_of(g, ref)); i++) {
            l.sources[at] |= sources_of(&l, ref, i);
            PUSH(arena, l.users[ref_position(nodes, operand_of(g, ref, i))], ref);
        }
    }
    for (int i = 0; i < COUNT_OF(starts); i++)
        FOR_EACH (ref, nodes)
            starts[i](&l, *ref);
    return l.labels;
}
