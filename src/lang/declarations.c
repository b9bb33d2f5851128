/* The statements that declare a size or an array. */
#include "lang/lexer.h"
#include "lang/names.h"
#include "lang/statements.h"
#include "lang/syntax.h"

#include <jetfuse/arrays.h>
#include <jetfuse/model.h>

#include <inttypes.h>

/* NAME[SIZE, ...] */
typedef struct {
    Token token;
    const char *name, *shape;
    Item sizes[JF_MAX_RANK];
    int rank;
} Declaration;

void read_size(Reader *r) {
    Token name = token_expect_name(r, "the size's name");
    if (!token_accept(r, "=")) {
        symbol_define_size(r, name);
        return;
    }
    Item length = read_expression(r);
    if (length.kind == ITEM_SIZE)
        symbol_define(r, name, length);
    else
        jf_default_size(r->g, symbol_define_size(r, name)->name, item_integer(r, length, "a size"));
    reader_check(r, length.at);
}

/* A bare name is a size that data will bind, unless the file has made it a number. */
static Item read_declared_size(Reader *r) {
    Token token = r->cursor.token;
    if (token.kind == TOKEN_NAME && !binding_find(r, token) &&
        (token_is(token_peek(r), ",") || token_is(token_peek(r), "]"))) {
        const Symbol *symbol = symbol_find(r, token);
        if (!symbol || (symbol->item.kind != ITEM_NUMBER && symbol->item.kind != ITEM_SIZE))
            symbol_define_size(r, token);
    }
    r->in_shape = true;
    Item size = read_expression(r);
    r->in_shape = false;
    if (*item_size(r, size) == '-')
        reader_fail(r, JF_ERROR_SHAPE, size.at,
                    "a size cannot be negative\ngive one that the data decides a name, such as N");
    return size;
}

static Declaration read_declaration(Reader *r) {
    Declaration d = {token_expect_name(r, "a name")};
    symbol_check_free(r, d.token);
    d.name = name_in_pass(r, d.token);
    if (token_is(r->cursor.token, "("))
        reader_fail(r, JF_ERROR_SYNTAX, r->cursor.token.at,
                    "a shape takes square brackets\nwrite %s[N, 1]", d.name);
    for (bool shaped = token_accept(r, "["); shaped && token_more(r, d.rank, "]");) {
        if (d.rank == JF_MAX_RANK)
            reader_fail(r, JF_ERROR_LIMIT, r->cursor.token.at, "a shape has more than %d axes",
                        JF_MAX_RANK);
        d.sizes[d.rank++] = read_declared_size(r);
    }
    d.shape = item_shape(r, (Item){ITEM_LIST, d.token.at, .elements = d.sizes, .count = d.rank});
    reader_locate(r, d.token.at);
    return d;
}

/* The right side, which the declaration cannot do without. */
static Item read_start(Reader *r, const Declaration *d, const char *example) {
    if (!token_accept(r, "="))
        reader_fail(r, JF_ERROR_SYNTAX, r->cursor.token.at,
                    "expected '=' and what %s starts from\nfor example: = %s", d->name, example);
    Item start = read_expression(r);
    reader_locate(r, d->token.at);
    return start;
}

/* Whether ": int" follows. */
static bool read_type(Reader *r) {
    if (!token_accept(r, ":") || token_accept(r, "float"))
        return false;
    token_expect(r, "int", "int or float");
    return true;
}

static void define(Reader *r, const Declaration *d, jf_value value) {
    symbol_define(r, d->token, item_built(r, d->token.at, value));
}

void read_input(Reader *r) {
    Declaration d = read_declaration(r);
    bool is_int = read_type(r);
    if (token_is(r->cursor.token, ","))
        reader_fail(r, JF_ERROR_SYNTAX, r->cursor.token.at,
                    "a statement declares one input\ngive each a line of its own");
    if (is_int) {
        bool has_default = token_is(r->cursor.token, "=");
        jf_value fallback =
            has_default ? item_as_integer(r, read_start(r, &d, "0")) : (jf_value){0};
        define(r, &d, jf_input_int(r->g, d.name, d.shape, fallback));
    } else if (token_is(r->cursor.token, "="))
        define(r, &d, jf_input_or(r->g, d.name, d.shape, item_value(r, read_start(r, &d, "0"))));
    else
        define(r, &d, jf_input(r->g, d.name, d.shape));
}

void read_param(Reader *r) {
    Declaration d = read_declaration(r);
    Item start = read_start(r, &d, d.rank > 1 ? "glorot()" : "0");
    define(r, &d, jf_param(r->g, d.name, d.shape, item_value(r, start)));
}

/* Only the first size is the batch's own; the others must repeat the data's. */
static jf_value declare_batch(Reader *r, const Declaration *d, Item batch, int64_t every) {
    int rank = jf_rank(r->g, batch.value);
    if (d->rank != rank || rank == 0)
        reader_fail(r, JF_ERROR_SHAPE, d->token.at,
                    "a batch has the axes of its data, rows first: %d, not %d", rank, d->rank);
    for (int axis = 1; axis < rank; axis++) {
        int64_t length = jf_length(r->g, batch.value, axis);
        if (length != (d->sizes[axis].size ? -1 : item_integer(r, d->sizes[axis], "a size")))
            reader_fail(r, JF_ERROR_SHAPE, d->sizes[axis].at,
                        "a batch has the sizes of its data beyond the first");
    }
    return jf_batch(r->g, d->name, batch.value, item_size(r, d->sizes[0]), every);
}

void read_draw(Reader *r) {
    Declaration d = read_declaration(r);
    bool is_int = read_type(r);
    Item source = read_start(r, &d, "uniform(0, 1)");
    if (is_int && (source.kind != ITEM_BATCH || !jf_is_int(r->g, source.value)))
        reader_fail(r, JF_ERROR_GRAPH, source.at,
                    "only a batch of integers draws integers\n"
                    "draw reals, and convert them with int()");
    int64_t every = 1;
    if (token_accept(r, "once"))
        every = 0;
    else if (token_accept(r, "every"))
        every = item_integer(r, read_expression(r), "every");
    define(r, &d,
           source.kind == ITEM_BATCH
               ? declare_batch(r, &d, source, every)
               : jf_draw(r->g, d.name, d.shape, item_value(r, source), every));
}
