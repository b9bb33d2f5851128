/* Sizes once the data has bound their names. */
#ifndef JF_IR_SIZES_H
#define JF_IR_SIZES_H

#include "ir/function.h"
#include "ir/shape.h"

/* The length of every Dim of a graph; -1 where it depends on a name that is not bound. */
typedef const int64_t *Lengths;

/* `named` has a length or -1 for each of the graph's size names; `lengths` has room for
 * each Dim. */
void sizes_evaluate(const Graph *g, const int64_t *named, int64_t *lengths);

/* Checks what could not be while the graph was built, and that every size needed is bound. */
jf_status sizes_check(const Function *function, Lengths lengths);
jf_status sizes_check_bound(const Graph *g, Dim dim, Lengths lengths);

/* The number of elements, or -1 if a size is not bound. */
int64_t shape_count(Shape shape, Lengths lengths);

/* The elements that an OP_SLICE reads, or that an OP_PAD fills. */
Range node_range(const Graph *g, Ref ref, Lengths lengths);

#endif
