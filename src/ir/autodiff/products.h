/* Products and sums of derivatives, in which a zero stays zero whatever it meets. */
#ifndef JF_IR_PRODUCTS_H
#define JF_IR_PRODUCTS_H

#include "ir/build.h"

/* The factors whose zeros must silence the other, even if no formula shows a need for that. */
typedef enum { GATE_NEITHER, GATE_LEFT, GATE_RIGHT, GATE_BOTH } Gates;

/* a * b, or NO_REF if either is. */
Ref times(Graph *g, Ref a, Ref b, Gates gates);

/* a @ b, or NO_REF if either is. Columns of `a` that are absent silence their rows of `b`. */
Ref times_matrix(Graph *g, Ref a, Ref b);

typedef struct {
    double count;
    Ref left, right;
    Gates gates;
} Product;

typedef LIST(Product) Products;

/* Moves signs and whole numbers out of the left factor, to be applied once for a sum. */
Product with_count_outside(const Graph *g, Product product);

/* Adds a product, unless a factor is absent. */
void add_product(Graph *g, Products *products, Product product);

/* With as few multiplications as the counts allow. */
Ref sum_products(Graph *g, Products products);

#endif
