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
