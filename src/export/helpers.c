#include "export/helpers.h"

#include <string.h>

extern const char embedded_scalar_ops_h[], embedded_vec_h[], embedded_functions_h[],
    embedded_multiply_h[], embedded_export_vectors_h[], embedded_export_numbers_h[],
    embedded_export_cuda_cuh[], embedded_export_common_h[];

static const char *const OPERANDS[] = {"", "a", "a, b", "a, b, c"};

/* An exported function has nowhere to report an index, so the gather gives NaN for it. */
static const char UNCHECKED_INDEX[] = "((void)c, a < 0 ? a + b : a)";

Helpers *helpers_create(const Interface *interface) {
    Arena *arena = interface->arena;
    Helpers *helpers = ARENA_NEW(arena, Helpers, 1);
    *helpers = (Helpers){interface, {arena}, {arena}, {arena}, {arena}};
    library_add(&helpers->vectors, embedded_export_vectors_h);
    library_add(&helpers->vectors, embedded_vec_h);
    library_add(&helpers->vectors, embedded_functions_h);
    library_add(&helpers->vectors, embedded_multiply_h); /* for transpose() */
    library_add(&helpers->numbers, interface->options.target == JF_EXPORT_CUDA
                                       ? embedded_export_cuda_cuh
                                       : embedded_export_numbers_h);
    library_add(&helpers->common, embedded_export_common_h);
    library_add(&helpers->common, embedded_scalar_ops_h);
    text_printf(&helpers->needs, "LANES LANE INLINE OUTLINED SCALAR UNROLLED LOOP splat vec_fma");
    return helpers;
}

bool helpers_define(const Helpers *helpers, const char *name) {
    return library_find(&helpers->vectors, name) || library_find(&helpers->numbers, name) ||
           library_find(&helpers->common, name);
}

/* Whether the expression in an op's row is its operand, or has one arithmetic operator. */
static bool is_arithmetic(const char *row) {
    return strcmp(row, "a") == 0 || strcmp(row, "-a") == 0 ||
           (strlen(row) == strlen("a + b") && strchr("+-*/", row[2]));
}

/* A call on a, b and c of the function for vectors that means what the op does; or NULL. */
static const char *vector_form(Helpers *helpers, const OpInfo *info) {
    static const char *const parameters[] = {"", "vec a", "vec a, vec b", "vec a, vec b, vec c"};
    Arena *arena = helpers->interface->arena;
    const char *row = info->expression, *arguments = row + name_length(row), *body = row;
    const char *name = arena_printf(arena, "vec_%s", info->name);
    if (library_find(&helpers->vectors, name)) {
        arguments = arena_printf(arena, "(%s)", OPERANDS[info->arity]);
    } else {
        bool is_call =
            *arguments == '(' && strspn(arguments + 1, "abc-, ") + 2 == strlen(arguments);
        name = arena_printf(arena, "vec_%.*s", (int)(arguments - row), row);
        if (!is_call || !library_find(&helpers->vectors, name))
            return NULL;
        body = arena_printf(arena, "%s(%s)", name + strlen("vec_"), OPERANDS[info->arity]);
    }
    if (!library_find(&helpers->numbers, name))
        library_add(&helpers->numbers, arena_printf(arena, "INLINE vec %s(%s) { return %s; }\n",
                                                    name, parameters[info->arity], body));
    text_printf(&helpers->needs, " %s", name);
    return arena_printf(arena, "%s%s", name, arguments);
}

static bool takes_integers(Op op, const Type *types) {
    bool any = op_result_type(op, types) == TYPE_INTEGER;
    for (int i = 0; i < op_info[op].arity; i++)
        any |= types[i] == TYPE_INTEGER;
    return any;
}

/* A call of a function that is made of the op's row, and goes lane by lane. */
static const char *lane_form(Helpers *helpers, Op op, const Type *types) {
    Arena *arena = helpers->interface->arena;
    const OpInfo *info = &op_info[op];
    bool gives_integer = op_result_type(op, types) == TYPE_INTEGER;
    /* Integers wrap around, as only unsigned ones do in C. */
    const char *integer = gives_integer && is_arithmetic(info->expression) ? "uint64_t" : "int64_t";
    Text head = {arena}, body = {arena, .depth = 2};
    for (int i = 0; i < info->arity; i++) {
        int letter = 'a' + i;
        text_printf(&head, "%s%s %c_lanes", i ? ", " : "",
                    types[i] == TYPE_INTEGER ? "ivec" : "vec", letter);
        if (types[i] == TYPE_INTEGER)
            text_line(&body, "const %s %c = %c_lanes.lanes[lane];", integer, letter, letter);
        else
            text_line(&body, "const real %c = LANE(%c_lanes, lane);", letter, letter);
    }
    text_line(&body, "%s = %s;", gives_integer ? "x.lanes[lane]" : "LANE(x, lane)",
              op == OP_INDEX ? UNCHECKED_INDEX : info->expression);
    const char *type = gives_integer ? "ivec" : "vec";
    const char *name =
        arena_printf(arena, "lanes_%s%s", takes_integers(op, types) ? "integer_" : "", info->name);
    library_add(&helpers->common,
                arena_printf(arena,
                             "OUTLINED %s %s(%s) {\n    %s x = %s(0);\n"
                             "    for (int lane = 0; lane < LANES; lane++) {\n%s    }\n"
                             "    return x;\n}\n",
                             type, name, text_chars(&head), type,
                             gives_integer ? "integer_splat" : "splat", text_chars(&body)));
    return arena_printf(arena, "%s(%s)", name, OPERANDS[info->arity]);
}

const char *helpers_apply(Helpers *helpers, Op op, const Type *types, const char *const *operands) {
    const char *row = op_info[op].expression;
    const char *form = takes_integers(op, types) ? NULL
                       : is_arithmetic(row)      ? row
                                                 : vector_form(helpers, &op_info[op]);
    Text text = {helpers->interface->arena};
    for (const char *at = form ? form : lane_form(helpers, op, types); *at;) {
        size_t length = name_length(at);
        if (length == 1)
            text_printf(&text, "%s", operands[*at - 'a']);
        else
            text_append(&text, at, length ? length : 1);
        at += length ? length : 1;
    }
    return text_chars(&text);
}
