#include "fuse/cuda/warp_tiles.h"

#include "fuse/cuda/halves.h"

#include <math.h>
#include <string.h>

enum { MOST_ACROSS = 4, MOST_DOWN = 5 };

/* Of a warp: the cycles for which it keeps its scheduler busy, and those that it takes alone. */
typedef struct {
    double busy, alone;
} Work;

typedef struct {
    const Source *source;
    const Costs *costs;
    TileLayout *tile;
    Occupancy occupancy;
    Instruction instruction, for_halves;
    int rows, team, unroll;
    Work work[MOST_WARPS]; /* in the phase being dealt */
    int next_warp;         /* the least busy */
} Dealer;

/* A warp tile: `across` fragments along their long side, by `down` along their short one. */
typedef struct {
    int across, down;
} Grid;

static int rows_of(const Dealer *d, const Task *task) {
    return padded_rows(d->rows, task->directions);
}

static double step_cycles(const Dealer *d, int across, int down) {
    return (d->instruction == TF32 ? d->costs->tf32_products : d->costs->plain_products) *
           step_work(d->source, d->instruction, across * down, 4 * across + 2 * down).cycles;
}

static double halves_cycles(const Dealer *d, int k, int fragments, int prepared) {
    double factor = instruction_traits[d->for_halves].is_wgmma ? d->costs->wgmma_products
                                                               : d->costs->half_products;
    return (double)ceil_div(k, 16) * factor *
           step_work(d->source, d->for_halves, fragments, prepared).cycles;
}

static double warp_tile_cycles(const Dealer *d, const Task *task, Grid grid) {
    double elements = 4.0 * grid.across * grid.down;
    if (task->kind == TASK_OUTER)
        return d->costs->warp_tile + 2 * elements +
               d->costs->outer_products * task->sum.pairs.count * rows_of(d, task) / 8.0 *
                   step_cycles(d, grid.across, grid.down);
    double cycles =
        d->costs->warp_tile + elements * d->costs->body * (double)body_cost(&task->map.body);
    cycles += d->costs->row_sum * task->map.row_sums * grid.across;
    FOR_EACH (step, task->map.body)
        cycles += elements * (d->costs->split * stores_halves(d->tile, step) +
                              d->costs->join * loads_halves(d->tile, step));
    FOR_EACH (stack, task->map.stacks) {
        if (split_weights_of(d->tile, task, stack) != UNSET) {
            cycles += halves_cycles(d, stack->k, grid.down * stack->operands.count, 0);
            continue;
        }
        double steps = (double)ceil_div(stack->k, 8);
        cycles += steps * step_cycles(d, grid.across, grid.down * stack->operands.count);
        if (!find_resident(d->tile, stack->weights.buffer))
            cycles += d->costs->memory + steps * grid.across * 6;
    }
    return cycles;
}

/* The share of a thread's registers that a warp tile takes; above 1 it would spill. */
static double register_load(const Dealer *d, const Task *task, Grid grid) {
    int halves = instruction_traits[d->instruction].halves, matmuls = task->map.matmuls, loads = 0;
    FOR_EACH (step, task->map.body)
        loads += step->kind == STEP_LOAD && step->access.space == SPACE_TILE;
    int held = task->kind == TASK_OUTER ? halves + 1
               : matmuls                ? matmuls + (halves - 1) * tallest_stack(task)
                                        : 4;
    int multiplying = 4 * grid.across * grid.down * held + 8 * (halves + 1) * grid.across;
    int finishing = 4 * grid.across * grid.down * matmuls + 3 * loads;
    int available = thread_registers(d->occupancy) * 3 / 4;
    return max_int(multiplying, finishing) * (element_bytes(d->source) / 4.0) / available;
}

/* How long the phase takes once `count` more warp tiles are dealt to its warps in turn. */
static double phase_cycles(const Dealer *d, int64_t count, Work each, Work *work) {
    int warps = d->occupancy.warps;
    double schedulers[SCHEDULERS] = {0}, busiest = 0, slowest = 0;
    for (int i = 0; i < warps; i++) {
        int warp = (d->next_warp + i) % warps;
        double turns = (double)ceil_div(max64(count - i, 0), warps);
        work[warp] = (Work){d->work[warp].busy + turns * each.busy,
                            d->work[warp].alone + turns * each.alone};
        busiest = fmax(busiest, schedulers[warp % SCHEDULERS] += work[warp].busy);
        slowest = fmax(slowest, work[warp].alone);
    }
    return scheduler_cycles(busiest * d->occupancy.blocks, slowest);
}

static double take(Dealer *d, TaskLayout *own, int64_t count, Work each) {
    Work work[MOST_WARPS] = {0};
    double phase = phase_cycles(d, count, each, work);
    memcpy(d->work, work, sizeof work);
    own->first_warp = d->next_warp;
    int warps = d->occupancy.warps, after = d->next_warp = (int)((d->next_warp + count) % warps);
    for (int i = 1; i < warps; i++)
        if (work[(after + i) % warps].busy < work[d->next_warp].busy)
            d->next_warp = (after + i) % warps;
    return phase;
}

static Work plain_work(const Dealer *d, const Task *task, double busy) {
    double steps = task->sum.pairs.count * rows_of(d, task) / 8.0;
    FOR_EACH (stack, task->map.stacks)
        steps += (double)ceil_div(stack->k, 8);
    return (Work){busy, d->costs->stalls * busy + d->costs->step_wait * steps};
}

static Work panel_work(const Dealer *d, const Task *task, double busy) {
    int64_t panels = ceil_div((int64_t)task->sum.pairs.count * d->rows, PANEL);
    FOR_EACH (stack, task->map.stacks)
        panels += ceil_div(stack->k, PANEL);
    bool loads_late = task->kind == TASK_MAP && !d->tile->halves->runs_ahead;
    double each = d->costs->panel_wait + loads_late * d->costs->weights_wait;
    return (Work){busy, d->costs->stalls * busy + (double)panels * each};
}

static void shape_task(const Dealer *d, const Task *task, TaskLayout *own, Grid grid) {
    bool outer = task->kind == TASK_OUTER;
    own->rows = outer ? grid.across * FRAGMENT_LONG : grid.down * FRAGMENT_SHORT;
    own->columns = outer ? grid.down * FRAGMENT_SHORT : grid.across * FRAGMENT_LONG;
    int fragments = grid.across * grid.down * max_int(tallest_stack(task), 1);
    for (own->unroll = 1; 2 * own->unroll * fragments <= d->unroll;)
        own->unroll *= 2;

    /* A loop that goes altogether is worth twice the code, except in the smallest batches, where
     * compiling takes longer than all their steps. */
    int pairs = outer ? task->sum.pairs.count * rows_of(d, task) / (2 * FRAGMENT_SHORT) : 0;
    FOR_EACH (stack, task->map.stacks)
        pairs = max_int(pairs, stack->k / (2 * FRAGMENT_SHORT));
    if (d->team == 1 && pairs * fragments <= 2 * d->unroll)
        own->unroll = max_int(own->unroll, pairs);
}

/* Like register_load(), of sums, a block of weights, and what waits for the body or for its scales.
 * Early loads get the registers that are left. */
static double warpgroup_load(const Dealer *d, const Task *task, TaskHalves *own) {
    int widest = 0, stores = 0, down = d->rows / FRAGMENT_SHORT;
    FOR_EACH (bundle, own->bundles)
        widest = max_int(widest, bundle->members.count);
    FOR_EACH (step, task->map.body)
        stores += stores_halves(d->tile, step);
    int weights = 16 * d->tile->halves->count, results = 0, ahead = d->tile->halves->runs_ahead;
    FOR_EACH (stack, task->map.stacks)
        results += stack->k > PANEL || task->map.matmuls > widest ? stack->operands.count : 0;
    int operands = instruction_traits[d->for_halves].is_wgmma ? 0 : 2 * down * widest;
    int multiplying =
        4 * down * (results + widest) + 2 * down * widest * ahead + weights + operands;
    int finishing = 4 * down * (max_int(stores, task->map.matmuls) + 2) + weights * ahead;
    int available = thread_registers(d->occupancy) * 4 / 5;
    if (ahead && widest)
        own->early_loads = max_int(available - max_int(multiplying, finishing), 0) / (4 * down);
    return max_int(multiplying, finishing) / (double)available;
}

/* Each warpgroup takes a panel at a time, with all of the tile's rows. */
static double deal_panels(Dealer *d, const Task *task, TaskLayout *own) {
    TaskHalves *halves = &d->tile->halves->tasks[task - d->tile->program->tasks.items];
    int64_t count = WARPGROUP * ceil_div(task->width, PANEL);
    d->next_warp = d->next_warp / WARPGROUP * WARPGROUP;
    if (task->kind == TASK_OUTER) {
        *own = (TaskLayout){FRAGMENT_LONG, PANEL};
        double products =
            halves_cycles(d, task->sum.pairs.count * d->rows, PANEL / FRAGMENT_SHORT, 8);
        double cycles = d->costs->warp_tile + PANEL + d->costs->outer_products * products;
        return take(d, own, halves->is_deferred ? 0 : count * ceil_div(task->sum.height, PANEL),
                    panel_work(d, task, cycles));
    }
    Grid grid = {1, d->rows / FRAGMENT_SHORT};
    double load = warpgroup_load(d, task, halves);
    shape_task(d, task, own, grid);
    double cycles = warp_tile_cycles(d, task, grid) * (1 + d->costs->crowded * fmax(load - 1, 0));
    return take(d, own, count, panel_work(d, task, cycles));
}

/* A task that has no fragments. */
static double deal_elements(Dealer *d, const Task *task, TaskLayout *own) {
    int64_t count = ceil_div(rows_of(d, task), WARP);
    double cycles = d->costs->warp_tile + 2.0 * d->costs->body * (double)body_cost(&task->map.body);
    if (task->kind == TASK_REDUCE && task->directions > 1) {
        count = d->occupancy.warps;
        cycles = d->costs->memory + (double)rows_of(d, task) * task->width / WARP / (double)count;
    } else if (task->kind == TASK_REDUCE) {
        count = ceil_div(task->width, WARP);
        cycles = d->costs->warp_tile + d->costs->reduced_row * d->rows;
    }
    return take(d, own, count, plain_work(d, task, cycles));
}

/* Chooses a task's warp tiles, and returns how long its phase then takes. */
static double deal_task(Dealer *d, const Task *task, TaskLayout *own) {
    if (runs_by_warpgroup(d->tile, task))
        return deal_panels(d, task, own);
    if (task->kind == TASK_REDUCE || runs_row_by_row(task))
        return deal_elements(d, task, own);

    /* An outer product's fragments come in pairs, which make squares. */
    bool outer = task->kind == TASK_OUTER;
    int64_t all_across = ceil_div(outer ? task->sum.height : task->width, FRAGMENT_LONG);
    int64_t all_down =
        outer ? 2 * ceil_div(task->width, FRAGMENT_LONG) : rows_of(d, task) / FRAGMENT_SHORT;
    int64_t least_down = task->map.row_sums ? all_down : 0; /* one warp sums a column's rows */
    double best = INFINITY;
    Work best_work = {0}, work[MOST_WARPS];
    int64_t best_count = 0;
    for (Grid grid = {1}; grid.across <= MOST_ACROSS; grid.across++) {
        for (grid.down = 1 + outer; grid.down <= max64(MOST_DOWN, least_down);
             grid.down += 1 + outer) {
            double load = register_load(d, task, grid);
            if (all_across % grid.across || all_down % grid.down || (best_count && load > 1) ||
                grid.down < least_down)
                continue;
            int64_t count =
                ceil_div(all_across / grid.across * (all_down / grid.down), outer ? d->team : 1);
            Work each =
                plain_work(d, task, warp_tile_cycles(d, task, grid) * (load > 1 ? 1.5 * load : 1));
            double phase = phase_cycles(d, count, each, work) + 0.01 * each.busy * (double)count;
            if (phase < best) {
                best = phase;
                best_count = count;
                best_work = each;
                shape_task(d, task, own, grid);
            }
        }
    }
    return take(d, own, best_count, best_work);
}

double deal_warp_tiles(const Source *source, TileLayout *tile, const Choices *choices,
                       Occupancy occupancy) {
    const TileProgram *program = tile->program;
    const int *of = choices->of;
    Dealer d = {source,
                cuda_costs(),
                tile,
                occupancy,
                plain_instruction(of[KNOB_INSTRUCTION]),
                of[KNOB_INSTRUCTION],
                of[KNOB_ROWS],
                of[KNOB_TEAM],
                of[KNOB_UNROLL]};
    double cycles = 0;
    for (int phase = 0; phase < program->phases; phase++) {
        double busiest = 0;
        memset(d.work, 0, sizeof d.work);
        d.next_warp = 0;
        for (int i = program->first_task[phase]; i < program->first_task[phase + 1]; i++)
            busiest = deal_task(&d, &program->tasks.items[i], &tile->tasks[i]);
        int tasks = program->first_task[phase + 1] - program->first_task[phase];
        cycles += d.costs->phase + busiest +
                  d.costs->task * tasks * occupancy.warps * occupancy.blocks / SCHEDULERS;
    }
    return cycles;
}
