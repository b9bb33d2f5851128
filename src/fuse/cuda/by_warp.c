#include "fuse/cuda/by_warp.h"

#include "fuse/cuda/halves.h"

enum {
    FRAGMENT_ELEMENTS = FRAGMENT_LONG * FRAGMENT_SHORT,
    WIDEST_RESULT = 256,     /* of one instruction on halves */
    SPARE_REGISTERS = 24,    /* for addresses, weights and what a body has in flight */
    MOST_INSTRUCTIONS = 8000 /* no loop along K can stay rolled, and this is what the cache holds */
};

/* Of the registers of the fullest task. More warps then make up for the spills. */
static const double most_spilled = 0.2;

static int fragments_of(int width) { return (int)ceil_div(width, FRAGMENT_SHORT); }

static bool only_evaluates(const TileProgram *program) {
    bool multiplies = false;
    FOR_EACH (task, program->tasks) {
        if (task->kind != TASK_MAP)
            return false;
        multiplies |= task->map.matmuls > 0;
    }
    return multiplies && program->groups == 1 && program->directions == 1;
}

/* A buffer can lie in registers if every step meets it fragment for fragment. */
static void choose_registers(TileLayout *tile) {
    for (int i = 0; i < tile->program->buffers.count; i++)
        tile->buffers[i].memory = IN_REGISTERS;
    FOR_EACH (task, tile->program->tasks) {
        FOR_EACH (step, task->map.body) {
            const Access *access = &step->access;
            if (access->space == SPACE_TILE &&
                (step->kind == STEP_REDUCE_COLUMNS || task->width == 1 || access->columns ||
                 !extent_is(access->strides[1], 1) || !is_multiple(access->offset, FRAGMENT_SHORT)))
                tile->buffers[access->buffer].memory = IN_SHARED;
        }
    }
}

/* Whether a buffer is dead before anything of a phase is stored: at most the first task's matmuls
 * read it then. */
static bool is_free_in(const TileProgram *program, int buffer, int phase) {
    bool free = program->buffers.items[buffer].last_phase <= phase;
    for (int i = program->first_task[phase]; free && i < program->first_task[phase + 1]; i++) {
        const TileMap *map = &program->tasks.items[i].map;
        FOR_EACH (step, map->body)
            free &= step->access.space != SPACE_TILE || step->access.buffer != buffer;
        FOR_EACH (stack, map->stacks)
            FOR_EACH (operand, stack->operands)
                free &= *operand != buffer || i == program->first_task[phase];
    }
    return free;
}

/* A layer's output takes the registers of its input, so that equal layers can share a loop. */
static void share_registers(Arena *arena, TileLayout *tile) {
    const TileProgram *program = tile->program;
    Indices latest = {0}; /* the last buffer to take each set of registers */
    for (int phase = 0; phase < program->phases; phase++) {
        for (int i = 0; i < program->buffers.count; i++) {
            if (tile->buffers[i].memory != IN_REGISTERS ||
                program->buffers.items[i].first_phase != phase)
                continue;
            int set = 0;
            while (set < latest.count && !(program->buffers.items[latest.items[set]].width ==
                                               program->buffers.items[i].width &&
                                           is_free_in(program, latest.items[set], phase)))
                set++;
            tile->buffers[i].offset =
                set < latest.count ? tile->buffers[latest.items[set]].offset : i;
            if (set == latest.count)
                PUSH(arena, latest, i);
            latest.items[set] = i;
        }
    }
}

/* The weights lie first, two steps along K of one fragment after another, or as halves. Returns
 * whether any are those. */
static bool place_weights(Arena *arena, TileLayout *tile, Instruction instruction) {
    const InstructionTraits *traits = &instruction_traits[instruction];
    const bool *suits = traits->has_scales ? find_suitable(arena, tile->program) : NULL;
    int64_t k = instruction_traits[plain_instruction(instruction)].k;
    bool any = false;
    for (int i = 0; i < tile->program->tasks.count; i++) {
        const Task *task = &tile->program->tasks.items[i];
        tile->tasks[i].first_resident = tile->residents.count;
        FOR_EACH (stack, task->map.stacks) {
            bool is_split = suits && all_suit(suits, stack) && task->width <= WIDEST_RESULT;
            int strip = is_split
                            ? strip_length(stack->k, traits->halves)
                            : (int)ceil_div(stack->k, 2 * k) * FRAGMENT_ELEMENTS * traits->halves;
            PUSH(arena, tile->residents,
                 (Resident){stack->weights.buffer, fragments_of(task->width), strip, strip,
                            task->phase, tile->shared, .is_split = is_split});
            tile->shared += (int64_t)fragments_of(task->width) * strip;
            any |= is_split;
        }
    }
    return any;
}

static int task_registers(const TileLayout *tile, const Task *task, int halves) {
    int earlier = 0, later = 0, operands = 0, tallest = tallest_stack(task);
    for (int i = 0; i < tile->program->buffers.count; i++) {
        const TileBuffer *buffer = &tile->program->buffers.items[i];
        int own = tile->buffers[i].memory == IN_REGISTERS ? 4 * fragments_of(buffer->width) : 0;
        earlier += buffer->first_phase < task->phase && task->phase <= buffer->last_phase ? own : 0;
        later += buffer->first_phase <= task->phase && task->phase < buffer->last_phase ? own : 0;
    }
    FOR_EACH (stack, task->map.stacks)
        FOR_EACH (operand, stack->operands)
            operands +=
                tile->buffers[*operand].memory == IN_REGISTERS ? 0 : 4 * fragments_of(stack->k);
    bool has_halves = tallest && stack_resident(tile, task, task->map.stacks.items)->is_split;
    bool has_panels = has_halves && task->map.stacks.items->k > PANEL;
    int sums = task->map.matmuls + (has_halves ? has_panels : (halves - 1) * tallest);
    int multiplying = earlier + operands + 4 * fragments_of(task->width) * sums + 8 * tallest;
    return max_int(multiplying, later) + SPARE_REGISTERS;
}

/* Adds what one warp's rows take. */
static void add_work(WarpWork *work, const Source *source, const TileLayout *tile, const Task *task,
                     Instruction instruction) {
    int fragments = fragments_of(task->width);
    double body = (runs_row_by_row(task) ? 1 : 4 * fragments) * (double)body_cost(&task->map.body);
    work->instructions += body;
    work->cycles += body;
    FOR_EACH (stack, task->map.stacks) {
        bool has_halves = stack_resident(tile, task, stack)->is_split;
        Instruction own = has_halves ? instruction : plain_instruction(instruction);
        WarpWork step = step_work(source, own, fragments, has_halves ? 16 : 4);
        double steps =
            (double)ceil_div(stack->k, instruction_traits[own].k) * stack->operands.count;
        work->instructions += steps * step.instructions;
        work->cycles += steps * step.cycles * (has_halves ? cuda_costs()->warp_halves : 1);
    }
}

WarpEstimate lay_out_by_warp(Arena *arena, const Source *source, TileLayout *tile,
                             Instruction instruction, Occupancy occupancy) {
    const InstructionTraits *traits = &instruction_traits[instruction];
    if (instruction == FMA || instruction == F64 || !only_evaluates(tile->program) ||
        place_weights(arena, tile, instruction) != traits->has_scales)
        return (WarpEstimate){false};
    double copied = (double)tile->shared * element_bytes(source);
    if (tile->shared > shared_elements(source, occupancy))
        return (WarpEstimate){false};
    choose_registers(tile);
    share_registers(arena, tile);
    tile->warp_shared =
        pack_tile_buffers(arena, tile, IN_SHARED, WARP_ROWS, INT64_MAX, (Reservations){0});
    tile->shared += tile->warp_shared * occupancy.warps;

    WarpWork work = {0};
    int registers = 0;
    FOR_EACH (task, tile->program->tasks) {
        add_work(&work, source, tile, task, instruction);
        registers = max_int(registers, task_registers(tile, task, traits->halves));
    }
    double side_by_side = (double)occupancy.warps * occupancy.blocks / SCHEDULERS;
    double excess = max_int(registers - thread_registers(occupancy), 0) / (double)registers;
    return (WarpEstimate){
        tile->shared <= shared_elements(source, occupancy),
        excess <= most_spilled && work.instructions <= MOST_INSTRUCTIONS,
        (1 + excess / 2) * cuda_costs()->by_warp *
            scheduler_cycles(work.cycles * side_by_side, cuda_costs()->stalls * work.cycles),
        cuda_costs()->ready_weights * copied * occupancy.blocks / BYTES_PER_CYCLE};
}
