/* Deals a tile's tasks to warps, and estimates how long they take.
 *
 * A warp works in patches of 8 rows by 16 columns, the shape of a tensor core's result. An item is
 * the patches that it holds in registers at once. The cycle counts here are a model of one
 * scheduler's issue slots; they only need to rank layouts. */
#include "fuse/geometry.h"

#include <math.h>
#include <string.h>

enum {
    PATCH_ROWS = 8,
    SCHEDULERS = 4,
    MOST_WARPS = 16,
    RESIDENT_REGISTERS = 2048, /* for each lane, shared by the warps of a multiprocessor */
    STAGE_CYCLES = 350,        /* a barrier, and the pipeline filling again */
    ITEM_CYCLES = 40,
    CACHE_PER_PROCESSOR = 300 * 1024,
    MEMORY_CYCLES = 350 /* a trip to the L2 cache */
};

static const double STALLS = 0.55; /* of a warp, for each of its issue slots */

/* Issue slots for one patch at a depth of 8, and to load and prepare one element of an operand. */
static const struct {
    double multiply, prepare;
} math_costs[] = {[MATH_FMA] = {32, 2},
                  [MATH_SPLIT] = {5, 2.5},
                  [MATH_TF32] = {1, 1.5},
                  [MATH_F16] = {1, 1},
                  [MATH_F64] = {4, 1}};

/* Cycles for which it occupies the arithmetic unit. */
static double patch_cycles(const Request *request, Math math) {
    static const double cycles[] = {
        [MATH_FMA] = 32, [MATH_SPLIT] = 20, [MATH_TF32] = 7, [MATH_F16] = 7, [MATH_F64] = 32};
    bool data_centre = request->target.shared_per_block > 128 * 1024;
    if (math == MATH_FMA)
        return cycles[math] * (request->mode.dtype == JF_F64 ? 32 : 1);
    return cycles[math] * (data_centre ? 1 : 3);
}

double gpu_product_cycles(const Request *request, double multiply_adds) {
    Math math = product_math(&request->target, request->mode, false);
    return multiply_adds / (PATCH_ROWS * PATCH_COLUMNS * 8) * patch_cycles(request, math) /
           SCHEDULERS;
}

WarpWork gpu_step_work(const Request *request, Math math, int patches, int prepared) {
    double issue = patches * math_costs[math].multiply + prepared * math_costs[math].prepare;
    double arithmetic = patches * patch_cycles(request, math);
    return (WarpWork){issue, math == MATH_FMA ? fmax(issue, arithmetic) : arithmetic + 0.8 * issue};
}

double gpu_side_by_side_cycles(double cycles, Occupancy occupancy) {
    return cycles * ((double)occupancy.warps * occupancy.blocks / SCHEDULERS + STALLS);
}

int gpu_thread_registers(Occupancy occupancy) {
    return min_int(RESIDENT_REGISTERS / (occupancy.warps * occupancy.blocks), 255);
}

typedef struct {
    Planner *p;
    Math math;
    Occupancy occupancy;
    Tile *tile;
    double busy[MOST_WARPS]; /* in the stage being laid out */
    int next_warp;
} Layouter;

static double product_step_cycles(const Layouter *l, int across, int down) {
    return gpu_step_work(l->p->request, l->math, across * down, 4 * across + 2 * down).cycles;
}

/* `across` patches of 16, by `down` patches of 8. */
static double item_cycles(const Layouter *l, const Task *task, int across, int down) {
    double cycles = ITEM_CYCLES + 4.0 * across * down * (double)body_cost(&task->body);
    if (task->kind == TASK_OUTER)
        return cycles + 8.0 * across * down +
               task->pairs.count * l->tile->tile_rows / 8.0 * product_step_cycles(l, across, down);
    for (int i = 0; i < task->products.count; i += task_stack_size(task, i)) {
        const TileProduct *product = &task->products.items[i];
        double steps = (double)ceil_div(product->depth, 8);
        cycles += steps * product_step_cycles(l, across, down * task_stack_size(task, i));
        if (!find_resident(l->tile, product->weights.index))
            cycles += MEMORY_CYCLES + steps * across * 6;
    }
    return cycles;
}

/* How long the stage takes once `items` more items are dealt to its warps in turn. */
static double deal(const Layouter *l, int64_t items, double cycles, double *busy) {
    int warps = l->occupancy.warps;
    double schedulers[SCHEDULERS] = {0}, longest = 0;
    for (int i = 0; i < warps; i++) {
        int warp = (l->next_warp + i) % warps;
        busy[warp] = l->busy[warp] + (double)ceil_div(max64(items - i, 0), warps) * cycles;
        schedulers[warp % SCHEDULERS] += busy[warp] * l->occupancy.blocks;
        /* The other warps of a scheduler hide only some of one's stalls. */
        longest = fmax(longest, schedulers[warp % SCHEDULERS] + STALLS * busy[warp]);
    }
    return longest;
}

static double take_items(Layouter *l, Task *task, int64_t items, double cycles) {
    double busy[MOST_WARPS] = {0}, stage = deal(l, items, cycles, busy);
    memcpy(l->busy, busy, sizeof busy);
    task->first_warp = l->next_warp;
    l->next_warp = (int)((l->next_warp + items) % l->occupancy.warps);
    return stage;
}

/* The share of a thread's registers that an item takes; above 1 it would spill. */
static double register_load(const Layouter *l, const Task *task, int across, int down) {
    int copies = l->math == MATH_SPLIT ? 2 : 1, tallest = 0, loads = 0;
    for (int i = 0; i < task->products.count; i++)
        tallest = max_int(tallest, task_stack_size(task, i));
    FOR_EACH (step, task->body)
        loads += step->kind == STEP_LOAD && step->access.place == PLACE_SLOT;
    int held = task->kind == TASK_OUTER ? copies + 1
               : task->products.count   ? task->products.count + (copies - 1) * tallest
                                        : 4;
    int multiplying = 4 * across * down * held + 8 * (copies + 1) * across;
    int finishing = 4 * across * down * task->products.count + 3 * loads;
    int available = gpu_thread_registers(l->occupancy) * 3 / 4;
    return max_int(multiplying, finishing) * (element_bytes(l->p->plan) / 4.0) / available;
}

/* Chooses a task's items, and returns how long its stage then takes. */
static double lay_out_task(Layouter *l, Task *task) {
    int rows = l->tile->tile_rows;
    if (task->kind == TASK_SUM)
        return take_items(l, task, ceil_div(task->width, 32), ITEM_CYCLES + 3.0 * rows);
    if (runs_row_by_row(task))
        return take_items(l, task, ceil_div(rows, 32),
                          ITEM_CYCLES + 2.0 * (double)body_cost(&task->body));

    bool outer = task->kind == TASK_OUTER;
    int64_t all_across = ceil_div(outer ? task->height : task->width, PATCH_COLUMNS);
    int64_t all_down = outer ? 2 * ceil_div(task->width, PATCH_COLUMNS) : rows / PATCH_ROWS;
    double best = INFINITY, best_cycles = 0, busy[MOST_WARPS];
    int64_t best_items = 0;
    for (int across = 1; across <= 4; across++) {
        for (int down = 1 + outer; down <= 5; down += 1 + outer) {
            double load = register_load(l, task, across, down);
            if (all_across % across || all_down % down || (best_items && load > 1))
                continue;
            int64_t items =
                ceil_div(all_across / across * (all_down / down), outer ? l->tile->team : 1);
            double cycles = item_cycles(l, task, across, down) * (load > 1 ? 1.5 * load : 1);
            double stage = deal(l, items, cycles, busy) + 0.01 * cycles * (double)items;
            if (stage < best) {
                best = stage;
                best_items = items;
                best_cycles = cycles;
                task->item_rows = outer ? across * PATCH_COLUMNS : down * PATCH_ROWS;
                task->item_columns = outer ? down * PATCH_ROWS : across * PATCH_COLUMNS;
            }
        }
    }
    return take_items(l, task, best_items, best_cycles);
}

double part_elements(const Tile *tile) {
    double elements = 0;
    FOR_EACH (task, tile->tasks)
        elements += (double)task->height * task->width;
    return elements / tile->team;
}

/* The bytes that one tile moves to and from the L2 cache, weighted by how little of their wait is
 * hidden: weights and parts are loaded ahead, spilled slots when they are needed. */
static double tile_traffic(const Layouter *l) {
    double elements = 0, bytes = element_bytes(l->p->plan);
    FOR_EACH (slot, l->tile->slots)
        elements += slot->spilled ? 8.0 * l->tile->tile_rows * slot->pitch : 0;
    FOR_EACH (task, l->tile->tasks) {
        for (int i = 0; i < task->products.count; i += task_stack_size(task, i))
            if (!find_resident(l->tile, task->products.items[i].weights.index))
                elements += 0.3 * task->products.items[i].depth * task->width;
    }
    return (elements + (l->tile->parts_cached ? 0.3 : 3) * part_elements(l->tile)) * bytes;
}

double gpu_tile_deal(Planner *p, Tile *tile, Math math, Occupancy occupancy) {
    Layouter *l = &(Layouter){p, math, occupancy, tile};
    double total = 0, stage = 0;
    tile->parts_cached = part_elements(tile) * element_bytes(p->plan) <= CACHE_PER_PROCESSOR;
    FOR_EACH (task, l->tile->tasks) {
        if (task != l->tile->tasks.items && task->stage != task[-1].stage) {
            total += stage;
            memset(l->busy, 0, sizeof l->busy);
            l->next_warp = 0;
        }
        stage = STAGE_CYCLES + lay_out_task(l, task);
    }
    /* Restaged, each stage holds one kind of work, so less of it overlaps. */
    return (total + stage) * (l->tile->restaged ? 1.18 : 1) +
           tile_traffic(l) * l->occupancy.blocks / BYTES_PER_CYCLE;
}
