#include "ir/autodiff/products.h"

#include "ir/autodiff/extremes.h"

#include <math.h>

/* Whether `a` has zeros that may meet an infinity in `b`. Another column may hold anything. */
static bool must_silence(Graph *g, Ref a, Ref b) {
    double number;
    Extremes zeros = extremes_of(g, a);
    return a != b && ((zeros.absent && !is_filled(g, b, &number)) ||
                      (zeros.clamped && extremes_of(g, b).hazards));
}

Ref times(Graph *g, Ref a, Ref b, Gates gates) {
    if (a == NO_REF || b == NO_REF)
        return NO_REF;
    double number;
    bool left = (gates & GATE_LEFT || must_silence(g, a, b)) && !is_filled(g, a, &number);
    bool right = (gates & GATE_RIGHT || must_silence(g, b, a)) && !is_filled(g, b, &number);
    if (!left && !right)
        return mul(g, a, b);
    if (left && right && extremes_of(g, a).hazards)
        return choose(g, b, binary(g, OP_GATE, a, b), constant(g, 0));
    return left ? binary(g, OP_GATE, a, b) : binary(g, OP_GATE, b, a);
}

Ref times_matrix(Graph *g, Ref a, Ref b) {
    if (a == NO_REF || b == NO_REF)
        return NO_REF;
    const bool *absent = extremes_of(g, a).absent;
    if (absent && !is_parameter_view(g, b) && extremes_of(g, b).hazards) {
        Dim depth = shape_of(g, a).dims[shape_of(g, a).rank - 1];
        double *present = ARENA_NEW(&g->scratch, double, dim_length(g, depth));
        for (int k = 0; k < dim_length(g, depth); k++)
            present[k] = !absent[k];
        Ref rows = constant_array(g, shape_matrix(depth, DIM_ONE), present);
        b = choose(g, rows, b, constant(g, 0));
    }
    return matmul(g, a, b);
}

Product with_count_outside(const Graph *g, Product product) {
    for (;;) {
        Node node = node_at(g, product.left), first = node_at(g, node.operands[0]);
        bool scales = node.op == OP_MUL && first.op == OP_CONST && first.number != 0 &&
                      first.number == floor(first.number) &&
                      fabs(product.count * first.number) < 0x1p20;
        if (!scales && node.op != OP_NEG)
            return product;
        product.count *= scales ? first.number : -1;
        product.left = node.operands[scales];
    }
}

void add_product(Graph *g, Products *products, Product product) {
    if (product.left != NO_REF && product.right != NO_REF)
        PUSH(&g->scratch, *products, with_count_outside(g, product));
}

/* Negative if all counts are. */
static double common_divisor(Products products) {
    double divisor = 0, sign = -1;
    FOR_EACH (product, products) {
        sign = fmax(sign, product->count);
        for (double rest = fabs(product->count); rest != 0;) {
            double remainder = fmod(divisor, rest);
            divisor = rest;
            rest = remainder;
        }
    }
    return copysign(divisor, sign);
}

/* The sum of the products whose count is that of `first` but for its sign. Clears their counts. */
static Ref sum_alike(Graph *g, Products products, Product *first, double divisor) {
    Product lead = *first;
    Ref others = NO_REF;
    for (Product *product = first; product < products.items + products.count; product++) {
        if (fabs(product->count) != fabs(lead.count))
            continue;
        if (product > first) {
            others = others ? others : times(g, lead.left, lead.right, lead.gates);
            Ref value = times(g, product->left, product->right, product->gates);
            others = binary(g, product->count == lead.count ? OP_ADD : OP_SUB, others, value);
        }
        product->count = 0;
    }
    double count = lead.count / divisor;
    if (others || fabs(count) == 1)
        return scale(g, count, others ? others : times(g, lead.left, lead.right, lead.gates));
    return times(g, lead.left, scale(g, count, lead.right),
                 lead.gates); /* other sums may share it */
}

Ref sum_products(Graph *g, Products products) {
    if (products.count == 0)
        return NO_REF;
    double divisor = common_divisor(products);
    Ref sum = NO_REF;
    FOR_EACH (product, products)
        if (product->count != 0)
            sum = add_present(g, sum, sum_alike(g, products, product, divisor));
    return scale(g, divisor, sum);
}
