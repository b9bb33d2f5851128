#include "fuse/patterns/table.h"

#include "fuse/patterns/lowering.h"
#include "support/integer.h"

static const struct {
    int (*rewrite)(const Rewriting *work);
    const char *name;
} rows[] = {
#define X(rewrite, name) {rewrite, name},
    PATTERN_ROWS(X)};

static const Function *rewritten(Graph *g, const Function *function, const jf_dtype *lowered) {
    Function *result = ARENA_NEW(&g->arena, Function, 1);
    *result = (Function){g, .written = function->written, .plain = function->plain};
    FOR_EACH (read, function->reads)
        PUSH(&g->arena, result->reads, *read);
    Rewriting work = {g, .nodes = function->nodes};
    FOR_EACH (assignment, function->assignments)
        PUSH(&g->scratch, work.values, assignment->value);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        int matches = rows[i].rewrite(&work);
        if (matches)
            PUSH(&g->arena, result->patterns, (FiredPattern){rows[i].name, matches});
        work.nodes = graph_ancestors(g, work.values.items, work.values.count, false);
    }
    if (lowered) {
        lower_integers(&work);
        lower_scatters(&work, *lowered);
        work.nodes = graph_ancestors(g, work.values.items, work.values.count, false);
    }
    for (int i = 0; i < work.values.count; i++)
        PUSH(&g->arena, result->assignments,
             (Assignment){function->assignments.items[i].variable, work.values.items[i]});
    FOR_EACH (ref, work.nodes)
        PUSH(&g->arena, result->nodes, *ref);
    return result;
}

const Function *apply_patterns(Graph *g, const Function *function) {
    return rewritten(g, function, NULL);
}

const Function *apply_patterns_and_lower(Graph *g, const Function *function, jf_dtype dtype) {
    return rewritten(g, function, &dtype);
}
