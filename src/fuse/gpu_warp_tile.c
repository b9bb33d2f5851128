/* Lays a tile out so that each warp takes its own rows through all stages, in registers. That suits
 * a network that is only evaluated: it has no sums over rows, and few values live at once. */
#include "fuse/geometry.h"

enum {
    FRAGMENT_ELEMENTS = 128,
    SPARE_REGISTERS = 24,    /* for addresses, weights and what a body has in flight */
    MOST_INSTRUCTIONS = 8000 /* no loop can stay rolled, and this is what the cache holds */
};

static int patches_of(int width) { return (int)ceil_div(width, HELD_COLUMNS); }

static int steps_of(Math math, int depth) {
    return (int)ceil_div(depth, math == MATH_F16 ? 16 : 8);
}

/* Derivatives, which stack, and gradients, which meet transposed weights, leave the range of f16.
 * Tiles with either use TF32, which has as many digits. */
static bool has_only_plain_values(const Plan *plan, const Tile *tile) {
    FOR_EACH (task, tile->tasks) {
        for (int i = 0; i < task->products.count; i++) {
            const Access *weights = &task->products.items[i].weights;
            if (task_stack_size(task, i) > 1 ||
                !extent_is(weights->strides[0], plan->buffers.items[weights->index].row_length))
                return false;
        }
    }
    return true;
}

static bool only_evaluates(const Tile *tile) {
    bool multiplies = false;
    FOR_EACH (task, tile->tasks) {
        if (task->kind != TASK_LOOP)
            return false;
        multiplies |= task->products.count > 0;
    }
    return multiplies;
}

/* A slot can be held if every step meets it patch for patch. */
static void choose_held_slots(Tile *tile) {
    FOR_EACH (slot, tile->slots)
        slot->held = true;
    FOR_EACH (task, tile->tasks) {
        FOR_EACH (step, task->body) {
            const Access *access = &step->access;
            if (access->place == PLACE_SLOT)
                tile->slots.items[access->index].held &=
                    step->kind != STEP_FOLD && task->width > 1 && !access->columns &&
                    extent_is(access->strides[1], 1) && access->offset.value % HELD_COLUMNS == 0;
        }
    }
}

static int64_t warp_slot_size(const Tile *tile, const Slot *slot) {
    (void)tile;
    return slot->held ? 0 : WARP_ROWS * slot->pitch;
}

/* Returns where they end. They come first on chip, so they are the same for any warps. */
static int64_t place_weights(Tile *tile, Math math) {
    int64_t offset = 0;
    FOR_EACH (task, tile->tasks) {
        for (int i = 0; i < task->products.count; i += task_stack_size(task, i)) {
            TileProduct *product = &task->products.items[i];
            product->ready_offset = offset;
            offset += ceil_div(steps_of(math, product->depth), 2) * patches_of(task->width) *
                      FRAGMENT_ELEMENTS * (math == MATH_SPLIT ? 2 : 1);
        }
    }
    return offset;
}

static int task_registers(const Tile *tile, const Task *task, Math math) {
    int earlier = 0, later = 0, operands = 0, tallest = 0;
    FOR_EACH (slot, tile->slots) {
        int own = slot->held ? 4 * patches_of(slot->width) : 0;
        earlier += slot->first_stage < task->stage && task->stage <= slot->last_stage ? own : 0;
        later += slot->first_stage <= task->stage && task->stage < slot->last_stage ? own : 0;
    }
    for (int i = 0; i < task->products.count; i++) {
        const TileProduct *product = &task->products.items[i];
        tallest = max_int(tallest, task_stack_size(task, i));
        operands += tile->slots.items[product->slot].held ? 0 : 4 * patches_of(product->depth);
    }
    int sums = task->products.count + (math == MATH_SPLIT ? tallest : 0);
    int multiplying = earlier + operands + 4 * patches_of(task->width) * sums + 8 * tallest;
    return max_int(multiplying, later) + SPARE_REGISTERS;
}

/* What one warp's rows take. */
static WarpWork task_work(const Request *request, const Task *task, Math math) {
    int patches = patches_of(task->width);
    double elements = runs_row_by_row(task) ? 1 : 4 * patches;
    WarpWork work = {.instructions = elements * (double)body_cost(&task->body)};
    work.cycles = work.instructions;
    FOR_EACH (product, task->products) {
        WarpWork step = gpu_step_work(request, math, patches, 4);
        work.instructions += steps_of(math, product->depth) * step.instructions;
        work.cycles += steps_of(math, product->depth) * step.cycles;
    }
    return work;
}

bool gpu_warp_tile_layout(Planner *p, const Tile *scheduled, Occupancy occupancy,
                          TileLayout *layout) {
    const Request *request = p->request;
    Math math =
        product_math(&request->target, request->mode, has_only_plain_values(p->plan, scheduled));
    if (math == MATH_FMA || math == MATH_F64 || !only_evaluates(scheduled))
        return false;
    Tile *tile = &layout->tile;
    *tile = gpu_tile_copy(p->arena, scheduled, WARP_ROWS * occupancy.warps);
    tile->by_warps = true;
    choose_held_slots(tile);
    tile->warp_elements = place_slots(p->arena, tile, false, INT64_MAX, warp_slot_size);
    int64_t weights = place_weights(tile, math);
    tile->chip_elements = weights + tile->warp_elements * occupancy.warps;

    WarpWork total = {0};
    int registers = 0;
    FOR_EACH (task, tile->tasks) {
        WarpWork work = task_work(request, task, math);
        total.instructions += work.instructions;
        total.cycles += work.cycles;
        registers = max_int(registers, task_registers(tile, task, math));
    }
    double copied = (double)weights * element_bytes(p->plan);
    layout->math = math;
    layout->cycles = gpu_side_by_side_cycles(total.cycles, occupancy);
    layout->start_cycles = copied * occupancy.blocks / BYTES_PER_CYCLE;
    return tile->chip_elements <= gpu_chip_elements(p, occupancy) &&
           registers <= gpu_thread_registers(occupancy) && total.instructions <= MOST_INSTRUCTIONS;
}
