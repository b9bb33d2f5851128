#include "random/families.h"

#include "fuse/spy.h"

/* Both row counts are of one class, so they have one plan. */
enum { MANY_ROWS = 150000, MORE_ROWS = 590000, OTHER_ROWS = 32768, MOST_WORKSPACE = 64000000 };

/* In numbers a row. More rows may take a few more blocks, each with its partial sums. */
static const double slack = 0.5;

static jf_status plan_at(Sketch sketch, Variant variant, const char *arch, int64_t rows,
                         PlanFacts *facts) {
    char *text;
    sketch.sizes[0] = rows;
    sketch.sizes[1] = OTHER_ROWS;
    jf_status status = sketch_dump(&sketch, variant, JF_DUMP_PLAN, arch, &text);
    jf_free(text);
    *facts = spy.latest;
    return status;
}

Verdict judge_by_budget(const Sketch *sketch, Variant variant) {
    static const char *const targets[] = {"sm_86", "sm_90", "cpu"};
    variant = (Variant){.dtype = variant.dtype, .trains = sketch->loss != NO_LINE};
    Budget budget = sketch->budget;
    for (int i = 0; i < COUNT_OF(targets); i++) {
        PlanFacts many, more;
        if (plan_at(*sketch, variant, targets[i], MANY_ROWS, &many) != JF_OK ||
            plan_at(*sketch, variant, targets[i], MORE_ROWS, &more) != JF_OK)
            return verdict(WRONG, "%s: %s", targets[i], jf_last_error());
        double per_row =
            (double)(more.workspace_bytes - many.workspace_bytes) / (MORE_ROWS - MANY_ROWS);
        if (many.kernels > budget.kernels || many.workspace_bytes > MOST_WORKSPACE ||
            per_row > (budget.numbers_per_row + slack) * (double)jf_dtype_size(variant.dtype))
            return verdict(WRONG,
                           "for %s it takes %d kernels, of %d allowed, and %.3g MB that grow by "
                           "%.3g bytes a row",
                           targets[i], many.kernels, budget.kernels,
                           1e-6 * (double)many.workspace_bytes, per_row);
    }
    return verdict(RIGHT, "it keeps its budget");
}
