/* Reads shapes such as "N + 1, 3". A size is a sum of products of numbers and names. */
#include "api/builder.h"

#include <inttypes.h>
#include <string.h>

enum { NO_DIM = -1 };

typedef struct {
    Graph *g;
    const char *what, *at;
} Parser;

static bool accept(Parser *p, const char *mark) {
    p->at += strspn(p->at, " ");
    bool found = strncmp(p->at, mark, strlen(mark)) == 0;
    p->at += found ? strlen(mark) : 0;
    return found;
}

/* A name, a number, or '@' and the index of a derived size. */
static Dim parse_factor(Parser *p) {
    bool derived = accept(p, "@");
    const char *start = p->at;
    if (!derived && name_length(start)) {
        p->at += name_length(start);
        return dim_named(p->g, p->what, start, name_length(start));
    }
    int64_t length = 0;
    for (; *p->at >= '0' && *p->at <= '9'; p->at++)
        if ((length = 10 * length + (*p->at - '0')) > JF_MAX_ELEMENTS)
            graph_fail(p->g, JF_ERROR_LIMIT, "%s: a size is above %" PRId64, p->what,
                       JF_MAX_ELEMENTS);
    if (p->at == start || (derived && length >= p->g->dims.count))
        return NO_DIM;
    return derived ? (Dim)length : dim_literal(p->g, length);
}

static Dim parse_product(Parser *p) {
    Dim dim = parse_factor(p);
    for (bool times; dim != NO_DIM && ((times = accept(p, "*")) || accept(p, "//"));) {
        Dim other = parse_factor(p);
        if (other == NO_DIM || (!times && dim_length(p->g, other) == 0))
            return NO_DIM;
        dim = (times ? dim_product : dim_quotient)(p->g, dim, other);
        shape_check_limit(p->g, p->what, (Shape){1, {dim}});
    }
    return dim;
}

static Dim parse_sum(Parser *p) {
    Dim dim = parse_product(p);
    for (bool plus; dim != NO_DIM && ((plus = accept(p, "+")) || accept(p, "-"));) {
        Dim other = parse_product(p);
        if (other == NO_DIM)
            return NO_DIM;
        if (dim_length(p->g, other) != 0)
            dim = (plus ? dim_sum : dim_difference)(p->g, dim, other);
        shape_check_limit(p->g, p->what, (Shape){1, {dim}});
    }
    return dim;
}

static Dim remaining_dim(Graph *g, const char *text, Shape source, Shape others) {
    Dim count = shape_span(g, source, 0, source.rank), rest = shape_span(g, others, 0, others.rank);
    int64_t length = dim_length(g, count), divisor = dim_length(g, rest);
    if (divisor == 0 || (length >= 0 && divisor > 0 && length % divisor))
        graph_fail(g, JF_ERROR_SHAPE, "reshape: %s does not fit [%s]",
                   shape_text(g, source, NULL).chars, text);
    return dim_quotient(g, count, rest);
}

Shape shape_parse(Graph *g, const char *what, const char *text, const Shape *source) {
    Shape shape = {0};
    int open_axis = -1;
    for (Parser p = {g, what, text ? text : ""}; p.at[strspn(p.at, " ")];) {
        bool open = source && open_axis < 0 && accept(&p, "-1");
        open_axis = open ? shape.rank : open_axis;
        Dim dim = open ? DIM_ONE : parse_sum(&p);
        if (dim == NO_DIM || (!accept(&p, ",") && *p.at))
            graph_fail(g, JF_ERROR_SHAPE, "%s: \"%s\" is not a shape such as \"N, 3\"%s", what,
                       text, source ? ", with -1 at most once" : "");
        shape = shape_with(g, shape, shape.rank, dim);
    }
    if (open_axis >= 0)
        shape.dims[open_axis] = remaining_dim(g, text, *source, shape);
    return shape;
}

Dim size_parse(Graph *g, const char *what, const char *text) {
    Shape shape = shape_parse(g, what, text, NULL);
    if (shape.rank != 1)
        graph_fail(g, JF_ERROR_SHAPE, "%s: it takes one size, such as \"N\"", what);
    return shape.dims[0];
}

jf_value jf_size_value(jf_graph *g, const char *size) {
    ENTER_BUILDER(g, NO_VALUE);
    Dim dim = size_parse(g, "size", size);
    return builder_leave(g, dim_length(g, dim) < 0 ? size_integer(g, dim) : size_value(g, dim));
}
