#include "export/routine.h"

#include "ir/interpret.h"
#include "support/integer.h"

#include <stdlib.h>
#include <string.h>

static Step *operand_step(const Routine *routine, const Step *step, int operand) {
    const Interface *interface = routine->interface;
    Ref ref = operand_of(interface->g, step->ref, operand);
    return &routine->steps[ref_position(interface->function->nodes, ref)];
}

static int arity_of(const Routine *routine, const Step *step) {
    return op_info[op_of(routine->interface->g, step->ref)].arity;
}

static void mark_varying(Routine *routine) {
    const Interface *interface = routine->interface;
    for (int at = 0; at < interface->function->nodes.count; at++) {
        Step *step = &routine->steps[at];
        step->ref = interface->function->nodes.items[at];
        const Variable *variable = variable_of(interface->g, step->ref);
        step->varies = variable && variable->kind == VARIABLE_INPUT
                           ? interface->is_argument[node_at(interface->g, step->ref).index]
                           : row_axis(interface, step->ref) != NO_AXIS;
        for (int i = 0; i < arity_of(routine, step); i++)
            step->varies |= operand_step(routine, step, i)->varies;
        if (step->varies)
            PUSH(interface->arena, routine->order, step);
    }
}

/* ---- What does not vary ---- */

static void *room_for(const Interface *interface, Ref ref) {
    return ARENA_NEW(interface->arena, int64_t, row_shape(interface, ref).count + 1);
}

static void *read_variable(const Interface *interface, Store *store, Ref ref) {
    int variable = (int)node_at(interface->g, ref).index;
    void *numbers = room_for(interface, ref);
    Sizes sizes = {0};
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK)
        status = store_provide(store, variable, &sizes);
    sizes_free(&sizes);
    const jf_buffer *buffer = store_buffer(store, variable);
    if (status == JF_OK && buffer->is_share)
        status = jf_set_error(
            JF_ERROR_ARGUMENT,
            "%s cannot be built in, since it is split among ranks: name it as an argument",
            variable_of(interface->g, ref)->name);
    if (status == JF_OK)
        status =
            jf_buffer_read(buffer, buffer->dtype, numbers, (size_t)row_shape(interface, ref).count);
    if (status != JF_OK)
        arena_escape(&interface->g->arena, status);
    return numbers;
}

static void want(const Routine *routine, RefList *wanted, Step *step) {
    if (step->varies || step->numbers)
        return;
    if (row_shape(routine->interface, step->ref).count > JF_MAX_EXPORT_NUMBERS)
        refuse_value(routine->interface, step->ref, JF_ERROR_LIMIT,
                     arena_printf(routine->interface->arena, "it has more than %d numbers",
                                  JF_MAX_EXPORT_NUMBERS));
    step->numbers = room_for(routine->interface, step->ref);
    PUSH(routine->interface->arena, *wanted, step->ref);
}

/* The interpreter computes the constants that the routine reads or returns, into places that are
 * numbered after the graph's variables. */
static void compute_constants(const Routine *routine, Store *store) {
    const Interface *interface = routine->interface;
    Graph *g = interface->g;
    RefList wanted = {0};
    FOR_EACH (step, routine->order)
        for (int i = 0; i < arity_of(routine, *step); i++)
            want(routine, &wanted, operand_step(routine, *step, i));
    FOR_EACH (port, interface->ports)
        if (port->is_output)
            want(routine, &wanted, (Step *)step_of(routine, port->value));
    if (!wanted.count)
        return;

    Function constants = {g, .nodes = graph_ancestors(g, wanted.items, wanted.count, false)};
    constants.plain = &constants;
    int first_place = g->variables.count;
    void **memory = ARENA_NEW(interface->arena, void *, first_place + wanted.count);
    FOR_EACH (ref, constants.nodes)
        if (variable_of(g, *ref))
            memory[node_at(g, *ref).index] = read_variable(interface, store, *ref);
    for (int i = 0; i < wanted.count; i++) {
        memory[first_place + i] = (void *)step_of(routine, wanted.items[i])->numbers;
        PUSH(interface->arena, constants.assignments,
             (Assignment){first_place + i, wanted.items[i]});
    }
    jf_status status = interpret(&constants, interface->one_row, interface->dtype, memory);
    if (status != JF_OK)
        arena_escape(&g->arena, status);
    FOR_EACH (ref, constants.nodes)
        if (op_of(g, *ref) == OP_INDEX &&
            *(const int64_t *)memory[node_at(g, operand_of(g, *ref, 2)).index])
            refuse_value(interface, *ref, JF_ERROR_SHAPE, "it is out of range");
}

/* ---- The order ----
 * A network goes layer by layer, with all its derivatives, so that few values live at once. */

typedef struct {
    int layer; /* the most matmuls on a way to the value */
    int round; /* the most steps since then that cannot share a loop */
    bool is_pointwise;
    RowShape shape;
    Step *step;
} Place;

static int compare_numbers(int64_t a, int64_t b) { return (a > b) - (a < b); }

static int compare_loops(const Place *a, const Place *b) {
    int order = a->is_pointwise != b->is_pointwise ? a->is_pointwise - b->is_pointwise
                                                   : a->shape.rank - b->shape.rank;
    for (int axis = 0; !order && axis < a->shape.rank; axis++)
        order = compare_numbers(a->shape.lengths[axis], b->shape.lengths[axis]);
    return order;
}

static int compare_groups(const Place *a, const Place *b) {
    return a->layer != b->layer   ? a->layer - b->layer
           : a->round != b->round ? a->round - b->round
                                  : compare_loops(a, b);
}

static int compare_places(const void *a, const void *b) {
    int order = compare_groups(a, b);
    return order ? order : ((const Place *)a)->step->ref - ((const Place *)b)->step->ref;
}

static Place place_step(const Routine *routine, const Place *by_position, Step *step) {
    Op op = op_of(routine->interface->g, step->ref);
    Place own = {0, 0, op_is_pointwise(op), row_shape(routine->interface, step->ref), step};
    for (int i = 0; i < arity_of(routine, step); i++)
        own.layer =
            max_int(own.layer, by_position[operand_step(routine, step, i) - routine->steps].layer);
    own.layer += op == OP_MATMUL;
    own.round = op != OP_MATMUL;
    for (int i = 0; i < arity_of(routine, step); i++) {
        const Place *from = &by_position[operand_step(routine, step, i) - routine->steps];
        bool shares_loop = own.is_pointwise && compare_loops(&own, from) == 0;
        if (from->step && from->layer == own.layer)
            own.round = max_int(own.round, from->round + !shares_loop);
    }
    return own;
}

static void put_in_order(Routine *routine) {
    const Interface *interface = routine->interface;
    Place *by_position = ARENA_NEW(interface->arena, Place, interface->function->nodes.count);
    Place *places = ARENA_NEW(interface->arena, Place, routine->order.count + 1);
    for (int i = 0; i < routine->order.count; i++) {
        Step *step = routine->order.items[i];
        places[i] = by_position[step - routine->steps] = place_step(routine, by_position, step);
    }
    qsort(places, (size_t)routine->order.count, sizeof *places, compare_places);
    for (int i = 0; i < routine->order.count; i++) {
        bool joins = i && places[i].is_pointwise && !compare_groups(&places[i - 1], &places[i]);
        routine->group_count += !joins;
        places[i].step->group = places[i].step->last_group = routine->group_count - 1;
        routine->order.items[i] = places[i].step;
    }
}

static void find_last_uses(const Routine *routine) {
    FOR_EACH (port, routine->interface->ports)
        if (port->is_output)
            ((Step *)step_of(routine, port->value))->last_group = routine->group_count;
    for (int at = routine->order.count - 1; at >= 0; at--) {
        const Step *step = routine->order.items[at];
        bool is_view = op_is_view(op_of(routine->interface->g, step->ref));
        for (int i = 0; i < arity_of(routine, step); i++) {
            Step *operand = operand_step(routine, step, i);
            operand->last_group =
                max_int(operand->last_group, is_view ? step->last_group : step->group);
        }
    }
}

const Routine *routine_create(const Interface *interface, Store *store) {
    Routine *routine = ARENA_NEW(interface->arena, Routine, 1);
    routine->interface = interface;
    routine->steps = ARENA_NEW(interface->arena, Step, interface->function->nodes.count);
    mark_varying(routine);
    compute_constants(routine, store);
    put_in_order(routine);
    find_last_uses(routine);
    return routine;
}
