#include "lang/print.h"

#include "ir/autodiff/derivative.h"
#include "model/draw.h"
#include "model/geometry/node.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { NUMBERS_PER_LINE = 8 };

#define FORMAT(...) arena_printf(&p->g->scratch, __VA_ARGS__)

bool is_name_taken(const Printer *p, const char *name) {
    return graph_find(p->g, name) != NO_REF ||
           table_get(&p->g->size_index, name, strlen(name)) != TABLE_MISSING;
}

const char *print_temporary(Printer *p, const char *text) {
    const char *name;
    do
        name = arena_printf(&p->g->scratch, "v%d", ++p->made_names);
    while (is_name_taken(p, name));
    text_printf(&p->text, "%s = %s\n", name, text);
    return name;
}

static const struct {
    const char *mark;
    Binds binds;
} INFIXES[OP_COUNT] = {
    [OP_ADD] = {" + ", BINDS_SUM},           [OP_SUB] = {" - ", BINDS_SUM},
    [OP_MUL] = {" * ", BINDS_PRODUCT},       [OP_DIV] = {" / ", BINDS_PRODUCT},
    [OP_MATMUL] = {" @ ", BINDS_PRODUCT},    [OP_POW] = {"**", BINDS_POWER},
    [OP_LESS] = {" < ", BINDS_COMPARISON},   [OP_LESS_EQUAL] = {" <= ", BINDS_COMPARISON},
    [OP_QUOTIENT] = {" // ", BINDS_PRODUCT}, [OP_MODULO] = {" % ", BINDS_PRODUCT},
    [OP_BIT_AND] = {" & ", BINDS_AND},       [OP_BIT_OR] = {" | ", BINDS_OR},
    [OP_EQUAL] = {" == ", BINDS_COMPARISON}, [OP_NOT_EQUAL] = {" != ", BINDS_COMPARISON},
};

/* A function's name, or else an operator. */
static const struct {
    const char *name, *mark;
    int operands;
} SHAPES[] = {
    [GEOMETRY_BOX] = {"box", ", ", 2},         [GEOMETRY_INTERVAL] = {"interval", ", ", 2},
    [GEOMETRY_BALL] = {"ball", ", ", 2},       [GEOMETRY_CYLINDER] = {"cylinder", ", ", 3},
    [GEOMETRY_POLYGON] = {"polygon", ", ", 1}, [GEOMETRY_POLYHEDRON] = {"polyhedron", ", ", 1},
    [GEOMETRY_UNION] = {"", " | ", 2},         [GEOMETRY_INTERSECTION] = {"", " & ", 2},
    [GEOMETRY_DIFFERENCE] = {"", " - ", 2},    [GEOMETRY_CROSSED] = {"", " * ", 2},
    [GEOMETRY_TESTED] = {NULL, ", ", 2},
};

RefList written_operands(Printer *p, Ref ref) {
    Graph *g = p->g;
    Node node = node_at(g, ref);
    RefList operands = {0};
    if (node.op == OP_VARIABLE && variable_of(g, ref)->initial != NO_REF)
        PUSH(&g->scratch, operands, variable_of(g, ref)->initial);
    int count = node.op == OP_GEOMETRY                       ? SHAPES[node.index].operands
                : is_on_shape(g, ref) || node.op == OP_INDEX ? 1
                                                             : op_info[node.op].arity;
    for (int i = node.op == OP_DERIVATIVE; ref != p->step && i < count; i++)
        PUSH(&g->scratch, operands, node.operands[i]);
    /* A Laplacian's variables are kept joined, the first innermost. */
    while (node.op == OP_DERIVATIVE && operands.count <= node.axis) {
        Node joined = node_at(g, operands.items[1]);
        PUSH(&g->scratch, operands, NO_REF);
        for (int i = operands.count - 1; i > 2; i--)
            operands.items[i] = operands.items[i - 1];
        operands.items[1] = joined.operands[0];
        operands.items[2] = joined.operands[1];
    }
    return operands;
}

/* A node's phrase, in brackets unless it binds at least so tightly. */
static const char *quote(Printer *p, Ref ref, Binds least) {
    Phrase phrase = p->phrases[ref];
    return phrase.binds >= least ? phrase.text : FORMAT("(%s)", phrase.text);
}

static const char *number_phrase(Printer *p, double number) {
    if (isinf(number) && is_name_taken(p, "inf"))
        return number < 0 ? "-1e999" : "1e999";
    if (isnan(number) && is_name_taken(p, "nan"))
        return "(0 / 0)";
    return FORMAT("%s", number_text(number, JF_F64).chars);
}

static const char *range_phrase(Printer *p, Slice slice) {
    return FORMAT("%s:%s%s", slice.start == JF_OPEN ? "" : FORMAT("%" PRId64, slice.start),
                  slice.stop == JF_OPEN ? "" : FORMAT("%" PRId64, slice.stop),
                  slice.step == 1 ? "" : FORMAT(":%" PRId64, slice.step));
}

static const char *spell_size(Printer *p, Dim dim) {
    DimRule rule = p->g->dims.items[dim];
    const char *left = p->sizes[rule.left], *right = p->sizes[rule.right];
    if (rule.kind == DIM_SLICE)
        return print_temporary(p, FORMAT("len(broadcast(0, [%s])[%s])", left,
                                         range_phrase(p, p->g->slices.items[rule.value])));
    if (rule.kind != DIM_LITERAL && rule.kind != DIM_NAMED)
        return print_temporary(
            p, FORMAT("len(broadcast(0, [%s%s%s]))", left, dim_operator(rule), right));
    const char *name = dim_spelling(p->g, dim);
    bool is_value_too = rule.kind == DIM_NAMED && graph_find(p->g, name) != NO_REF;
    return is_value_too ? print_temporary(p, FORMAT("len(broadcast(0, [%s]))", name)) : name;
}

static const char *size_phrase(Printer *p, Dim dim) {
    LIST(Dim) pending = {0};
    for (PUSH(&p->g->scratch, pending, dim); pending.count;) {
        Dim next = pending.items[pending.count - 1];
        DimRule rule = p->g->dims.items[next];
        bool derived = rule.kind != DIM_LITERAL && rule.kind != DIM_NAMED;
        if (p->sizes[next])
            pending.count--;
        else if (derived && !(p->sizes[rule.left] && p->sizes[rule.right]))
            PUSH(&p->g->scratch, pending, p->sizes[rule.left] ? rule.right : rule.left);
        else
            p->sizes[next] = spell_size(p, next);
    }
    return p->sizes[dim];
}

/* `open` is an axis to write as -1, or is itself -1. */
static const char *open_shape_phrase(Printer *p, Shape shape, int open) {
    const char *sizes = "";
    for (int axis = 0; axis < shape.rank; axis++)
        sizes = FORMAT("%s%s%s", sizes, axis ? ", " : "",
                       axis == open ? "-1" : size_phrase(p, shape.dims[axis]));
    return FORMAT("[%s]", sizes);
}

const char *shape_phrase(Printer *p, Shape shape) { return open_shape_phrase(p, shape, -1); }

/* An axis of derived size that is just what the others leave of the source, or -1. */
static int remaining_axis(Graph *g, Shape source, Shape shape) {
    Dim count = shape_span(g, shape, 0, shape.rank);
    if (count != shape_span(g, source, 0, source.rank) || dim_length(g, count) >= 0)
        return -1;
    for (int axis = 0; axis < shape.rank; axis++)
        if (dim_length(g, shape.dims[axis]) < 0 &&
            g->dims.items[shape.dims[axis]].kind != DIM_NAMED)
            return axis;
    return -1;
}

static const char *array_phrase(Printer *p, Ref ref) {
    ConstantArray array = p->g->arrays.items[node_at(p->g, ref).index];
    Shape shape = shape_of(p->g, ref);
    if (array.count == 0)
        return FORMAT("reshape([], %s)", shape_phrase(p, shape));
    Text text = {.arena = &p->g->scratch};
    for (int64_t i = 0; i < array.count; i++) {
        int opened = 0; /* lists that start at this element */
        for (int64_t span = 1; opened < shape.rank; opened++)
            if (i % (span *= dim_length(p->g, shape.dims[shape.rank - 1 - opened])))
                break;
        if (i)
            text_printf(&text, "%.*s,%s", opened, "]]]]]]]]",
                        i % NUMBERS_PER_LINE ? " " : "\n    ");
        text_printf(&text, "%.*s%s", opened, "[[[[[[[[", number_phrase(p, array.numbers[i]));
    }
    text_printf(&text, "%.*s", shape.rank, "]]]]]]]]");
    return text_chars(&text);
}

/* The phrases of the written operands, parted by commas or by the operator of shapes. */
static const char *arguments(Printer *p, Ref ref) {
    Text text = {.arena = &p->g->scratch};
    RefList operands = written_operands(p, ref);
    const char *mark =
        op_of(p->g, ref) == OP_GEOMETRY ? SHAPES[geometry_kind(p->g, ref)].mark : ", ";
    FOR_EACH (operand, operands)
        text_printf(&text, "%s%s", text.length ? mark : "", p->phrases[*operand].text);
    return text_chars(&text);
}

static const char *axes_phrase(Printer *p, Ref ref) {
    Node node = node_at(p->g, ref);
    const char *axes = "";
    for (int axis = 0; axis < shape_of(p->g, node.operands[0]).rank; axis++)
        if (node.op == OP_TRANSPOSE || node.index >> axis & 1)
            axes = FORMAT("%s%s%d", axes, *axes ? ", " : "",
                          node.op == OP_TRANSPOSE ? transposed_axis(node, axis) : axis);
    return FORMAT("[%s]", axes);
}

static const char *atom_phrase(Printer *p, Ref ref) {
    static const char *const derivatives[] = {[DERIVATIVE_D] = "d",
                                              [DERIVATIVE_LAPLACIAN] = "laplacian",
                                              [DERIVATIVE_GRADIENT] = "gradient",
                                              [DERIVATIVE_GRAD] = "grad"};
    static const char *const distributions[] = {[DISTRIBUTION_NORMAL] = "normal",
                                                [DISTRIBUTION_UNIFORM] = "uniform",
                                                [DISTRIBUTION_HALTON] = "halton",
                                                [DISTRIBUTION_INSIDE] = "inside",
                                                [DISTRIBUTION_BOUNDARY] = "boundary"};
    Node node = node_at(p->g, ref);
    Shape shape = shape_of(p->g, ref);
    const char *name = op_info[node.op].name, *all = arguments(p, ref);
    switch (node.op) {
    case OP_IOTA:
        return FORMAT("arange(%s)", size_phrase(p, shape.dims[0]));
    case OP_TO_INTEGER:
        return FORMAT("int(floor(%s))", all);
    case OP_INDEX: /* which reading checks again */
        return quote(p, node.operands[0], BINDS_ATOM);
    case OP_TAKE:
        return FORMAT("%s[%s]", quote(p, node.operands[0], BINDS_ATOM),
                      p->phrases[node.operands[1]].text);
    case OP_SCATTER:
        return FORMAT("segment_sum(%s, %s)", all, size_phrase(p, shape.dims[0]));
    case OP_RECURRENCE:
        return FORMAT("recurrence(%s, axis=%d)", all, node.axis);
    case OP_SIZE:
        return size_phrase(p, (Dim)node.index);
    case OP_TO_REAL:
        return FORMAT("float(%s)", all);
    case OP_ARRAY:
        return array_phrase(p, ref);
    case OP_BROADCAST:
        return FORMAT("broadcast(%s, %s)", all, shape_phrase(p, shape));
    case OP_RESHAPE: {
        int open = remaining_axis(p->g, shape_of(p->g, node.operands[0]), shape);
        return FORMAT("reshape(%s, %s)", all, open_shape_phrase(p, shape, open));
    }
    case OP_TRANSPOSE:
        return shape.rank == 2 ? FORMAT("%s.T", quote(p, node.operands[0], BINDS_ATOM))
                               : FORMAT("transpose(%s, %s)", all, axes_phrase(p, ref));
    case OP_SLICE:
        if (p->g->slices.items[node.index].end == SLICE_HEAD)
            return FORMAT("take(%s, arange(%s), %d)", all, size_phrase(p, shape.dims[node.axis]),
                          node.axis);
        return FORMAT("%s[%.*s%s]", quote(p, node.operands[0], BINDS_ATOM), 3 * node.axis,
                      ":, :, :, :, :, :, :, ", range_phrase(p, p->g->slices.items[node.index]));
    case OP_CONCAT:
        return FORMAT("concat([%s], axis=%d)", all, node.axis);
    case OP_DISTRIBUTION:
        return node.index == DISTRIBUTION_GLOROT ? "glorot()"
                                                 : FORMAT("%s(%s)", distributions[node.index], all);
    case OP_GEOMETRY: /* a shape and its test are two arguments of a distribution */
        return SHAPES[node.index].name ? FORMAT("%s(%s)", SHAPES[node.index].name, all) : all;
    case OP_DERIVATIVE:
        return FORMAT("%s(%s)", derivatives[node.index], all);
    default:
        if (op_is_reduction(node.op) && shape.rank)
            return FORMAT("%s(%s, axis=%s)", name, all, axes_phrase(p, ref));
        return FORMAT("%s(%s)", name, all);
    }
}

Phrase node_phrase(Printer *p, Ref ref) {
    Node node = node_at(p->g, ref);
    if (node.op == OP_CONST && node.type == TYPE_INTEGER)
        return (Phrase){FORMAT("int(%.0f)", node.number), BINDS_ATOM};
    if (node.op == OP_CONST)
        return (Phrase){number_phrase(p, node.number),
                        signbit(node.number) ? BINDS_SIGN : BINDS_ATOM};
    if (node.op == OP_NEG)
        return (Phrase){FORMAT("-%s", quote(p, node.operands[0], BINDS_POWER)), BINDS_SIGN};
    if (!INFIXES[node.op].mark)
        return (Phrase){atom_phrase(p, ref), BINDS_ATOM};

    /* Brackets keep the order of operations, on which rounding depends. */
    Binds binds = INFIXES[node.op].binds;
    bool groups_left = binds == BINDS_SUM || binds == BINDS_PRODUCT;
    const char *left = quote(p, node.operands[0], groups_left ? binds : binds + 1);
    const char *right =
        quote(p, node.operands[1], binds == BINDS_COMPARISON ? BINDS_SUM : binds + 1);
    return (Phrase){FORMAT("%s%s%s", left, INFIXES[node.op].mark, right), binds};
}
