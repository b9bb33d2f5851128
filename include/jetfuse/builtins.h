/* For bindings: the built-in functions and operators of .jf, listed and called by name. The reader
 * of .jf files works from the same table, so the two cannot differ. */
#ifndef JETFUSE_BUILTINS_H
#define JETFUSE_BUILTINS_H

#include <jetfuse/graph.h>

/* ---- The list. Indices run from 0, and texts live as long as the library. ---- */

JF_API const char *jf_builtin_name(int index); /* NULL past the last */
JF_API const char *jf_builtin_doc(int index);  /* one sentence */

/* A parameter as Python writes it: "x", "axis=None" or "*more". NULL past the last. */
JF_API const char *jf_builtin_parameter(int index, int place);

/* The symbol that formulas write instead of the name, such as "+"; NULL for a function. */
JF_API const char *jf_builtin_operator(int index);

/* Whether it defines a function that has parameters, as mlp does. See jf_call_network(). */
JF_API bool jf_builtin_is_network(int index);

/* ---- What `train` statements take. jf_graph_parse() makes a stage of one. ---- */

JF_API const char *jf_optimizer_name(int index); /* by jf_optimizer; NULL past the last */

/* The name of one of its settings, and one of the words that a setting may be; NULL past the last.
 * A setting with no words is a number or a list. */
JF_API const char *jf_optimizer_setting(int index, int place);
JF_API const char *jf_setting_word(const char *setting, int place);

/* ---- Calls ---- */

typedef enum jf_item_kind {
    JF_ITEM_NONE,
    JF_ITEM_NUMBER, /* True and False are 1 and 0 */
    JF_ITEM_VALUE,
    JF_ITEM_LIST,
    JF_ITEM_TEXT, /* a size as jf_size() spells it, the name of a built-in function, or a word */
    JF_ITEM_SIZE  /* for arguments: a `text` that is sure to be a size, so it is a number too */
} jf_item_kind;

/* An argument or a result. Only the fields of its kind are read. */
typedef struct jf_item {
    jf_item_kind kind;
    int count;           /* of `elements` */
    const char *keyword; /* of an argument that is given by name; else NULL */
    double number;
    jf_value value;
    const char *text;
    const struct jf_item *elements;
} jf_item;

/* Does what NAME(arguments) does in a file. Free `*result` with jf_free(); its texts are the
 * graph's or the arguments'. A call that does not fit the parameters leaves the graph sound, and
 * any other failure is kept by the graph, like a builder's. */
JF_API jf_status jf_call(jf_graph *g, const char *name, int count, const jf_item *arguments,
                         jf_item **result);

/* Does what `network_name = NAME(arguments)` does in a file, unless the graph has those parameters
 * already, and sets `*result` to the network applied to `x`. An `x` of all zeros only declares. */
JF_API jf_status jf_call_network(jf_graph *g, const char *name, int count, const jf_item *arguments,
                                 const char *network_name, jf_value x, jf_value *result);

#endif
