/* What the operators of formulas mean for shapes. */
#include "lang/builtins.h"

#include <jetfuse/geometry.h>

#include <string.h>

bool is_shape(const Reader *r, Item item) {
    return item.kind == ITEM_VALUE && jf_rank(r->g, item.value) == 0 &&
           jf_dimension(r->g, item.value) > 0;
}

Item apply_shape_operator(Reader *r, const Call *call) {
    static const struct {
        const char *symbol;
        jf_value (*build)(jf_graph *g, jf_value a, jf_value b);
    } operators[] = {
        {"|", jf_union}, {"&", jf_intersection}, {"-", jf_difference}, {"*", jf_crossed}};
    for (int i = 0; call->count == 2 && i < LENGTH_OF(operators); i++) {
        if (strcmp(call->callable->symbol, operators[i].symbol) == 0) {
            jf_value first = item_value(r, call->arguments[0]);
            return item_built(r, call->at,
                              operators[i].build(r->g, first, item_value(r, call->arguments[1])));
        }
    }
    reader_fail(r, JF_ERROR_GRAPH, call->at,
                "'%s' does not apply to a shape\nshapes combine with a | b, a & b and a - b",
                call->callable->symbol);
}
