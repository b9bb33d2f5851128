#include "train/normal.h"

#include "support/error.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define CALL(normal, function, ...) (normal)->algebra->function((normal)->library, __VA_ARGS__)

jf_status normal_open(Normal *normal, const Jacobian *jacobian) {
    const Store *store = &jacobian->session->store;
    *normal = (Normal){jacobian, algebra_of(store->device)};
    return normal->algebra->open(&normal->library, store->device, store->dtype,
                                 "Levenberg-Marquardt");
}

static void free_arrays(Normal *normal) {
    jf_buffer_destroy(normal->stack);
    jf_buffer_destroy(normal->product);
    jf_buffer_destroy(normal->factor);
    jf_buffer_destroy(normal->side);
    jf_buffer_destroy(normal->vector);
    free(normal->gradient);
    *normal = (Normal){normal->jacobian, normal->algebra, normal->library,
                       .first_row = normal->first_row};
}

void normal_close(Normal *normal) {
    if (normal->library)
        normal->algebra->close(normal->library);
    free_arrays(normal);
}

static jf_status create(const Normal *normal, jf_buffer **buffer, int64_t rows, int64_t columns) {
    const Store *store = &normal->jacobian->session->store;
    return jf_buffer_create(buffer, store->device, store->dtype, 2, (int64_t[]){rows, columns});
}

jf_status normal_resize(Normal *normal, NormalSize size) {
    int64_t order = normal_order(size), width = normal->jacobian->width;
    TRY(ranks_count_before(session_ranks(normal->jacobian->session),
                           jacobian_rows(normal->jacobian), &normal->first_row));
    if (normal->size == size.unknowns && normal->order == order && normal->width == width)
        return JF_OK;
    free_arrays(normal);
    int64_t side = is_dual(size) ? order : width;
    if (is_dual(size))
        TRY(create(normal, &normal->stack, order, width));
    TRY(create(normal, &normal->product, side, side));
    TRY(create(normal, &normal->factor, side, side));
    TRY(create(normal, &normal->side, 1, order));
    TRY(create(normal, &normal->vector, 1, size.unknowns + 1));
    normal->gradient = calloc(3 * (size_t)size.unknowns + 1, sizeof(double));
    if (!normal->gradient)
        return FAIL_MEMORY();
    normal->diagonal = normal->gradient + size.unknowns;
    normal->staged = normal->diagonal + size.unknowns;
    normal->dual = is_dual(size);
    normal->size = (int)size.unknowns;
    normal->order = (int)order;
    normal->width = (int)width;
    return JF_OK;
}

/* The transpose of a buffer's top left corner, which is how the library sees its rows. */
static Matrix corner(const jf_buffer *buffer, int64_t rows, int64_t columns) {
    return (Matrix){buffer->memory, (int)columns, (int)rows, (int)buffer->shape[1]};
}

static jf_status gather(const Normal *normal, const jf_buffer *from, int first, int stride) {
    return CALL(normal, copy, normal->order, element_at(from, first), stride, normal->side->memory,
                1);
}

/* J^T r, or in the dual form r. */
static jf_status gather_right_side(const Normal *normal) {
    return gather(normal, normal->dual ? normal->stack : normal->product, normal->size,
                  normal->width);
}

static jf_status follow_first(const Normal *normal, void *bytes, size_t count) {
    return ranks_follow_first(session_ranks(normal->jacobian->session), bytes, count);
}

/* The side as a number for each unknown, which in the dual form takes a product with J^T. */
static jf_status read_side(const Normal *normal, double *numbers) {
    const jf_buffer *result = normal->dual ? normal->vector : normal->side;
    size_t bytes = (size_t)normal->size * sizeof *numbers;
    if (normal->dual)
        TRY(CALL(normal, multiply, corner(normal->stack, normal->order, normal->size), false,
                 normal->side->memory, false, normal->vector->memory));
    TRY(jf_buffer_read(result, JF_F64, normal->staged, result->count));
    memcpy(numbers, normal->staged, bytes);
    return follow_first(normal, numbers, bytes);
}

/* ---- Setting up ---- */

static jf_status add_rows(void *context, const JacobianRows *rows) {
    const Normal *normal = context;
    if (rows->count > INT_MAX)
        return FAIL(JF_ERROR_LIMIT, "Levenberg-Marquardt takes at most %d rows in a term", INT_MAX);
    return CALL(normal, gram, corner(rows->matrix, rows->count, normal->width), false, true,
                corner(normal->product, normal->width, normal->width));
}

static jf_status stack_rows(void *context, const JacobianRows *rows) {
    const Normal *normal = context;
    return CALL(normal, copy, (int)rows->count * normal->width, rows->matrix->memory, 1,
                element_at(normal->stack, (normal->first_row + rows->first_of_all) * normal->width),
                1);
}

jf_status normal_linearize(Normal *normal) {
    jf_buffer *sum = normal->dual ? normal->stack : normal->product;
    TRY(buffer_clear(sum));
    TRY(jacobian_visit(normal->jacobian, normal->dual ? stack_rows : add_rows, normal));
    TRY(exchange_sum(sum));
    if (normal->dual)
        TRY(CALL(normal, gram, corner(normal->stack, normal->order, normal->size), true, false,
                 corner(normal->product, normal->order, normal->order)));
    TRY(gather(normal, normal->product, 0, (int)normal->product->shape[1] + 1));
    TRY(jf_buffer_read(normal->side, JF_F64, normal->diagonal, (size_t)normal->order));
    TRY(follow_first(normal, normal->diagonal, (size_t)normal->order * sizeof(double)));
    TRY(gather_right_side(normal));
    return read_side(normal, normal->gradient);
}

/* ---- Solving ---- */

static jf_status solve_side(const Normal *normal, double *step) {
    TRY(CALL(normal, solve, corner(normal->factor, normal->order, normal->order),
             normal->side->memory));
    return read_side(normal, step);
}

jf_status normal_solve(Normal *normal, double damping, double *step, bool *solved) {
    const Matrix factor = corner(normal->factor, normal->order, normal->order);
    for (int i = 0; i < normal->order; i++)
        normal->staged[i] = normal->diagonal[i] + damping;
    TRY(jf_buffer_copy(normal->factor, normal->product));
    TRY(jf_buffer_write(normal->side, JF_F64, normal->staged, (size_t)normal->order));
    TRY(CALL(normal, copy, normal->order, normal->side->memory, 1, factor.memory,
             factor.stride + 1));
    TRY(gather_right_side(normal));
    TRY(CALL(normal, factor, factor, solved));
    TRY(follow_first(normal, solved, sizeof *solved));
    return *solved ? solve_side(normal, step) : JF_OK;
}

bool normal_recomputes(const Normal *normal) {
    return !normal->dual && normal->jacobian->has_slabs;
}

/* The vector is [-move, -1], so its product with [J r] is minus the linear model. */
static jf_status subtract_model(const Normal *normal, const jf_buffer *matrix, int64_t rows,
                                void *residuals) {
    return CALL(normal, multiply, corner(matrix, rows, normal->size + 1), true,
                normal->vector->memory, true, residuals);
}

typedef struct {
    const Normal *normal;
    RefList strands;
} Sum;

static jf_status add_remainder(void *context, const JacobianRows *rows) {
    const Sum *sum = context;
    const Normal *normal = sum->normal;
    Ref strand = sum->strands.items[rows->strand];
    void *residuals = element_at(session_buffer(normal->jacobian->session, strand), rows->first);
    TRY(subtract_model(normal, rows->matrix, rows->count, residuals));
    return CALL(normal, multiply, corner(rows->matrix, rows->count, normal->size), false, residuals,
                true, normal->side->memory);
}

static jf_status stack_remainder(const Normal *normal, RefList strands) {
    int64_t first = normal->first_row;
    for (int strand = 0; strand < strands.count; strand++) {
        const jf_buffer *residuals =
            session_buffer(normal->jacobian->session, strands.items[strand]);
        int64_t rows = jacobian_strand_rows(normal->jacobian, strand);
        TRY(CALL(normal, copy, (int)rows, residuals->memory, 1, element_at(normal->side, first),
                 1));
        first += rows;
    }
    return JF_OK;
}

jf_status normal_solve_remainder(Normal *normal, RefList strands, const double *move,
                                 double *step) {
    for (int i = 0; i < normal->size; i++)
        normal->staged[i] = -move[i];
    normal->staged[normal->size] = -1;
    TRY(jf_buffer_write(normal->vector, JF_F64, normal->staged, normal->vector->count));
    TRY(buffer_clear(normal->side));
    TRY(normal->dual ? stack_remainder(normal, strands)
                     : jacobian_revisit(normal->jacobian, add_remainder, &(Sum){normal, strands}));
    TRY(exchange_sum(normal->side));
    if (normal->dual)
        TRY(subtract_model(normal, normal->stack, normal->order, normal->side->memory));
    return solve_side(normal, step);
}
