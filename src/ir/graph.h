/* The graph: immutable nodes in one array, operands first, each made once.
 *
 * Functions that take a mutable graph report a failure by leaving the innermost graph_try() or
 * public builder, so their callers need no checks. */
#ifndef JF_IR_GRAPH_H
#define JF_IR_GRAPH_H

#include "ir/ops.h"
#include "support/table.h"

#include <jetfuse/recipe.h>

typedef int32_t Ref; /* a node's index */
typedef int32_t Dim; /* a size's index: equal sizes by construction have equal indices */

enum { NO_REF = 0, DIM_ONE = 0 };

typedef struct {
    int32_t rank;
    Dim dims[JF_MAX_RANK]; /* DIM_ONE past the rank */
} Shape;

/* Python's start:stop:step. */
typedef struct {
    int64_t start, stop, step;
    int32_t single; /* it selects exactly one element, or is an error */
    int32_t end;    /* a SliceEnd: if set, it takes as many elements as the node's shape says */
} Slice;

typedef enum { SLICE_BOUNDED, SLICE_HEAD, SLICE_TAIL } SliceEnd;

typedef enum {
    DIM_LITERAL,
    DIM_NAMED,
    DIM_SUM,
    DIM_DIFFERENCE,
    DIM_PRODUCT,
    DIM_QUOTIENT,
    DIM_SLICE
} DimKind;

typedef struct {
    int64_t kind;
    int64_t value; /* the length, or an index into size_names or slices */
    Dim left, right;
} DimRule;

typedef struct {
    Op op : 16;
    Type type : 16; /* graph_node() infers it for all but constants and variables */
    int32_t shape;
    Ref operands[3];
    int32_t axis;
    union {
        double number;
        int64_t index;
    };
} Node;

_Static_assert(sizeof(Node) == 32, "nodes are hashed as bytes, so they may have no padding");

/* A product of derivative operators; see autodiff/words.h. */
typedef int32_t Word;

enum { EMPTY_WORD = 0 };

typedef enum {
    WORD_COLUMN,           /* along a column of a variable */
    WORD_LAPLACIAN,        /* over some directions, with a first derivative for each */
    WORD_DIAGONAL,         /* along all of them at once; for these three see autodiff/stacked.h */
    WORD_STACK,            /* along each of them, on a new axis */
    WORD_STACKED_LAPLACIAN /* by way of that stack */
} WordKind;

typedef struct {
    WordKind kind; /* of the first operator, which has a variable and a column, or directions */
    Ref variable;
    int32_t column;
    Word directions;
    Word rest;
} WordRule;

/* Says that a node is the derivative of another by a word. */
typedef struct {
    Ref of;
    Word word;
} Jet;

/* See autodiff/extremes.h. */
typedef struct {
    const bool *absent; /* by column of the last axis: zero by construction; NULL if none is */
    bool clamped;       /* other elements may be exactly zero, as behind a relu */
    unsigned hazards;
} Extremes;

/* What is known of a node but is no part of its identity. */
typedef struct {
    const char *name, *origin;
    const char *builder; /* the operation that the user asked for, if it took operands; static */
    int derivative_order;
    Jet jet;           /* of what `d` returns, and of an activation's derivatives */
    Ref replaces;      /* the node as written, if a rewrite made this one */
    bool derived;      /* see is_derivative() */
    bool is_own_table; /* an array that the engine worked out, whose rounding it allows for */
} NodeNote;

typedef enum {
    VARIABLE_INPUT,
    VARIABLE_PARAM,
    VARIABLE_DRAW,
    VARIABLE_STATE, /* the engine's own, such as the step count; its name starts with '@' */
    VARIABLE_OUTPUT /* only ever written */
} VariableKind;

/* An array that lives outside the graph, in a buffer. */
typedef struct {
    const char *name;
    VariableKind kind;
    Ref node;
    Ref initial;   /* a constant or a distribution; for a batch, the input that it comes from */
    Ref error;     /* of a resampled draw */
    Ref share;     /* if it is split among ranks, the node of this rank's rows; see ir/split */
    int64_t every; /* steps between renewals of a draw or a balanced weight */
    bool frozen, balanced;
    bool warned_of_narrowing; /* in a program's copy, so that not every batch warns */
} Variable;

typedef struct {
    const char *name;
    Ref value;
} Named;

typedef struct {
    const char *name; /* NULL from jf_minimize() */
    Ref value, weight;
} Term;

typedef struct {
    const char *name;
    Ref value;
    int64_t every;
} Metric;

/* See jf_windows(). The count is 0 if the graph has none. */
typedef struct {
    int64_t count;
    Ref start, end;
    Ref number; /* of the present one: a frozen param */
} Windows;

/* The fields of a jf_stage that are texts. */
#define STAGE_TEXTS(X) X(freeze) X(terms) X(weights) X(until) X(best)

typedef struct {
    const double *numbers;
    int64_t count;
} ConstantArray;

typedef struct {
    int name; /* an index into size_names */
    int64_t length;
} SizeDefault;

/* A change to the loss or to what is trained, made after a stage was added. */
typedef struct {
    int stages_before;
    const char *note; /* for the trainer to give, if another stage follows */
} LateStatement;

/* Those that a program's graph is split among. The count is 0 if there are none. */
typedef struct {
    int index, count;
} Ranks;

typedef LIST(Ref) RefList;

struct jf_graph {
    Arena arena;
    Arena scratch; /* emptied when the outermost call returns */
    uint32_t id;
    jf_status status;
    char error[512];
    const char *origin, *builder;
    bool deriving; /* the nodes that are being made are derivatives */

    LIST(Node) nodes;
    LIST(NodeNote) notes;
    LIST(Shape) shapes;
    LIST(DimRule) dims;
    LIST(Slice) slices;
    LIST(ConstantArray) arrays;
    LIST(const char *) size_names;
    LIST(SizeDefault) size_defaults;
    LIST(Variable) variables;
    LIST(Named) names;
    LIST(Named) outputs;
    LIST(Term) terms;
    LIST(Metric) metrics;
    LIST(jf_stage) stages;
    LIST(LateStatement) late_statements;
    Ref loss;
    Windows windows;
    Ranks ranks;

    Table node_index, shape_index, dim_index, slice_index, array_index;
    Table size_index, variable_index, name_index;

    /* What autodiff remembers. A copy has the words, and works the rest out again. */
    LIST(WordRule) words;
    Table word_index;
    Table tangent_memo;
    LIST(Extremes) extremes;
    LIST(const struct Reach *) reaches;
    Table reach_memo;
};

typedef jf_graph Graph;

/* Runs a pass that extends the graph. Unlike a builder's, its failure does not stick. */
jf_status graph_try(Graph *g, jf_status (*pass)(void *context), void *context);
_Noreturn void graph_fail(Graph *g, jf_status status, const char *format, ...) JF_PRINTF(3);

/* A copy in which every node, size and variable has the same index. */
jf_status graph_copy(Graph **copy, const Graph *g);

/* The index of an item in one of the graph's lists of unique items, appended if it is new. */
#define INTERN(g, list, table, item)                                  \
    (table_get(&(g)->table, &(item), sizeof(item)) == TABLE_MISSING   \
         ? table_set(&(g)->arena, &(g)->table, &(item), sizeof(item), \
                     PUSH(&(g)->arena, (g)->list, item))              \
         : (void)0,                                                   \
     table_get(&(g)->table, &(item), sizeof(item)))

static inline Node node_at(const Graph *g, Ref ref) { return g->nodes.items[ref]; }
static inline Op op_of(const Graph *g, Ref ref) { return g->nodes.items[ref].op; }
static inline Type type_of(const Graph *g, Ref ref) { return g->nodes.items[ref].type; }
static inline Ref operand_of(const Graph *g, Ref ref, int i) {
    return g->nodes.items[ref].operands[i];
}
static inline Shape shape_of(const Graph *g, Ref ref) {
    return g->shapes.items[g->nodes.items[ref].shape];
}

/* The axis of a transposition's operand that became `axis`. */
static inline int transposed_axis(Node node, int axis) {
    return (int)(node.index >> 4 * axis & 15);
}

static inline void operand_types(const Graph *g, Node node, Type types[3]) {
    for (int i = 0; i < 3; i++)
        types[i] = type_of(g, node.operands[i]);
}

/* The variable that a node reads, or NULL. Valid until a variable is declared. */
static inline Variable *variable_of(const Graph *g, Ref ref) {
    return op_of(g, ref) == OP_VARIABLE ? &g->variables.items[node_at(g, ref).index] : NULL;
}

/* Whether differentiation made a node, or the node that it replaces. One that the user also wrote
 * is the user's, and so is every leaf. */
static inline bool is_derivative(const Graph *g, Ref ref) { return g->notes.items[ref].derived; }

/* Says whether the nodes made from now on are derivatives. Returns what held before. */
static inline bool set_deriving(Graph *g, bool deriving) {
    bool before = g->deriving;
    g->deriving = deriving;
    return before;
}

bool is_parameter_view(const Graph *g, Ref x);

/* Indices into `variables`, and nodes; TABLE_MISSING and NO_REF for an unknown name. */
int graph_find_variable(const Graph *g, const char *name);
Ref graph_find(const Graph *g, const char *name);

/* How many characters at the start of `text` make a name. */
size_t name_length(const char *text);

/* Fails unless `name` is a name that users may give. */
void graph_check_name(Graph *g, const char *what, const char *name);
void graph_name(Graph *g, const char *name, Ref value);

/* Labels a computed value in dumps after another: "u" and "x" give "u_x". A label is not unique,
 * and the first one stays unless the value is given a name. */
void graph_label_after(Graph *g, Ref value, Ref source, const char *suffix);

/* Labels a layer after its bias: "net_b2" gives "net_h2", and any other "b" gives "b_tanh". */
void graph_label_layer(Graph *g, Ref value, Ref bias, const char *activation);

/* Records that a value replaces another, whose label it takes if it has none. */
void graph_inherit_label(Graph *g, Ref value, Ref replaced);

/* The nodes that `roots` are computed from, themselves included, in order, in scratch memory.
 * With `as_written`, a derivative also leads to the values that it was asked of. */
RefList graph_ancestors(Graph *g, const Ref *roots, int count, bool as_written);

/* The position of a node in such a list, or -1. */
int ref_position(RefList ordered, Ref ref);

#endif
