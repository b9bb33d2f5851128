#include "fuse/cuda/tile_search.h"

#include "fuse/cuda/tile_candidates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With more tiles for each block, the class is too wide to round them up. */
enum { EXACT_ROUNDS = 4 };

/* Of one tile region at one occupancy. */
typedef struct {
    Trials trials;
    const Trial *chosen;
    int64_t blocks;
} Candidates;

static int64_t tile_count(const Trial *trial) {
    return max64(1, ceil_div(trial->program->rows.bound, trial->choices.of[KNOB_ROWS]));
}

/* On which it ends within `cycles`; infinite if one tile takes longer. */
static double blocks_needed(const Trial *trial, double cycles) {
    double rounds = (cycles - trial->start_cycles) / trial->cycles;
    double tiles = (double)tile_count(trial), team = trial->choices.of[KNOB_TEAM],
           groups = trial->program->groups;
    rounds = rounds > EXACT_ROUNDS && varies(trial->program->rows) ? rounds : floor(rounds);
    return rounds < 1   ? INFINITY
           : team > 1   ? tiles * team
           : groups > 1 ? groups * ceil(tiles / rounds)
                        : tiles / rounds;
}

/* Chooses the candidate that ends within `cycles` on the fewest blocks, and returns those. */
static int64_t fewest_blocks(Candidates *candidates, double cycles) {
    double fewest = INT32_MAX;
    candidates->chosen = candidates->trials.items;
    FOR_EACH (trial, candidates->trials) {
        double blocks = blocks_needed(trial, cycles);
        if (blocks < fewest) {
            fewest = blocks;
            candidates->chosen = trial;
        }
    }
    return candidates->blocks = (int64_t)ceil(fewest);
}

/* The code of a tile with halves grows with its rows, and so does the wait for NVRTC. Spare blocks
 * go to lower tiles that end as early. Returns those that are left. */
static int64_t lower_tiles(Candidates *candidates, double cycles, int64_t spare) {
    int64_t most = candidates->blocks + spare;
    const Trial *tallest = candidates->chosen;
    FOR_EACH (trial, candidates->trials) {
        const int *of = trial->choices.of;
        double blocks = blocks_needed(trial, cycles);
        if (tallest->layout->halves && of[KNOB_STRATEGY] == tallest->choices.of[KNOB_STRATEGY] &&
            of[KNOB_ROWS] < candidates->chosen->choices.of[KNOB_ROWS] && blocks <= (double)most) {
            candidates->chosen = trial;
            candidates->blocks = (int64_t)ceil(blocks);
        }
    }
    return most - candidates->blocks;
}

/* Shares `blocks` among the regions so that the last ends as early as it can. Returns when the next
 * kernel has read their partial sums. */
static double share_blocks(const Source *source, Candidates *regions, int count, int64_t blocks) {
    double too_soon = 1, enough = 1e15, waves = 0;
    for (int i = 0; i < count; i++) /* each group needs a block of its own */
        waves += regions[i].trials.items->program->groups;
    waves = ceil(waves / (double)blocks);
    blocks *= (int64_t)waves;
    int64_t spare = 0;
    for (int halving = 0; halving <= 20; halving++) {
        double cycles = halving < 20 ? sqrt(too_soon * enough) : enough;
        spare = blocks;
        for (int i = 0; i < count; i++)
            spare -= fewest_blocks(&regions[i], cycles);
        *(spare >= 0 ? &enough : &too_soon) = cycles;
    }
    for (int i = 0; i < count && spare > 0; i++)
        spare = lower_tiles(&regions[i], enough, spare);
    enough *= waves;
    Candidates *largest = NULL;
    for (Candidates *own = regions; own < regions + count; own++) {
        const Trial *trial = own->chosen;
        int team = max_int(trial->choices.of[KNOB_TEAM], 1);
        own->blocks = team > 1 ? tile_count(trial) * team : own->blocks;
        enough += (double)(block_partials(trial->layout) * own->blocks) / team *
                  element_bytes(source) * cuda_costs()->partial_reads / source->target.processors;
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
        Trials *trials = &choice.regions[i].trials;
        *trials = list_candidates(plan, scheduling, first + i, occupancy, false);
        if (!trials->count && any)
            *trials = list_candidates(plan, scheduling, first + i, occupancy, true);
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
        streams &= plan->tiles[i][0]->buffers.count == 0;
        has_halves |= tries_halves(plan, scheduling, i);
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

static bool is_worth_trying(const Chooser *chooser, unsigned worth_trying, const Occupancy *own) {
    return worth_trying >> (own - occupancies) & 1 && permits(chooser, KNOB_WARPS, own->warps) &&
           permits(chooser, KNOB_OCCUPANCY, own->blocks);
}

/* ---- Alternatives ---- */

static Alternative describe(Arena *arena, const Choice *choice, int kernel, int first, int count) {
    Text text = {.arena = arena};
    text_printf(&text, "kernel %d: warps=%d occupancy=%d", kernel, choice->occupancy.warps,
                choice->occupancy.blocks);
    for (int i = 0; i < count; i++) {
        text_printf(&text, "; tile %d:", first + i);
        print_knobs(&text, &choice->regions[i].chosen->choices);
    }
    return (Alternative){kernel, choice->cycles, text_chars(&text)};
}

static int by_cycles(const void *left, const void *right) {
    const Alternative *a = left, *b = right;
    return a->cycles != b->cycles ? a->cycles < b->cycles ? -1 : 1 : strcmp(a->text, b->text);
}

/* One for each candidate of the region with the most work. The others then take what suits that. */
static void list_alternatives(const Plan *plan, const Scheduling *scheduling, int kernel, int count,
                              int processors, Alternative usual) {
    Chooser chooser = kernel_chooser(scheduling, kernel);
    Alternatives *all = scheduling->alternatives;
    int first = plan->partition->kernels.items[kernel].first, heaviest = 0;
    double most = 0;
    for (int i = 0; i < count; i++) {
        const TileProgram *program = plan->tiles[first + i][0];
        double work = (double)row_work(program) * (double)program->rows.bound * program->groups;
        heaviest = work > most ? i : heaviest;
        most = fmax(most, work);
    }
    int start = PUSH(chooser.arena, *all, usual) + 1;
    unsigned worth_trying = occupancies_to_try(plan, scheduling, kernel, count);
    for (const Occupancy *own = occupancies; own < occupancies + COUNT_OF(occupancies); own++) {
        if (!is_worth_trying(&chooser, worth_trying, own))
            continue;
        Choice choice = try_occupancy(plan, scheduling, first, count, *own, processors, false);
        Trials trials = choice.cycles < INFINITY ? choice.regions[heaviest].trials : (Trials){0};
        FOR_EACH (trial, trials) {
            choice.regions[heaviest].trials = (Trials){trial, 1};
            choice.cycles = share_blocks(plan->source, choice.regions, count,
                                         (int64_t)processors * own->blocks);
            Alternative other = describe(chooser.arena, &choice, kernel, first, count);
            if (strcmp(other.text, usual.text) != 0)
                PUSH(chooser.arena, *all, other);
        }
    }
    qsort(all->items + start, (size_t)(all->count - start), sizeof *all->items, by_cycles);
}

void search_tiles(const Plan *plan, const Scheduling *scheduling, int kernel, int count,
                  int processors) {
    Chooser chooser = kernel_chooser(scheduling, kernel);
    int first = plan->partition->kernels.items[kernel].first;
    unsigned worth_trying = occupancies_to_try(plan, scheduling, kernel, count);
    Choice best = {.cycles = INFINITY};
    for (int any = 0; any < 2 && best.cycles == INFINITY; any++) {
        for (const Occupancy *own = occupancies; own < occupancies + COUNT_OF(occupancies); own++) {
            if (!is_worth_trying(&chooser, worth_trying, own))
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
                        "rematerialise and a team of 2 or 4 need weight gradients, and fuse_sums "
                        "needs wide sums over rows and no rematerialise. By warp it must "
                        "have no sums over rows, and weights that fit in shared memory. The "
                        "instruction must keep the precision. With halves, rows are 8 or a "
                        "multiple of 16 up to 128, and the operands of a phase must fit in shared "
                        "memory; only they can go by layer",
                        best.refused, MOST_ROWS);
    if (scheduling->alternatives)
        list_alternatives(plan, scheduling, kernel, count, processors,
                          describe(chooser.arena, &best, kernel, first, count));
    chooser.chosen->of[KNOB_WARPS] = best.occupancy.warps;
    chooser.chosen->of[KNOB_OCCUPANCY] = best.occupancy.blocks;
    for (int i = 0; i < count; i++) {
        Chooser tile = region_chooser(scheduling, first + i);
        *tile.chosen = best.regions[i].chosen->choices;
        choose_knob(&tile, KNOB_BLOCKS, (int)min64(best.regions[i].blocks, INT32_MAX), NULL,
                    tile.chosen->of[KNOB_TEAM] > 1 ? 0 : UINT16_MAX);
    }
}
