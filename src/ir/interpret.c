#include "ir/interpret.h"

#include "ir/build.h"
#include "support/convert.h"
#include "support/error.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    Scalar *numbers;
    int users; /* that have yet to run */
} Value;

typedef struct {
    const Function *function;
    const Graph *g;
    Lengths lengths;
    jf_dtype dtype;
    void *const *variables;
    Value *values; /* by position in function->nodes */
} Interpreter;

/* Visits the elements of a shape in order, keeping an offset into each of up to three arrays. */
typedef struct {
    int rank;
    int64_t extents[JF_MAX_RANK], index[JF_MAX_RANK];
    int64_t strides[3][JF_MAX_RANK], at[3];
} Walk;

static Walk walk_over(Shape shape, Lengths lengths) {
    Walk walk = {.rank = shape.rank};
    for (int axis = 0; axis < shape.rank; axis++)
        walk.extents[axis] = lengths[shape.dims[axis]];
    return walk;
}

/* Follows a dense array of `shape`, broadcast to the walk's. */
static void follow(Walk *walk, int which, Shape shape, Lengths lengths) {
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        walk->strides[which][axis + walk->rank - shape.rank] =
            shape.dims[axis] == DIM_ONE ? 0 : stride;
        stride *= lengths[shape.dims[axis]];
    }
}

static void advance(Walk *walk) {
    for (int axis = walk->rank - 1; axis >= 0; axis--) {
        bool wraps = ++walk->index[axis] == walk->extents[axis];
        for (int i = 0; i < 3; i++)
            walk->at[i] += walk->strides[i][axis] * (wraps ? 1 - walk->extents[axis] : 1);
        if (!wraps)
            return;
        walk->index[axis] = 0;
    }
}

static Value *value_of(const Interpreter *in, Ref ref) {
    return &in->values[ref_position(in->function->nodes, ref)];
}

static int64_t count_of(const Interpreter *in, Ref ref) {
    return shape_count(shape_of(in->g, ref), in->lengths);
}

static void run_pointwise(const Interpreter *in, Ref ref, Scalar *out) {
    static const Scalar absent;
    Node node = node_at(in->g, ref);
    Walk walk = walk_over(shape_of(in->g, ref), in->lengths);
    const Scalar *x[3] = {&absent, &absent, &absent};
    for (int i = 0; i < op_info[node.op].arity; i++) {
        x[i] = value_of(in, node.operands[i])->numbers;
        follow(&walk, i, shape_of(in->g, node.operands[i]), in->lengths);
    }
    Type types[3];
    operand_types(in->g, node, types);
    for (int64_t i = 0, count = count_of(in, ref); i < count; i++, advance(&walk))
        out[i] = node.op == OP_BROADCAST ? x[0][walk.at[0]]
                                         : op_evaluate(node.op, types, x[0][walk.at[0]],
                                                       x[1][walk.at[1]], x[2][walk.at[2]]);
}

/* Copies between all of `part` and a range along one axis of `whole`. */
static void copy_range(const Interpreter *in, Ref part, Scalar *part_numbers, Ref whole,
                       Scalar *whole_numbers, int axis, Range range, bool into_whole) {
    Walk walk = walk_over(shape_of(in->g, part), in->lengths);
    follow(&walk, 0, shape_of(in->g, whole), in->lengths);
    walk.at[0] = range.first * walk.strides[0][axis];
    walk.strides[0][axis] *= range.count > 1 ? range.step : 0;
    for (int64_t i = 0, count = count_of(in, part); i < count; i++, advance(&walk)) {
        if (into_whole)
            whole_numbers[walk.at[0]] = part_numbers[i];
        else
            part_numbers[i] = whole_numbers[walk.at[0]];
    }
}

static void run_concat(const Interpreter *in, Ref ref, Scalar *out) {
    Node node = node_at(in->g, ref);
    Range range = {.step = 1};
    for (int i = 0; i < 2; i++) {
        Ref part = node.operands[i];
        range.first += range.count;
        range.count = in->lengths[shape_of(in->g, part).dims[node.axis]];
        copy_range(in, part, value_of(in, part)->numbers, ref, out, node.axis, range, true);
    }
}

static void run_transpose(const Interpreter *in, Ref ref, const Scalar *x, Scalar *out) {
    Node node = node_at(in->g, ref);
    Walk walk = walk_over(shape_of(in->g, ref), in->lengths), dense = walk;
    follow(&dense, 0, shape_of(in->g, node.operands[0]), in->lengths);
    for (int axis = 0; axis < walk.rank; axis++)
        walk.strides[0][axis] = dense.strides[0][transposed_axis(node, axis)];
    for (int64_t i = 0, count = count_of(in, ref); i < count; i++, advance(&walk))
        out[i] = x[walk.at[0]];
}

static void run_reduction(const Interpreter *in, Ref ref, const Scalar *x, Scalar *out) {
    Node node = node_at(in->g, ref);
    Shape source = shape_of(in->g, node.operands[0]), kept = source, reduced = source;
    for (int axis = 0; axis < source.rank; axis++)
        (node.index >> axis & 1 ? &kept : &reduced)->dims[axis] = DIM_ONE;
    Walk results = walk_over(kept, in->lengths), terms = walk_over(reduced, in->lengths);
    follow(&results, 0, source, in->lengths);
    follow(&terms, 0, source, in->lengths);
    int64_t term_count = shape_count(reduced, in->lengths);
    static const Type reals[3] = {TYPE_REAL};
    Op extreme = node.op == OP_MIN ? OP_MINIMUM : OP_MAXIMUM;
    for (int64_t i = 0, count = count_of(in, ref); i < count; i++, advance(&results)) {
        /* Wider than f64, or a long sum would be less accurate than the kernels' that it checks. */
        long double total = node.op == OP_SUM ? 0 : node.op == OP_MIN ? INFINITY : -INFINITY;
        for (int64_t k = 0; k < term_count; k++, advance(&terms)) {
            Scalar term = x[results.at[0] + terms.at[0]];
            total = node.op == OP_SUM
                        ? total + term.real
                        : op_evaluate(extreme, reals, (Scalar){(double)total}, term, term).real;
        }
        out[i].real = (double)total;
    }
}

static void run_matmul(const Interpreter *in, Ref ref, const Scalar *a, Scalar *out) {
    Ref right = operand_of(in->g, ref, 1);
    Shape shape = shape_of(in->g, ref);
    int64_t rows = in->lengths[shape.dims[shape.rank - 2]];
    int64_t columns = in->lengths[shape.dims[shape.rank - 1]];
    int64_t inner = in->lengths[shape_of(in->g, right).dims[shape.rank - 2]];
    for (int64_t row = 0, count = count_of(in, ref); row * columns < count; row++) {
        const Scalar *b = value_of(in, right)->numbers + row / rows * inner * columns;
        for (int64_t k = 0; k < inner; k++)
            for (int64_t column = 0; column < columns; column++)
                out[row * columns + column].real +=
                    a[row * inner + k].real * b[k * columns + column].real;
    }
}

static Scalar evaluate_as(Type type, Op op, Scalar a, Scalar b) {
    return op_evaluate(op, (Type[3]){type, type}, a, b, b);
}

/* A take, or a scatter. */
static void run_indexed(const Interpreter *in, Ref ref, const Scalar *x, Scalar *out) {
    Node node = node_at(in->g, ref);
    const Scalar *rows = value_of(in, node.operands[1])->numbers;
    int64_t count = count_of(in, node.op == OP_TAKE ? ref : node.operands[0]);
    int64_t columns = count ? count / count_of(in, node.operands[1]) : 0;
    for (int64_t i = 0; i < count; i++) {
        int64_t at = rows[i / columns].integer * columns + i % columns;
        if (node.op == OP_TAKE)
            out[i] = x[at];
        else
            out[at] = evaluate_as(node.type, OP_ADD, out[at], x[i]);
    }
}

static void run_recurrence(const Interpreter *in, Ref ref, const Scalar *factors, Scalar *out) {
    Node node = node_at(in->g, ref);
    const Scalar *terms = value_of(in, node.operands[1])->numbers;
    Walk walk = walk_over(shape_of(in->g, ref), in->lengths);
    follow(&walk, 0, shape_of(in->g, ref), in->lengths);
    int64_t back = walk.strides[0][node.axis] * (node.index ? 1 : -1);
    for (int64_t k = 0, count = count_of(in, ref); k < count; k++, advance(&walk)) {
        int64_t i = node.index ? count - 1 - k : k;
        out[i] = terms[i];
        if (walk.index[node.axis])
            out[i] = evaluate_as(node.type, OP_ADD, out[i],
                                 evaluate_as(node.type, OP_MUL, factors[i], out[i + back]));
    }
}

static void note_strays(const Interpreter *in, Node node) {
    const Scalar *indices = value_of(in, node.operands[0])->numbers;
    int64_t length = value_of(in, node.operands[1])->numbers->integer;
    for (int64_t i = count_of(in, node.operands[0]) - 1; i >= 0; i--)
        if (indices[i].integer < -length || indices[i].integer >= length)
            *(int64_t *)in->variables[node_at(in->g, node.operands[2]).index] = indices[i].integer;
}

/* Integers are copied as f64 is: eight bytes, unchanged. */
static jf_dtype stored_as(const Interpreter *in, Node node) {
    return node.type == TYPE_INTEGER ? JF_F64 : in->dtype;
}

static void run_leaf(const Interpreter *in, Node node, Scalar *out, size_t count) {
    if (node.op == OP_SIZE)
        out->integer = in->lengths[node.index];
    else if (node.op == OP_CONST)
        *out = node.type == TYPE_INTEGER ? (Scalar){.integer = (int64_t)node.number}
                                         : (Scalar){node.number};
    else if (node.op == OP_ARRAY)
        convert_elements(out, JF_F64, in->g->arrays.items[node.index].numbers, JF_F64, count);
    else if (node.op == OP_VARIABLE)
        convert_elements(out, JF_F64, in->variables[node.index], stored_as(in, node), count);
    else
        for (size_t i = 0; i < count; i++)
            out[i].integer = (int64_t)i;
}

/* `out` starts as zeros. */
static void run_node(const Interpreter *in, Ref ref, Scalar *out, size_t count) {
    Node node = node_at(in->g, ref);
    if (op_info[node.op].arity == 0) {
        run_leaf(in, node, out, count);
        return;
    }
    Ref source = node.operands[0];
    Scalar *x = value_of(in, source)->numbers;
    if (node.op == OP_INDEX)
        note_strays(in, node);
    if (op_is_pointwise(node.op) || node.op == OP_BROADCAST)
        run_pointwise(in, ref, out);
    else if (op_is_reduction(node.op))
        run_reduction(in, ref, x, out);
    else if (node.op == OP_RESHAPE)
        memcpy(out, x, count * sizeof *out);
    else if (node.op == OP_TRANSPOSE)
        run_transpose(in, ref, x, out);
    else if (node.op == OP_SLICE)
        copy_range(in, ref, out, source, x, node.axis, node_range(in->g, ref, in->lengths), false);
    else if (node.op == OP_PAD)
        copy_range(in, source, x, ref, out, node.axis, node_range(in->g, ref, in->lengths), true);
    else if (node.op == OP_CONCAT)
        run_concat(in, ref, out);
    else if (op_is_indexed(node.op))
        run_indexed(in, ref, x, out);
    else if (node.op == OP_RECURRENCE)
        run_recurrence(in, ref, x, out);
    else
        run_matmul(in, ref, x, out);
}

static void count_users(const Interpreter *in) {
    FOR_EACH (ref, in->function->nodes)
        for (int i = 0; i < op_info[op_of(in->g, *ref)].arity; i++)
            value_of(in, operand_of(in->g, *ref, i))->users++;
    FOR_EACH (assignment, in->function->assignments)
        value_of(in, assignment->value)->users++;
}

static jf_status run_all(const Interpreter *in) {
    FOR_EACH (ref, in->function->nodes) {
        size_t count = (size_t)count_of(in, *ref);
        Scalar *out = value_of(in, *ref)->numbers = calloc(count + 1, sizeof *out);
        if (!out)
            return FAIL(JF_ERROR_MEMORY, "out of memory: the interpreter needs %zu more bytes",
                        count * sizeof *out);
        run_node(in, *ref, out, count);
        for (size_t i = 0; stored_as(in, node_at(in->g, *ref)) == JF_F32 && i < count; i++)
            out[i].real = (float)out[i].real;
        for (int i = 0; i < op_info[op_of(in->g, *ref)].arity; i++) {
            Value *operand = value_of(in, operand_of(in->g, *ref, i));
            if (--operand->users == 0) {
                free(operand->numbers);
                operand->numbers = NULL;
            }
        }
    }
    FOR_EACH (assignment, in->function->assignments)
        convert_elements(in->variables[assignment->variable],
                         stored_as(in, node_at(in->g, assignment->value)),
                         value_of(in, assignment->value)->numbers, JF_F64,
                         (size_t)count_of(in, assignment->value));
    return JF_OK;
}

jf_status interpret(const Function *function, Lengths lengths, jf_dtype dtype,
                    void *const *variables) {
    function = function->plain;
    Interpreter in = {function, function->graph, lengths, dtype, variables, NULL};
    in.values = calloc((size_t)function->nodes.count + 1, sizeof *in.values);
    if (!in.values)
        return FAIL_MEMORY();
    count_users(&in);
    jf_status status = run_all(&in);
    for (int i = 0; i < function->nodes.count; i++)
        free(in.values[i].numbers);
    free(in.values);
    return status;
}
