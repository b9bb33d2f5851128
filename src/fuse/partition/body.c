#include "fuse/partition/body.h"

bool moves_along(const Access *access, int first, int end) {
    bool moves = false;
    for (int axis = first; axis < end; axis++)
        moves |= !extent_is(access->strides[axis], 0);
    return moves;
}

Extent domain_span(const Domain *domain, int first, int end) {
    Extent span = fixed(1);
    for (int axis = end - 1; axis >= first; axis--)
        span = extent_product(span, domain->extents[axis]);
    return span;
}

int64_t body_cost(const Body *body) {
    int64_t cost = 0;
    FOR_EACH (step, *body)
        cost += step->kind == STEP_OP               ? op_info[step->op].cost
                : step->kind == STEP_REDUCE_COLUMNS ? 2 * step->count.bound
                : step->kind == STEP_REDUCE_DIRECTIONS
                    ? step->count.bound / 2
                    : step->kind != STEP_CONST && step->kind != STEP_MATMUL;
    return cost;
}
