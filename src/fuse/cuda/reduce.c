#include "fuse/cuda/reduce.h"

#include "fuse/cuda/advice.h"
#include "fuse/cuda/machine.h"

enum {
    HELD_BYTES = 256,    /* of a thread's registers, for its share of a row */
    MOST_PARTS = 8,      /* of that share, each of which is written out as code */
    LINE_BYTES = 128,    /* that neighbouring threads should read together */
    BUSY_THREADS = 2048, /* for each multiprocessor */
    LONG_ROW = 4 * WARP
};

/* The arrays as long as a row that a thread would keep its share of. */
static int held_arrays(const LoopNest *nest, bool loads) {
    int count = 0;
    FOR_EACH (step, nest->body)
        count +=
            loads ? loads_terms(nest, step) : step->kind == STEP_ACCUMULATE_ROWS && !step->per_row;
    return count;
}

/* Rows of a table share the loads of its columns. The last vector of them may be short, which only
 * what is read once for each row can afford. */
static bool takes_vectors_of_rows(const LoopNest *nest) {
    bool takes = nest->kept_axes > 0;
    FOR_EACH (step, nest->body)
        takes &= step->kind != STEP_GATHER && step->kind != STEP_REDUCE_PARTIALS &&
                 (step->kind != STEP_ACCUMULATE_ROWS || step->per_row);
    return takes;
}

static void choose_vector(const Source *source, const LoopNest *nest, const Chooser *chooser) {
    int last = nest->domain.rank - 1, row = nest->kept_axes - 1;
    int axes[] = {max_int(last, 0), row};
    bool by_rows = takes_vectors_of_rows(nest) && row < last;
    bool shares = by_rows && nest->over_table && held_arrays(nest, true) == 0;
    by_rows = choose_knob(chooser, KNOB_AXIS, axes[shares], axes, 1 + by_rows) < last;
    int vectors[3] = {1}, count = 1;
    for (int vector = 2; vector * element_bytes(source) <= VECTOR_ALIGNMENT; vector *= 2)
        if (by_rows || (row < last && is_multiple(nest->domain.extents[last], vector)))
            vectors[count++] = vector;
    choose_knob(chooser, KNOB_VECTOR, vectors[by_rows || nest->reduces_inner_axis ? count - 1 : 0],
                vectors, count);
}

/* The work of a region, once its vectors are chosen. */
typedef struct {
    int64_t results, terms; /* of which one counts vectors */
    int vector_bytes;
    bool along_lines; /* neighbouring terms are neighbours in memory */
    int loads, sums;  /* the arrays as long as a row that a thread would hold its share of */
    int64_t parts;    /* the most terms that it has registers for */
} RowWork;

static RowWork measure(const Source *source, const LoopNest *nest, const Choices *chosen) {
    int vector = chosen->of[KNOB_VECTOR];
    bool by_rows = chosen->of[KNOB_AXIS] < nest->domain.rank - 1;
    RowWork work = {
        ceil_div(domain_span(&nest->domain, 0, nest->kept_axes).bound, by_rows ? vector : 1),
        domain_span(&nest->domain, nest->kept_axes, nest->domain.rank).bound /
            (by_rows ? 1 : vector),
        vector * element_bytes(source),
        nest->reduces_inner_axis && !by_rows,
        nest->passes > 1 ? held_arrays(nest, true) : 0,
        held_arrays(nest, false)};
    int part_bytes = work.vector_bytes * max_int(work.loads + work.sums, 1);
    work.parts = max_int(1, min_int(MOST_PARTS, HELD_BYTES / part_bytes));
    return work;
}

/* The first power of two from `wanted` on, within a block. */
static int slices_for(int64_t wanted) {
    int slices = 1;
    while (slices < min64(wanted, PLAIN_THREADS))
        slices *= 2;
    return slices;
}

/* Enough to keep the device busy, to read whole lines, and to hold the row. */
static int choose_slices(const Source *source, const LoopNest *nest, const RowWork *work,
                         const Chooser *chooser, int threads) {
    static const int powers[] = {1, 2, 4, 8, 16, 32, 64, 128, PLAIN_THREADS};
    int64_t busy = ceil_div((int64_t)BUSY_THREADS * source->target.processors,
                            max64(work->results * nest->splits, 1));
    int slices = slices_for(min64(busy, ceil_div(work->terms, 4)));
    int holding = slices_for(ceil_div(work->terms, work->parts));
    if (work->along_lines) {
        int line = (work->terms > LONG_ROW ? 4 : 1) * LINE_BYTES / work->vector_bytes;
        slices = max_int(slices,
                         max_int(slices_for(min64(line, work->terms)), work->loads ? holding : 1));
    } else if (!nest->over_table) { /* a warp should take neighbouring results */
        slices = min_int(slices, threads / slices_for(min64(work->results, WARP)));
    }
    int fewest = work->sums ? __builtin_ctz((unsigned)holding) : 0;
    return choose_knob(chooser, KNOB_SLICES, max_int(min_int(slices, threads), powers[fewest]),
                       powers + fewest, COUNT_OF(powers) - (threads < PLAIN_THREADS) - fewest);
}

int64_t cuda_schedule_reduce(const Source *source, const LoopNest *nest, const Chooser *chooser,
                             int threads) {
    choose_vector(source, nest, chooser);
    RowWork work = measure(source, nest, chooser->chosen);
    int64_t room = work.parts * choose_slices(source, nest, &work, chooser, threads);
    bool may_hold = nest->splits == 1 && work.terms > 0 && work.terms <= 4 * room;
    choose_knob(chooser, KNOB_HOLD, may_hold && work.loads && work.terms <= room, (int[]){0, 1},
                1 + may_hold);

    int64_t processors = source->target.processors;
    if (nest->sums_rows)
        return (work.terms > LONG_ROW ? 2 : 4) * processors;
    if (!work.loads || work.terms <= work.parts * PLAIN_THREADS)
        return INT32_MAX;
    /* A row that is read again should still be in the L2 cache. */
    return max64(2 * processors,
                 CACHE_PER_PROCESSOR * processors / (work.terms * work.vector_bytes * work.loads));
}

Extent cuda_lay_out_reduce(Arena *arena, const Plan *plan, int region, int threads,
                           RegionLayout *own) {
    const LoopNest *nest = region_at(plan, region)->nest;
    const int *of = plan->schedule->regions[region].of;
    ReduceLayout *reduce = ARENA_NEW(arena, ReduceLayout, 1);
    Domain vectors = nest->domain;
    if (of[KNOB_AXIS] < vectors.rank)
        vectors.extents[of[KNOB_AXIS]] =
            extent_ceil_div(vectors.extents[of[KNOB_AXIS]], fixed(of[KNOB_VECTOR]));
    reduce->results = domain_span(&vectors, 0, nest->kept_axes);
    reduce->terms = domain_span(&vectors, nest->kept_axes, vectors.rank);
    reduce->lanes = threads / of[KNOB_SLICES];
    reduce->slices_adjoin = nest->reduces_inner_axis && of[KNOB_AXIS] >= nest->kept_axes;
    if (of[KNOB_HOLD] || held_arrays(nest, false))
        reduce->parts = (int)ceil_div(reduce->terms.bound, of[KNOB_SLICES]);
    own->reduce = reduce;
    own->shared_bytes = threads * element_bytes(plan->source);
    return extent_product(extent_ceil_div(reduce->results, fixed(reduce->lanes)),
                          fixed(nest->splits));
}
