/* Items: what an expression stands for. Most are values of the graph; the others exist only while
 * the file is read. */
#ifndef JF_LANG_ITEM_H
#define JF_LANG_ITEM_H

#include "lang/reader.h"

typedef enum {
    ITEM_NONE, /* None, or an argument that is left out */
    ITEM_NUMBER,
    ITEM_VALUE,
    ITEM_LIST,
    ITEM_CALLABLE,
    ITEM_SIZE,
    ITEM_TEXT,
    ITEM_BATCH /* batch(x), with x as its value */
} ItemKind;

typedef struct Item {
    ItemKind kind;
    Position at;
    const char *size; /* what it means in a shape; a size may share its name with anything else */
    jf_value value;   /* of a list or a size too, once it is known as numbers */
    union {
        struct {
            double number;
            int64_t exact; /* a literal with more digits than `number` holds; else 0 */
        };
        bool
            from_lists; /* of a value: + or * made it of a list, which Python would have extended */
        const Callable *callable;
        const char *text;
        struct {
            const struct Item *elements;
            int count;
            bool generated; /* by (... for ...), which sum() and its like take term by term */
        };
    };
} Item;

typedef struct Syntax Syntax;
typedef struct Network Network;

typedef jf_value (*Binary)(jf_graph *g, jf_value a, jf_value b);

/* A function: built in, defined by the file, or a network. */
struct Callable {
    const char *name;
    const char *const *parameters; /* such as "x", "axis=None" and, last, "*more"; then NULL */
    Item (*apply)(Reader *r, const Call *call);
    const char *doc;
    const char *symbol; /* of an operator */
    int precedence;
    bool defines_network;
    bool keeps_none; /* otherwise an argument that is None gets its default */
    const Syntax *body;
    int least_expansion; /* what a call of `body` is sure to be charged */
    int *least_calls;    /* of each parameter, likewise */
    const Network *network;
    union {
        jf_value (*unary)(jf_graph *g, jf_value x);
        Binary binary;
        jf_value (*ternary)(jf_graph *g, jf_value a, jf_value b, jf_value c);
        jf_reduction reduction;
    };
};

#define PARAMETERS(...) ((const char *const[]){__VA_ARGS__, NULL})

struct Call {
    const Callable *callable;
    const Item *arguments; /* at least one for each parameter */
    int count;
    Position at;
    const Call *outer;
};

#define LIST_ARITHMETIC_HINT                                                             \
    "+ and * work on each element of a list, and neither join nor repeat it; write [2, " \
    "*repeat(20, 4), 1]"

/* The item of what a builder returned; fails at that position if the builder did. */
Item item_built(Reader *r, Position at, jf_value value);

/* Conversions. Each fails at the item's position, saying what `role`, such as "an axis", needs. */
jf_value item_value(Reader *r, Item item);
jf_value item_as_integer(Reader *r, Item item); /* the same, with all the digits of a literal */
double item_number(Reader *r, Item item, const char *role);
int64_t item_integer(Reader *r, Item item, const char *role);
int item_int(Reader *r, Item item, const char *role);
bool item_flag(Reader *r, Item item, const char *role);
_Noreturn void item_refuse(Reader *r, Item item, const char *role, const char *wanted);

/* A list as an array, if it is a rectangle of numbers; else all zeros. */
jf_value item_constant_array(Reader *r, Item list);

/* x.shape */
Item item_sizes(Reader *r, Position at, jf_value x);

/* The item itself if it is a list, else a list of it alone. */
Item item_as_list(const Item *item);

/* One size, and a list of them, as the graph's builders take them. */
const char *item_size(Reader *r, Item item);
const char *item_shape(Reader *r, Item item);

/* `x` with a new axis of length 1 before `axis`. */
jf_value insert_unit_axis(Reader *r, Position at, jf_value x, int axis);

/* Counts work that the length of the text does not bound. */
void charge_expansion(Reader *r, Position at);
void charge_expansions(Reader *r, Position at, int64_t count);

/* Fails if that much more would pass the limit. */
void check_expansion(Reader *r, Position at, int64_t more);

#endif
