#include "fuse/patterns/rows.h"

typedef struct {
    Rewrite match;
    const void *context;
    int *count;
} Matcher;

static Ref match_or_rebuild(Graph *g, Ref ref, const Ref *operands, const void *context) {
    const Matcher *matcher = context;
    Ref replacement = matcher->match(g, ref, operands, matcher->context);
    if (replacement == NO_REF)
        return rebuild(g, ref, operands);
    ++*matcher->count;
    return broadcast_result(g, replacement, shape_of(g, ref), operands);
}

int rewrite_matches(const Rewriting *work, Rewrite match, const void *context) {
    int count = 0;
    rewrite_all(work->g, work->values.items, work->values.count, match_or_rebuild,
                &(Matcher){match, context, &count});
    return count;
}

const Ref *find_only_users(const Rewriting *work) {
    Graph *g = work->g;
    Ref *user = ARENA_NEW(&g->scratch, Ref, g->nodes.count);
    FOR_EACH (value, work->values)
        user[*value] = SEVERAL_USERS;
    FOR_EACH (ref, work->nodes) {
        for (int i = 0; i < op_info[op_of(g, *ref)].arity; i++) {
            Ref operand = operand_of(g, *ref, i);
            user[operand] = user[operand] == NO_REF ? *ref : SEVERAL_USERS;
        }
    }
    return user;
}
