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

static int choose_vector(const Source *source, const LoopNest *nest, const Chooser *chooser) {
    int last = nest->domain.rank - 1, row = nest->kept_axes - 1;
    int axes[] = {max_int(last, 0), row};
    bool by_rows = takes_vectors_of_rows(nest) && row < last;
    bool shares = by_rows && nest->over_table && held_arrays(nest, true) == 0;
    by_rows = choose_knob(chooser, KNOB_AXIS, axes[shares], axes, 1 + by_rows) < last;
    int vectors[3] = {1}, count = 1;
    for (int vector = 2; vector * element_bytes(source) <= VECTOR_ALIGNMENT; vector *= 2)
        if (by_rows || (row < last && is_multiple(nest->domain.extents[last], vector)))
            vectors[count++] = vector;
    return choose_knob(chooser, KNOB_VECTOR,
                       vectors[by_rows || nest->reduces_inner_axis ? count - 1 : 0], vectors,
                       count);
}

int64_t cuda_schedule_reduce(const Source *source, const LoopNest *nest, const Chooser *chooser,
                             int threads) {
    static const int powers[] = {1, 2, 4, 8, 16, 32, 64, 128, PLAIN_THREADS};
    int vector = choose_vector(source, nest, chooser), bytes = vector * element_bytes(source);
    bool by_rows = chooser->chosen->of[KNOB_AXIS] < nest->domain.rank - 1;
    int64_t results =
        ceil_div(domain_span(&nest->domain, 0, nest->kept_axes).bound, by_rows ? vector : 1);
    int64_t terms = domain_span(&nest->domain, nest->kept_axes, nest->domain.rank).bound /
                    (by_rows ? 1 : vector);
    int sums = held_arrays(nest, false), loads = nest->passes > 1 ? held_arrays(nest, true) : 0;
    int64_t parts =
        max_int(1, min_int(MOST_PARTS, HELD_BYTES / (bytes * max_int(sums + loads, 1))));
    bool fits = terms <= parts * PLAIN_THREADS;

    /* Enough to read whole lines, to hold the row, and to keep the device busy. */
    int slices = 1, most = PLAIN_THREADS;
    bool along_lines = nest->reduces_inner_axis && !by_rows;
    for (int64_t lanes = 1; !along_lines && !nest->over_table && lanes < min64(results, WARP);
         lanes *= 2)
        most = min_int(PLAIN_THREADS, threads / (2 * (int)lanes));
    while (slices < (sums ? PLAIN_THREADS : most) && slices < terms &&
           ((along_lines && slices * bytes < (terms > LONG_ROW ? 4 : 1) * LINE_BYTES) ||
            ((sums || (loads && along_lines)) && slices * parts < terms) ||
            (slices < most && 4 * slices < terms &&
             results * slices * nest->splits < (int64_t)BUSY_THREADS * source->target.processors)))
        slices *= 2;
    slices = choose_knob(chooser, KNOB_SLICES, slices, powers + (sums ? __builtin_ctz(slices) : 0),
                         COUNT_OF(powers) - (sums ? __builtin_ctz(slices) : 0));
    bool may_hold = nest->splits == 1 && terms > 0 && terms <= 4 * parts * slices;
    choose_knob(chooser, KNOB_HOLD, loads && may_hold && fits && terms <= parts * slices,
                (int[]){0, 1}, 1 + may_hold);

    /* A row that is read again should still be in the L2 cache. */
    int64_t processors = source->target.processors;
    int64_t cached = CACHE_PER_PROCESSOR * processors / max64(terms * bytes * loads, 1);
    return nest->sums_rows  ? (terms > LONG_ROW ? 2 : 4) * processors
           : loads && !fits ? max64(2 * processors, cached)
                            : INT32_MAX;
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
