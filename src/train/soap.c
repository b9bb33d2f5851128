#include "train/soap.h"

#include "support/error.h"

#include <float.h>

enum { LONGEST_SIDE = 2048 }; /* a longer one's QR would outweigh the steps */

/* ---- The sides ---- */

static Ref down_the_rows(Graph *g, Ref vector) {
    Dim length = shape_of(g, vector).dims[0];
    Ref column = reshape(g, vector, shape_matrix(length, DIM_ONE));
    return broadcast(g, column, shape_matrix(length, length));
}

static Ref square_state(Graph *g, const char *prefix, Side side, Ref initial) {
    Dim length = shape_of(g, side.parameter).dims[side.axis];
    const char *name = arena_printf(&g->scratch, "%s%d.%s", prefix, side.axis,
                                    variable_of(g, side.parameter)->name);
    return graph_variable(g, name, VARIABLE_STATE, shape_matrix(length, length), initial);
}

static Side side_of(Graph *g, Ref parameter, int axis) {
    Side side = {parameter, axis};
    Ref places = iota(g, shape_of(g, parameter).dims[axis]);
    Ref identity = binary(g, OP_EQUAL, down_the_rows(g, places), places);
    side.covariance = square_state(g, OPTIMIZER_STATE "covariance", side, NO_REF);
    side.basis = square_state(g, OPTIMIZER_STATE "basis", side, identity);
    side.candidate = square_state(g, "@candidate", side, NO_REF);
    side.order = square_state(g, "@order", side, NO_REF);
    return side;
}

typedef struct {
    Soap *soap;
    Lengths lengths;
} SideSearch;

static jf_status find_sides(void *context) {
    const SideSearch *search = context;
    Graph *g = search->soap->session->store.graph;
    FOR_EACH (parameter, search->soap->session->problem->trained) {
        Shape shape = shape_of(g, *parameter);
        for (int axis = 0; shape.rank == 2 && axis < 2; axis++) {
            int64_t length = search->lengths[shape.dims[axis]];
            if (length != 0 && length != 1 && length <= LONGEST_SIDE) {
                Side side = side_of(g, *parameter, axis);
                PUSH(&g->arena, search->soap->sides, side);
            }
        }
    }
    return JF_OK;
}

jf_status soap_open(Soap *soap, Session *session) {
    const Store *store = &session->store;
    *soap = (Soap){session, .algebra = algebra_of(store->device)};
    Sizes sizes = {0};
    jf_status status = store_sizes(&session->program->store, NULL, &sizes);
    if (status == JF_OK)
        status = graph_try(store->graph, find_sides, &(SideSearch){soap, sizes.lengths});
    sizes_free(&sizes);
    if (status != JF_OK || session->only_plans || !soap->sides.count)
        return status;
    return soap->algebra->open(&soap->library, store->device, store->dtype, "SOAP");
}

void soap_free(Soap *soap) {
    executable_destroy(soap->power);
    executable_destroy(soap->commit);
    if (soap->library)
        soap->algebra->close(soap->library);
}

/* ---- A step ---- */

/* Applies a square matrix to one axis of x. */
static Ref along_axis(Graph *g, Ref square, Ref x, int axis) {
    return axis == 0 ? matmul(g, square, x) : matmul(g, x, swap_last_axes(g, square));
}

/* Into the parameter's bases, or `back` out of them. */
static Ref rotate(Graph *g, const Soap *soap, Ref parameter, Ref x, bool back) {
    FOR_EACH (side, soap->sides)
        if (side->parameter == parameter)
            x = along_axis(g, back ? swap_last_axes(g, side->basis) : side->basis, x, side->axis);
    return x;
}

Ref soap_change(Step *step, const Soap *soap, Ref parameter, Ref gradient) {
    Graph *g = step->g;
    gradient = broadcast(g, gradient, shape_of(g, parameter));
    FOR_EACH (side, soap->sides) {
        if (side->parameter != parameter)
            continue;
        Ref rows = side->axis == 0 ? gradient : swap_last_axes(g, gradient);
        Ref products = matmul(g, rows, swap_last_axes(g, rows));
        follow(step, side->covariance, step->beta2, mul(g, step->rest2, products));
    }
    Ref mean = rotate(g, soap, parameter, adam_mean(step, parameter, gradient), false);
    Ref change = adam_scale(step, parameter, mean, rotate(g, soap, parameter, gradient, false));
    return rotate(g, soap, parameter, change, true);
}

/* ---- Renewing the bases ---- */

/* The permutation that sorts a side's vectors by falling eigenvalue, as far as these are known. */
static Ref sorting(Graph *g, const Side *side) {
    Ref stretched = matmul(g, side->basis, side->covariance);
    Ref values = reduce(g, OP_SUM, mul(g, stretched, side->basis), 1U << 1);
    Ref places = iota(g, shape_of(g, values).dims[0]), rivals = down_the_rows(g, values);
    Ref is_ahead = choose(g, binary(g, OP_EQUAL, rivals, values),
                          binary(g, OP_LESS, down_the_rows(g, places), places),
                          binary(g, OP_LESS, values, rivals));
    return binary(g, OP_EQUAL, down_the_rows(g, places), reduce(g, OP_SUM, is_ahead, 1U << 0));
}

static const Function *build_power(Graph *g, const Problem *problem, const void *context) {
    (void)problem;
    const Soap *soap = context;
    Assignments assignments = {0};
    FOR_EACH (side, soap->sides) {
        Ref order = sorting(g, side);
        Ref stretched = matmul(g, order, matmul(g, side->basis, side->covariance));
        assign(g, &assignments, side->order, order);
        /* At a size of 1, the squares in the QR stay within the type's range. */
        Ref size = add(g, reduce_all(g, OP_MAX, side->covariance), constant(g, FLT_MIN));
        assign(g, &assignments, side->candidate, divide(g, stretched, size));
    }
    return function_of(g, assignments);
}

/* Adam's squares follow their vectors to their new places. */
static const Function *build_commit(Graph *g, const Problem *problem, const void *context) {
    const Soap *soap = context;
    Assignments assignments = {0};
    FOR_EACH (parameter, problem->trained) {
        Ref state = state_like(g, SQUARE_STATE, *parameter), squares = state;
        FOR_EACH (side, soap->sides) {
            if (side->parameter != *parameter)
                continue;
            squares = along_axis(g, side->order, squares, side->axis);
            assign_if(g, &assignments, is_running(g), side->basis, side->candidate);
        }
        if (squares != state)
            assign_if(g, &assignments, is_running(g), state, squares);
    }
    return function_of(g, assignments);
}

jf_status soap_compile(Soap *soap) {
    if (!soap->sides.count)
        return JF_OK;
    TRY(session_compile(soap->session, &soap->power, build_power, soap));
    return session_compile(soap->session, &soap->commit, build_commit, soap);
}

jf_status soap_refresh(const Soap *soap, int64_t every, int64_t done, int64_t *steps) {
    if (!soap->sides.count)
        return JF_OK;
    /* The first renewal follows the first gradient. */
    *steps = min64(*steps, done == 0 ? 1 : every - (done - 1) % every);
    if (done == 0 || (done - 1) % every != 0)
        return JF_OK;
    TRY(executable_run(soap->power, 1));
    FOR_EACH (side, soap->sides) {
        jf_buffer *candidate = session_buffer(soap->session, side->candidate);
        int length = (int)candidate->shape[0];
        TRY(soap->algebra->orthogonalize(soap->library,
                                         (Matrix){candidate->memory, length, length, length}));
        TRY(exchange_follow_first(candidate)); /* rounding chooses the vectors of a null space */
    }
    return executable_run(soap->commit, 1);
}
