/* A random graph, as the lines of a .jf file. Line K defines the value vK. */
#ifndef JF_TESTS_SKETCH_H
#define JF_TESTS_SKETCH_H

#include "support/integer.h"

#include <jetfuse/jetfuse.h>

enum { MOST_LINES = 256, LINE_SIZE = 200, SIZE_NAMES = 2, NO_LINE = -1 };

extern const char *const size_names[SIZE_NAMES];

/* What a line claims to be the derivative of, so that differences can check it. */
typedef struct {
    enum { CLAIM_NONE, CLAIM_D, CLAIM_LAPLACIAN, CLAIM_GRAD } kind;
    int value, variable;      /* lines */
    int column, column_count; /* of the variable, for d and laplacian */
} Claim;

typedef struct {
    char text[LINE_SIZE]; /* a whole declaration, or the right side of a definition */
    bool declares, output;
    Claim claim;
} Line;

/* The most that its plan may take, whatever the rows. */
typedef struct {
    int kernels;
    int numbers_per_row; /* of workspace */
} Budget;

typedef struct {
    Line lines[MOST_LINES];
    int count;
    int loss; /* a line, or NO_LINE */
    int64_t sizes[SIZE_NAMES];
    Budget budget; /* of a family's */
} Sketch;

/* Both return the new line. `shape` is as between brackets, and empty for a scalar. */
int sketch_define(Sketch *sketch, const char *format, ...) JF_PRINTF(2);
int sketch_declare(Sketch *sketch, const char *keyword, const char *shape, double bound);

/* Defines a value by a pattern in which $a, $b and $c stand for three lines. */
int sketch_apply(Sketch *sketch, const char *pattern, int a, int b, int c);

/* Defines the derivative that the claim describes. */
int sketch_derive(Sketch *sketch, Claim claim);

/* The next line that a text refers to, or NO_LINE. Moves `*text` past it. */
int next_operand(const char **text);

/* Marks the lines that the outputs and the loss are computed from. */
void sketch_mark_live(const Sketch *sketch, bool *live);

/* Makes `line` the only output, and drops the loss. */
void sketch_focus(Sketch *sketch, int line);

/* The live lines as a .jf file. Valid until the next call. */
const char *sketch_text(const Sketch *sketch);

/* ---- Random choices ---- */

typedef uint64_t Random;

int random_below(Random *random, int bound);
double random_signed(Random *random); /* in (-1, 1) */
static inline bool one_in(Random *random, int n) { return random_below(random, n) == 0; }
#define PICK(random, array) ((array)[random_below(random, COUNT_OF(array))])

/* ---- Generators ---- */

/* Patterns for sketch_apply() that give finite numbers for finite operands. Each is valid until
 * the next call. */
const char *random_unary(Random *random);
const char *random_binary(Random *random);

/* Any operation on any shapes. */
void generate_tensors(Sketch *sketch, Random *random);

/* A network on one or two point sets, with derivatives, a loss and gradients. */
void generate_network(Sketch *sketch, Random *random);

#endif
