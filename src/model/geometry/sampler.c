#include "model/geometry/sampler.h"

#include "model/geometry/conversion.h"
#include "model/geometry/node.h"
#include "model/geometry/proposal.h"
#include "support/hash.h"
#include "support/integer.h"

enum { MOST_TRIES = 1024, MOST_SPARES = 1024, MOST_TRIAL_BATCHES = 32, ENOUGH_HITS = 256 };

/* The cells of a cover, in three dimensions, at each attempt to raise the share that is accepted.
 * The first only cuts exactly. */
static const int CELL_BUDGETS[] = {1024, 64, 2048, 65536};
static const double GOOD_SHARE = 0.5;

/* The chance that a row needs a spare: that aimed at, and the most that is tolerated. */
static const double RARELY = 1e-6, TOO_OFTEN = 0.02;

/* Proposals, run on the host to see how many are accepted. */
typedef struct {
    Proposal proposal;
    HostFormula formula;
    int columns, batches, hits;
    double *spares;
} Trial;

static void run_batch(Graph *g, Trial *trial) {
    int uniforms = placeholder_columns(g, trial->proposal.uniforms), columns = trial->columns;
    for (int i = 0; i < PLACEHOLDER_ROWS * uniforms; i++) {
        const int32_t key[] = {trial->batches, i};
        trial->formula.argument[i] = ((double)(hash64(key, sizeof key) >> 12) + 0.5) * 0x1p-52;
    }
    host_formula_run(g, &trial->formula);
    trial->batches++;
    for (int row = 0; row < PLACEHOLDER_ROWS; row++) {
        const double *found = trial->formula.result + row * (columns + 1);
        if (found[columns] != 0 && trial->hits++ < MOST_SPARES)
            memcpy(trial->spares + (trial->hits - 1) * columns, found,
                   (size_t)columns * sizeof *found);
    }
}

static bool accepts_all(const Graph *g, Proposal proposal) {
    return op_of(g, proposal.accepted) == OP_CONST;
}

static Trial start_trial(const Cover *cover) {
    Graph *g = cover->solid->g;
    Trial trial = {proposal_of(cover), .columns = solid_columns(cover->solid)};
    if (accepts_all(g, trial.proposal))
        return trial;
    trial.formula = host_formula(g, concat(g, trial.proposal.point, trial.proposal.accepted, 1));
    int64_t size = (int64_t)MOST_SPARES * trial.columns;
    trial.spares = ARENA_NEW(&g->scratch, double, size);
    run_batch(g, &trial);
    return trial;
}

/* On the low side of what the trial shows. */
static double accepted_share(const Trial *trial) {
    return trial->hits / (trial->batches * PLACEHOLDER_ROWS + 3.0);
}

static _Noreturn void fail_empty(const Cover *cover, const char *but) {
    graph_fail(cover->solid->g, JF_ERROR_GRAPH, "%s: %s is empty%s", cover->solid->what,
               cover->test ? "the part of the shape that passes the test" : "the shape", but);
}

/* All covers hold the same points, so the smallest wastes least. */
static const Cover *refine_all(Cover *covers, int count, int attempt) {
    int budget = CELL_BUDGETS[attempt] / max_int(1, covers->solid->dimension / 3), best = 0;
    for (int i = 0; i < count; i++) {
        cover_refine(&covers[i], covers[i].cells.count + budget, attempt > 0);
        if (covers[i].cells.count == 0)
            fail_empty(covers, "");
        best = cover_log_measure(&covers[i]) < cover_log_measure(&covers[best]) - 1e-9 ? i : best;
    }
    return &covers[best];
}

static Ref sampler_node(Graph *g, Proposal proposal, Ref spares, int tries) {
    Node node = {OP_GEOMETRY, .operands = {proposal.point, proposal.accepted, spares},
                 .axis = tries};
    node.index = GEOMETRY_SAMPLER;
    return graph_node(g, node, shape_of(g, proposal.uniforms));
}

Ref sampler_create(Graph *g, const char *what, Ref shape, Ref test, bool on_boundary) {
    Solid *solid = solid_create(g, what, shape);
    Cover covers[2] = {(on_boundary ? cover_of_boundary : cover_by_primitives)(solid, test)};
    if (!on_boundary)
        covers[1] = cover_by_bounds(solid, test);
    Trial trial = {0};
    for (int attempt = 0; attempt < COUNT_OF(CELL_BUDGETS) && accepted_share(&trial) < GOOD_SHARE;
         attempt++) {
        trial = start_trial(refine_all(covers, on_boundary ? 1 : 2, attempt));
        if (accepts_all(g, trial.proposal))
            return sampler_node(g, trial.proposal, constant(g, 0), 1);
    }
    while (trial.hits < ENOUGH_HITS && trial.batches < (trial.hits ? MOST_TRIAL_BATCHES : 2))
        run_batch(g, &trial);
    double log_miss = log1p(-accepted_share(&trial));
    if (MOST_TRIES * log_miss > log(TOO_OFTEN))
        fail_empty(covers, ", or too thin to draw from");
    double tries = ceil(log(RARELY) / log_miss);
    int spares = tries > MOST_TRIES ? min_int(trial.hits, MOST_SPARES) : 1;
    return sampler_node(g, trial.proposal, table_of(g, spares, trial.columns, trial.spares),
                        (int)fmin(tries, MOST_TRIES));
}

Sampler sampler_of(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    return (Sampler){node.operands[0], node.operands[1], node.operands[2],
                     (int)dim_length(g, shape_of(g, ref).dims[1]), node.axis};
}
