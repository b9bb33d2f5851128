/* The tree of an expression, with its names resolved.
 *
 * Operators that apply from left to right are links of one flat chain, so a tree is only as deep as
 * its brackets, however long the sum. */
#ifndef JF_LANG_SYNTAX_H
#define JF_LANG_SYNTAX_H

#include "lang/item.h"

/* The comment gives a node's children. */
typedef enum {
    SYNTAX_ITEM,          /* none: a literal, or a name of the file */
    SYNTAX_PARAMETER,     /* none */
    SYNTAX_VARIABLE,      /* none: that of a comprehension */
    SYNTAX_COMPREHENSION, /* what it runs over, then the element or the next `for` */
    SYNTAX_LIST,          /* the elements */
    SYNTAX_PREFIX,        /* the operand */
    SYNTAX_CALL,          /* the function, then the arguments */
    SYNTAX_CHAIN,         /* the first operand, then links */

    SYNTAX_SPREAD,   /* in a call or a list: what follows the * */
    SYNTAX_KEYWORD,  /* in a call: the argument */
    SYNTAX_RANGE,    /* in a subscript: start, stop and step */
    SYNTAX_ELLIPSIS, /* in a subscript: none */

    LINK_OPERATOR,   /* the right operand */
    LINK_COMPARISON, /* the same, for the second and later of a < b < c */
    LINK_SUBSCRIPT,  /* one for each axis */
    LINK_TRANSPOSE,  /* none */
    LINK_SHAPE       /* none */
} SyntaxKind;

struct Syntax {
    SyntaxKind kind;
    Position at;
    Syntax *first, *last, *next;
    int count; /* of children */
    union {
        Item item;
        int parameter;
        const Binding *variable;
        struct {
            Binding *variables;
            int variable_count;
            bool generates; /* it stands in ( ) */
        };
        Token keyword;
        const Callable *op;
    };
};

/* ---- syntax.c ---- */

Syntax *syntax_parse(Reader *r);
Syntax *syntax_parse_tuple(Reader *r); /* a, b without brackets too */
Item read_expression(Reader *r);       /* parses and evaluates */

/* ---- evaluate.c ---- */

Item syntax_evaluate(Reader *r, const Syntax *syntax);

/* `arguments` has an item for each parameter. */
Item callable_apply(Reader *r, const Callable *callable, const Item *arguments, int count,
                    Position at);

/* The `apply` of a function that the file defines. */
Item expand_body(Reader *r, const Call *call);

/* ---- subscript.c ---- */

typedef struct {
    const Syntax *syntax;
    Item items[3]; /* start, stop and step; or the index alone */
} Index;

Item apply_subscript(Reader *r, Item subject, const Syntax *link, const Index *indices);

#endif
