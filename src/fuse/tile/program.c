#include "fuse/tile/program.h"

#include "fuse/partition/print.h"

int tallest_stack(const Task *task) {
    int tallest = 0;
    FOR_EACH (stack, task->map.stacks)
        tallest = max_int(tallest, stack->operands.count);
    return tallest;
}

int64_t row_work(const TileProgram *program) {
    int64_t work = 0;
    FOR_EACH (task, program->tasks) {
        int64_t per_column =
            body_cost(&task->map.body) +
            (task->kind == TASK_REDUCE ? 1 : (int64_t)task->sum.height * task->sum.pairs.count);
        FOR_EACH (stack, task->map.stacks)
            per_column += (int64_t)stack->k * stack->operands.count;
        work += per_column * task->width * task->directions;
    }
    return work;
}

int64_t partial_elements(const TileProgram *program, TaskKind kind) {
    int64_t elements = 0;
    FOR_EACH (task, program->tasks)
        elements += task->kind == kind ? (int64_t)task->sum.height * task->width : 0;
    return elements;
}

static void describe_task(Text *text, const Partition *partition, const Task *task) {
    if (task->kind != TASK_MAP) {
        text_printf(text, "%s into %s", task->kind == TASK_OUTER ? "outer products" : "rows",
                    partition->buffers.items[task->sum.partials].name);
        return;
    }
    FOR_EACH (stack, task->map.stacks)
        text_printf(text, "%d x @ %s%s, ", stack->operands.count,
                    partition->buffers.items[stack->weights.buffer].name,
                    extent_is(stack->weights.strides[0], 1) && task->width > 1 ? ".T" : "");
    bool seen[OP_COUNT] = {0};
    FOR_EACH (step, task->map.body) {
        if (step->kind != STEP_OP || op_info[step->op].cost <= op_info[OP_DIV].cost)
            continue;
        if (!seen[step->op])
            text_printf(text, "%s, ", op_info[step->op].name);
        seen[step->op] = true;
    }
    if (runs_row_by_row(task))
        text_printf(text, "row by row");
    else
        text_printf(text, "%d wide", task->width);
    if (task->directions > 1)
        text_printf(text, " in %d directions", task->directions);
    if (task->map.row_sums)
        text_printf(text, ", %d summed over rows", task->map.row_sums);
}

const char *describe_phase(Arena *arena, const Partition *partition, const TileProgram *program,
                           int phase) {
    Text text = {.arena = arena};
    for (int i = program->first_task[phase]; i < program->first_task[phase + 1]; i++) {
        text_printf(&text, "%s", text.length ? "; " : "");
        describe_task(&text, partition, &program->tasks.items[i]);
    }
    return text_chars(&text);
}

typedef struct {
    const Partition *partition;
    const TileProgram *program;
} Names;

static const char *buffer_name(const void *context, const Access *access) {
    const Names *names = context;
    return access->space == SPACE_TILE ? names->program->buffers.items[access->buffer].name
                                       : names->partition->buffers.items[access->buffer].name;
}

void print_tile_program(Text *text, const Partition *partition, const TileProgram *program) {
    const TileBuffer *buffers = program->buffers.items;
    FOR_EACH (buffer, program->buffers)
        text_printf(text, "  tile buffer %s: %d wide, phases %d to %d\n", buffer->name,
                    buffer->width, buffer->first_phase, buffer->last_phase);
    FOR_EACH (task, program->tasks) {
        text_printf(text, "  phase %d: ", task->phase);
        describe_task(text, partition, task);
        text_printf(text, "\n");
        FOR_EACH (stack, task->map.stacks)
            for (int i = 0; i < stack->operands.count; i++)
                text_printf(text, "      matmul %d: %s @ %s, K = %d\n", stack->first_result + i,
                            buffers[stack->operands.items[i]].name,
                            partition->buffers.items[stack->weights.buffer].name, stack->k);
        print_body(text, partition, &task->map.body, buffer_name, &(Names){partition, program});
        FOR_EACH (pair, task->sum.pairs)
            text_printf(text, "      %s.T @ %s\n", buffers[pair->left].name,
                        buffers[pair->right].name);
        if (task->kind == TASK_REDUCE)
            text_printf(text, "      %s\n", buffers[task->sum.terms].name);
    }
}
