#include "lang/builtins.h"

#include "lang/lexer.h"

#include <jetfuse/builtins.h>

#include <string.h>

static const Callable *const PARTS[] = {
    OPERATORS,         LIST_BUILTINS,     ARRAY_BUILTINS, NUMERIC_BUILTINS,
    INDEXING_BUILTINS, CALCULUS_BUILTINS, MODEL_BUILTINS, GEOMETRY_BUILTINS,
};

static Item apply_pointwise(Reader *r, const Call *call) {
    const jf_value *operands = item_values(r, call->arguments, call->count);
    return item_built(r, call->at, jf_apply(r->g, call->callable->name, call->count, operands));
}

static Callable pointwise_row(const jf_pointwise_info *info) {
    static const char *const parameters[][4] = {{"x"}, {"a", "b"}, {"condition", "a", "b"}};
    static const char *const docs[] = {"The function of this name, of each element.",
                                       "The function of this name, of each pair of elements.",
                                       "a where the condition is not 0, and else b."};
    int form = info->operand_count - 1;
    return (Callable){info->name, parameters[form], apply_pointwise, docs[form]};
}

/* The index-th row of the parts, or the first that has the name. Counts `index` down. */
static const Callable *written_row(int *index, const Token *name) {
    for (int part = 0; part < LENGTH_OF(PARTS); part++)
        for (const Callable *row = PARTS[part]; row->name; row++)
            if (name ? token_is(*name, row->name) : (*index)-- == 0)
                return row;
    return NULL;
}

static bool has_written_row(const char *name) {
    return written_row(NULL, &(Token){.text = name, .length = (int)strlen(name)});
}

/* The written rows, then the pointwise functions that have none. All zeros past the last. */
static Callable row_at(int index) {
    const Callable *row = written_row(&index, NULL);
    if (row)
        return *row;
    for (int i = 0; jf_pointwise_at(i); i++)
        if (!has_written_row(jf_pointwise_at(i)->name) && index-- == 0)
            return pointwise_row(jf_pointwise_at(i));
    return (Callable){0};
}

const Callable *builtin_find(Reader *r, Token name, bool or_operator) {
    const Callable *row = written_row(NULL, &name);
    if (row)
        return row->symbol && !or_operator ? NULL : row;
    for (int i = 0; jf_pointwise_at(i); i++) {
        if (token_is(name, jf_pointwise_at(i)->name)) {
            Callable *made = reader_alloc(r, 1, sizeof *made);
            *made = pointwise_row(jf_pointwise_at(i));
            return made;
        }
    }
    return NULL;
}

const char *jf_builtin_name(int index) { return row_at(index).name; }
const char *jf_builtin_doc(int index) { return row_at(index).doc; }
const char *jf_builtin_operator(int index) { return row_at(index).symbol; }
bool jf_builtin_is_network(int index) { return row_at(index).defines_network; }

const char *jf_builtin_parameter(int index, int place) {
    const char *const *parameter = row_at(index).parameters;
    for (; parameter && *parameter; parameter++)
        if (place-- == 0)
            return *parameter;
    return NULL;
}
