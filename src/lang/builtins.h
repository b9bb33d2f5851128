/* The table of the functions and operators that every file has. A built-in is one row, in the file
 * of its topic; the library's pointwise functions need none. */
#ifndef JF_LANG_BUILTINS_H
#define JF_LANG_BUILTINS_H

#include "lang/item.h"

/* The parts of the table, which builtins.c lists. Each ends with a row that has no name. */
extern const Callable OPERATORS[], LIST_BUILTINS[], ARRAY_BUILTINS[], NUMERIC_BUILTINS[],
    INDEXING_BUILTINS[], CALCULUS_BUILTINS[], MODEL_BUILTINS[], GEOMETRY_BUILTINS[];

/* ---- builtins.c ---- */

/* The function of that name, or NULL. Operators have names only for bindings. */
const Callable *builtin_find(Reader *r, Token name, bool or_operator);

/* ---- arguments.c ---- */

/* An argument as it stands in a call. The keyword has no length unless it is given by name. */
typedef struct {
    Token keyword;
    Item item;
} Argument;

/* Puts each argument in the place of its parameter, and defaults in the others. */
Call bind_arguments(Reader *r, const Callable *callable, const Argument *arguments, int count,
                    Position at);

jf_value argument_value(Reader *r, const Call *call, int index);
jf_value *item_values(Reader *r, const Item *items, int count);

/* An axis or a list of them; NULL for None. */
const int *item_axes(Reader *r, const Item *item, int *count);

/* The `apply` of a row whose arguments are all values, for its `unary`, `binary` or `ternary`. */
Item apply_builder(Reader *r, const Call *call);

/* ---- operators.c ---- */

typedef enum { PREFIX = -1, POWER, COMPARISON, OR, AND, SUM, PRODUCT } Precedence;

/* ---- lists.c ---- */

/* A list itself, or the list of an array's rows. */
Item item_elements(Reader *r, Item item, const char *role);

/* As in Python, sum(f(i) for i in ...) adds its terms up, whatever their shape. */
bool is_term_by_term(const Call *reduction);
jf_value combine_terms(Reader *r, Binary combine, Item terms);

/* Those elements, which must be so many. */
const Item *item_unpack(Reader *r, Item item, int count);

/* ---- shape_operators.c ---- */

bool is_shape(const Reader *r, Item item);

/* For an operator that has a shape as an operand. */
Item apply_shape_operator(Reader *r, const Call *call);

/* ---- networks.c: each declares parameters under the name being defined, and is a function ---- */

Item define_mlp(Reader *r, const Call *call);
Item define_siren(Reader *r, const Call *call);
Item define_fourier(Reader *r, const Call *call);
Item define_hash_grid(Reader *r, const Call *call);

void network_freeze(Reader *r, const Network *network);

#endif
