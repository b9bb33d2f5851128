#include "fuse/cuda/tile_search.h"

#include "fuse/cuda/by_warp.h"
#include "fuse/cuda/tile_layout.h"

#include <math.h>

enum {
    LARGEST_TEAM = 4,
    MOST_ROWS = 256,
    LONGEST_VARIED =
        24, /* phases; the layers of a deeper tile must lie alike to share their code */
    MOST_UNROLLED = 64,
    EXACT_ROUNDS = 4 /* with more tiles for each block, the class is too wide to round them up */
};

/* The candidates of one tile region at one occupancy. */
typedef struct {
    LIST(Trial) trials;
    const Trial *chosen;
    int64_t blocks;
} Candidates;

typedef struct {
    const Plan *plan;
    Chooser chooser;
    const TileProgram *const *programs;
    Occupancy occupancy;
    Candidates found;
} Search;

static int64_t tile_count(const Trial *trial) {
    return max64(1, ceil_div(trial->program->rows.bound, trial->choices.of[KNOB_ROWS]));
}

static int forced_or(const Search *s, Knob knob, int preferred) {
    return s->chooser.forced->of[knob] != UNSET ? s->chooser.forced->of[knob] : preferred;
}

/* Adds a candidate if it is permitted and sound, or with `any` if it runs. Says whether it fit. */
static bool consider(Search *s, Strategy strategy, bool rematerialise, int rows, int team,
                     bool any) {
    const Source *source = s->plan->source;
    Trial trial = {s->chooser.arena, s->plan, s->programs[rematerialise], no_choices(),
                   s->occupancy};
    bool f16 = strategy == BY_WARP && fits_f16(trial.program);
    int *of = trial.choices.of;
    of[KNOB_STRATEGY] = strategy;
    of[KNOB_ROWS] = rows;
    of[KNOB_INSTRUCTION] = forced_or(s, KNOB_INSTRUCTION, best_instruction(source, f16));
    if (strategy != BY_WARP) {
        of[KNOB_REMATERIALISE] = rematerialise;
        of[KNOB_TEAM] = team;
        of[KNOB_UNIFORM] = forced_or(s, KNOB_UNIFORM, s->programs[0]->phases > LONGEST_VARIED) != 0;
        of[KNOB_UNROLL] = min_int(
            forced_or(s, KNOB_UNROLL, plain_instruction(of[KNOB_INSTRUCTION]) == TF32X3 ? 6 : 16),
            MOST_UNROLLED);
    }
    bool permitted = may_use(source, of[KNOB_INSTRUCTION], f16);
    for (int knob = 0; knob < KNOB_COUNT; knob++)
        permitted &= knob == KNOB_BLOCKS || permits(&s->chooser, knob, of[knob]);
    if (!permitted)
        return true;
    lay_out_tile(&trial);
    if (any ? trial.runs : trial.sound)
        PUSH(trial.arena, s->found.trials, trial);
    return trial.sound;
}

/* Multiprocessors that the smallest tiles would leave idle can share their outer products. Not if
 * the tile stores rows: one block could overwrite what another has yet to read. */
static int team_size(const Search *s, int rows) {
    const TileProgram *program = s->programs[0];
    bool stores = false;
    FOR_EACH (task, program->tasks)
        FOR_EACH (step, task->map.body)
            stores |= step->kind == STEP_STORE && step->access.space == SPACE_MEMORY;
    int team = s->programs[1] && !stores && program->groups == 1 && program->directions == 1
                   ? LARGEST_TEAM
                   : 1;
    while (team > 1 &&
           !(s->chooser.forced->of[KNOB_TEAM] == UNSET
                 ? team * ceil_div(program->rows.bound, rows) < s->plan->source->target.processors
                 : permits(&s->chooser, KNOB_TEAM, team)))
        team /= 2;
    return team;
}

/* From `lowest` rows on, for as long as they fit. */
static void consider_heights(Search *s, Strategy strategy, bool rematerialise, int lowest,
                             bool any) {
    static const int heights[] = {1, 2, 3, 4, 6, 8, 16, 32, 48, 64, 80, 96, 128, MOST_ROWS};
    bool taller = consider(s, strategy, rematerialise, lowest, 1, any) &&
                  s->chooser.forced->of[KNOB_ROWS] == UNSET;
    for (int i = 1; taller && i < COUNT_OF(heights); i++)
        if (heights[i] > lowest && heights[i - 1] < s->programs[0]->rows.bound)
            taller = consider(s, strategy, rematerialise, heights[i], 1, any);
}

static Candidates list_candidates(Search s, bool any) {
    int unit = s.programs[0]->directions > 1 ? 1 : FRAGMENT_SHORT; /* directions fill fragments */
    int lowest = forced_or(&s, KNOB_ROWS, unit);
    bool valid = lowest % unit == 0 && lowest > 0 && lowest <= MOST_ROWS;
    for (int variant = 0; valid && variant < 2 && s.programs[variant]; variant++)
        consider_heights(&s, BY_BLOCK, variant, lowest, any);
    if (valid && instruction_traits[forced_or(&s, KNOB_INSTRUCTION, FMA)].has_scales)
        consider_heights(&s, BY_LAYER, false, lowest, any);
    consider(&s, BY_WARP, false, WARP_ROWS * s.occupancy.warps, 1, any);
    if (valid && team_size(&s, lowest) > 1)
        consider(&s, BY_BLOCK, forced_or(&s, KNOB_REMATERIALISE, 0) != 0, lowest,
                 team_size(&s, lowest), any);
    return s.found;
}

/* Chooses the candidate that ends within `cycles` on the fewest blocks, and returns those. */
static int64_t fewest_blocks(Candidates *candidates, double cycles) {
    double fewest = INT32_MAX;
    candidates->chosen = candidates->trials.items;
    FOR_EACH (trial, candidates->trials) {
        double rounds = (cycles - trial->start_cycles) / trial->cycles;
        double tiles = (double)tile_count(trial), team = trial->choices.of[KNOB_TEAM],
               groups = trial->program->groups;
        rounds = rounds > EXACT_ROUNDS && varies(trial->program->rows) ? rounds : floor(rounds);
        double blocks = team > 1     ? tiles * team
                        : groups > 1 ? groups * ceil(tiles / rounds)
                                     : tiles / rounds;
        if (rounds >= 1 && blocks < fewest) {
            fewest = blocks;
            candidates->chosen = trial;
        }
    }
    return candidates->blocks = (int64_t)ceil(fewest);
}

/* Shares `blocks` among the regions so that the last ends as early as it can. Returns when the next
 * kernel has read their partial sums. */
static double share_blocks(const Source *source, Candidates *regions, int count, int64_t blocks) {
    double too_soon = 1, enough = 1e15, waves = 0;
    for (int i = 0; i < count; i++) /* each group needs a block of its own */
        waves += regions[i].trials.items->program->groups;
    waves = ceil(waves / (double)blocks);
    blocks *= (int64_t)waves;
    for (int halving = 0; halving <= 20; halving++) {
        double cycles = halving < 20 ? sqrt(too_soon * enough) : enough;
        int64_t needed = 0;
        for (int i = 0; i < count; i++)
            needed += fewest_blocks(&regions[i], cycles);
        *(needed <= blocks ? &enough : &too_soon) = cycles;
    }
    enough *= waves;
    Candidates *largest = NULL;
    for (Candidates *own = regions; own < regions + count; own++) {
        const Trial *trial = own->chosen;
        int team = max_int(trial->choices.of[KNOB_TEAM], 1);
        own->blocks = team > 1 ? tile_count(trial) * team : own->blocks;
        enough += (double)(block_partials(trial->layout) * own->blocks) / team *
                  element_bytes(source) / (16.0 * source->target.processors);
        blocks -= own->blocks;
        own->blocks /= trial->program->groups;
        if (varies(trial->program->rows) && team == 1 && trial->program->groups == 1 &&
            (!largest || own->blocks > largest->blocks))
            largest = own;
    }
    if (largest) /* other row counts of its class may divide better among a few more */
        largest->blocks = min64(largest->blocks + max64(blocks, 0), tile_count(largest->chosen));
    return enough;
}

typedef struct {
    Occupancy occupancy;
    Candidates *regions;
    double cycles;
    int refused; /* a region that has no candidate */
} Choice;

/* With `any`, a region that has no sound candidate takes one that merely runs. */
static Choice try_occupancy(const Plan *plan, const Scheduling *scheduling, int first, int count,
                            Occupancy occupancy, int processors, bool any) {
    Choice choice = {occupancy, ARENA_NEW(scheduling->arena, Candidates, count), INFINITY};
    for (int i = 0; i < count; i++) {
        Search search = {plan, region_chooser(scheduling, first + i), plan->tiles[first + i],
                         occupancy};
        choice.regions[i] = list_candidates(search, false);
        if (!choice.regions[i].trials.count && any)
            choice.regions[i] = list_candidates(search, true);
        choice.refused = first + i;
        if (!choice.regions[i].trials.count)
            return choice;
    }
    choice.cycles =
        share_blocks(plan->source, choice.regions, count, (int64_t)processors * occupancy.blocks);
    return choice;
}

/* Bits for those of `occupancies` that are worth trying. */
enum { FIRST = 1, USUAL = 7, STREAMING = 8, FOR_HALVES = 7 << 4 };

static const Occupancy occupancies[] = {{8, 1}, {16, 1}, {8, 2}, {8, 4}, {4, 2}, {4, 3}, {4, 4}};

static unsigned occupancies_to_try(const Plan *plan, const Scheduling *scheduling, int kernel,
                                   int count) {
    KernelSpan span = plan->partition->kernels.items[kernel];
    const int *forced = scheduling->forced.kernels[kernel].of;
    bool streams = true; /* with no tile buffers it is a map, which wants many loads in flight */
    bool has_halves = false, needs_eight_warps = false;
    for (int i = span.first; i < span.first + count; i++) {
        int instruction = scheduling->forced.regions[i].of[KNOB_INSTRUCTION];
        streams &= plan->tiles[i][0]->buffers.count == 0;
        has_halves |= instruction != UNSET && instruction_traits[instruction].has_scales;
    }
    for (int i = span.first + count; i < span.end; i++)
        needs_eight_warps |= region_at(plan, i)->nest->sums_rows;
    unsigned small = needs_eight_warps ? 0 : FOR_HALVES;
    if (forced[KNOB_WARPS] != UNSET || forced[KNOB_OCCUPANCY] != UNSET)
        return USUAL | STREAMING | (has_halves || forced[KNOB_WARPS] != UNSET ? small : 0);
    return streams                           ? STREAMING
           : element_bytes(plan->source) > 4 ? FIRST
                                             : USUAL | (has_halves ? small : 0);
}

void search_tiles(const Plan *plan, const Scheduling *scheduling, int kernel, int count,
                  int processors) {
    Chooser chooser = kernel_chooser(scheduling, kernel);
    int first = plan->partition->kernels.items[kernel].first;
    unsigned worth_trying = occupancies_to_try(plan, scheduling, kernel, count);
    Choice best = {.cycles = INFINITY};
    for (int any = 0; any < 2 && best.cycles == INFINITY; any++) {
        for (const Occupancy *own = occupancies; own < occupancies + COUNT_OF(occupancies); own++) {
            if (!(worth_trying >> (own - occupancies) & 1) ||
                !permits(&chooser, KNOB_WARPS, own->warps) ||
                !permits(&chooser, KNOB_OCCUPANCY, own->blocks))
                continue;
            Choice choice = try_occupancy(plan, scheduling, first, count, *own, processors, any);
            best = choice.cycles < best.cycles || !best.regions ? choice : best;
        }
    }
    if (!best.regions)
        refuse_schedule(chooser.arena,
                        "%s can have 8 or 16 warps at occupancy 1, 8 at 2 or 4, or 4 at 2 to 4",
                        chooser.subject);
    if (best.cycles == INFINITY)
        refuse_schedule(chooser.arena,
                        "tile %d cannot run so. By block, rows are a multiple of 8 up to %d; "
                        "rematerialise and a team of 2 or 4 need weight gradients. By warp it must "
                        "have no sums over rows, and weights that fit in shared memory. The "
                        "instruction must keep the precision. With halves, rows are 8 or a "
                        "multiple of 16 up to 128, and the operands of a phase must fit in shared "
                        "memory; only they can go by layer",
                        best.refused, MOST_ROWS);
    chooser.chosen->of[KNOB_WARPS] = best.occupancy.warps;
    chooser.chosen->of[KNOB_OCCUPANCY] = best.occupancy.blocks;
    for (int i = 0; i < count; i++) {
        Chooser tile = region_chooser(scheduling, first + i);
        *tile.chosen = best.regions[i].chosen->choices;
        choose_knob(&tile, KNOB_BLOCKS, (int)min64(best.regions[i].blocks, INT32_MAX), NULL,
                    tile.chosen->of[KNOB_TEAM] > 1 ? 0 : UINT16_MAX);
    }
}
