/* A graph as a .jf file: print.c writes the statements, print_expression.c their right sides.
 *
 * Nodes are visited once, in order. Each becomes a phrase that the next ones quote, or a statement
 * whose name they use. */
#ifndef JF_LANG_PRINT_H
#define JF_LANG_PRINT_H

#include "ir/build.h"
#include "support/text.h"

typedef enum {
    BINDS_COMPARISON,
    BINDS_OR,
    BINDS_AND,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_SIGN,
    BINDS_POWER,
    BINDS_ATOM
} Binds;

typedef struct {
    const char *text;
    Binds binds; /* how tightly */
} Phrase;

typedef struct {
    Graph *g; /* a copy, which printing may extend */
    Text text;
    int *uses;          /* by node; 0 if it is not printed */
    Phrase *phrases;    /* by node */
    const char **sizes; /* by Dim, once spelt */
    Ref step;
    int made_names;
} Printer;

/* ---- print_expression.c ---- */

bool is_name_taken(const Printer *p, const char *name);

/* Writes NAME = TEXT with a name that the graph does not have, and returns the name. */
const char *print_temporary(Printer *p, const char *text);

/* The nodes that a node's phrase quotes, in scratch memory. */
RefList written_operands(Printer *p, Ref ref);

/* Both may first write statements that define sizes. */
Phrase node_phrase(Printer *p, Ref ref);
const char *shape_phrase(Printer *p, Shape shape);

#endif
