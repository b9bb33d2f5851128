#include "fuse/cuda/tile_candidates.h"

#include "fuse/cuda/by_warp.h"

enum {
    LARGEST_TEAM = 4,
    LONGEST_VARIED = 24, /* phases; deeper layers must lie alike to share their code */
    MOST_UNROLLED = 64
};

typedef struct {
    const Plan *plan;
    Chooser chooser;
    const TileProgram *const *programs;
    Occupancy occupancy;
    bool any;
    Instruction for_halves; /* while those are tried; else FMA */
    Trials found;
} Search;

static int forced_or(const Search *s, Knob knob, int preferred) {
    return s->chooser.forced->of[knob] != UNSET ? s->chooser.forced->of[knob] : preferred;
}

/* Adds a candidate if it will do. Says whether it fit. */
static bool consider(Search *s, Strategy strategy, TileVariant variant, int rows, int team) {
    const Source *source = s->plan->source;
    if (!s->programs[variant])
        return false;
    Trial trial = {s->chooser.arena, s->plan, s->programs[variant], no_choices(), s->occupancy};
    bool f16 = strategy == BY_WARP && fits_f16(trial.program);
    Instruction usual = s->for_halves ? s->for_halves : best_instruction(source, f16);
    int *of = trial.choices.of;
    of[KNOB_STRATEGY] = strategy;
    of[KNOB_ROWS] = rows;
    of[KNOB_INSTRUCTION] = forced_or(s, KNOB_INSTRUCTION, usual);
    if (strategy != BY_WARP) {
        of[KNOB_REMATERIALISE] = variant == REMATERIALISING;
        of[KNOB_FUSE_SUMS] = variant == WITH_FUSED_SUMS;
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
    bool is_new = !s->for_halves || trial.layout->halves || strategy == BY_WARP ||
                  s->chooser.forced->of[KNOB_INSTRUCTION] != UNSET;
    if (is_new && (s->any ? trial.runs : trial.sound))
        PUSH(trial.arena, s->found, trial);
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
    int team =
        s->programs[REMATERIALISING] && !stores && program->groups == 1 && program->directions == 1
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
static void consider_heights(Search *s, Strategy strategy, TileVariant variant, int lowest) {
    static const int heights[] = {1, 2, 3, 4, 6, 8, 16, 32, 48, 64, 80, 96, 128, MOST_ROWS};
    bool taller =
        consider(s, strategy, variant, lowest, 1) && s->chooser.forced->of[KNOB_ROWS] == UNSET;
    for (int i = 1; taller && i < COUNT_OF(heights); i++)
        if (heights[i] > lowest && heights[i - 1] < s->programs[0]->rows.bound)
            taller = consider(s, strategy, variant, heights[i], 1);
}

bool tries_halves(const Plan *plan, const Scheduling *scheduling, int region) {
    int forced = scheduling->forced.regions[region].of[KNOB_INSTRUCTION];
    return forced != UNSET ? instruction_traits[forced].has_scales
                           : instruction_for_halves(plan->source) != FMA;
}

Trials list_candidates(const Plan *plan, const Scheduling *scheduling, int region,
                       Occupancy occupancy, bool any) {
    Search s = {plan, region_chooser(scheduling, region), plan->tiles[region], occupancy, any};
    int unit = s.programs[0]->directions > 1 ? 1 : FRAGMENT_SHORT; /* directions fill fragments */
    int lowest = forced_or(&s, KNOB_ROWS, unit);
    bool valid = lowest % unit == 0 && lowest > 0 && lowest <= MOST_ROWS;
    bool forces_halves = instruction_traits[forced_or(&s, KNOB_INSTRUCTION, FMA)].has_scales;
    for (int variant = 0; valid && !forces_halves && variant < TILE_VARIANTS; variant++) {
        consider_heights(&s, BY_BLOCK, variant, lowest);
        bool is_wanted = variant != REMATERIALISING || forced_or(&s, KNOB_REMATERIALISE, 0);
        if (is_wanted && team_size(&s, lowest) > 1)
            consider(&s, BY_BLOCK, variant, lowest, team_size(&s, lowest));
    }
    consider(&s, BY_WARP, KEEPING, WARP_ROWS * occupancy.warps, 1);
    if (!valid || !tries_halves(plan, scheduling, region))
        return s.found;
    s.for_halves = instruction_for_halves(plan->source);
    TileVariant variant = forced_or(&s, KNOB_REMATERIALISE, 0) ? REMATERIALISING
                          : s.programs[WITH_FUSED_SUMS] && forced_or(&s, KNOB_FUSE_SUMS, 1)
                              ? WITH_FUSED_SUMS
                              : KEEPING;
    consider_heights(&s, BY_BLOCK, variant, lowest);
    if (!forces_halves)
        consider(&s, BY_WARP, KEEPING, WARP_ROWS * occupancy.warps, 1);
    if (variant != REMATERIALISING)
        consider_heights(&s, BY_LAYER, variant, lowest);
    return s.found;
}
