/* What a program can run with, but would give wrong answers for without a word. */
#include "runtime/program.h"

#include "model/draw.h"
#include "runtime/narrowing.h"
#include "support/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void jf_program_warn(const jf_program *program, const char *format, ...) {
    if (!program || !format)
        return;
    char message[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    device_warn(program->store.device, "%s", message);
}

static bool minds_narrowing(const jf_program *program) {
    return program->store.dtype == JF_F32 && program->store.device->options.log;
}

static bool warn_of_narrowing(const jf_program *program, const char *what, Narrowing loss) {
    if (*loss.chars)
        jf_program_warn(program,
                        "f32 cannot hold %s: %s; shift or scale the numbers, or compute in f64 "
                        "(--dtype f64, or JF_F64 in C)",
                        what, loss.chars);
    return *loss.chars;
}

void program_check_numbers(jf_program *program, int index, jf_dtype dtype, const void *data) {
    Variable *variable = &program->store.graph->variables.items[index];
    if (dtype != JF_F64 || !minds_narrowing(program) || variable->warned_of_narrowing ||
        store_dtype(&program->store, index) == JF_I64)
        return;
    const jf_buffer *buffer = store_buffer(&program->store, index);
    size_t width = buffer->rank > 1 ? (size_t)buffer->shape[buffer->rank - 1] : 1;
    variable->warned_of_narrowing = warn_of_narrowing(
        program, variable->name, narrowing_of(data, buffer_whole_count(buffer), width));
}

static Narrowing narrowing_of_node(const Graph *g, Ref ref) {
    Node node = node_at(g, ref);
    if (node.op == OP_CONST)
        return narrowing_of(&node.number, 1, 1);
    if (node.op == OP_ARRAY && !g->notes.items[ref].is_own_table) {
        Shape shape = shape_of(g, ref);
        ConstantArray array = g->arrays.items[node.index];
        int64_t width = shape.rank > 1 ? dim_length(g, shape.dims[shape.rank - 1]) : 1;
        return narrowing_of(array.numbers, (size_t)array.count, (size_t)width);
    }
    if (node.op != OP_DISTRIBUTION ||
        (node.index != DISTRIBUTION_UNIFORM && node.index != DISTRIBUTION_HALTON))
        return (Narrowing){""};
    Node low = node_at(g, node.operands[0]), high = node_at(g, node.operands[1]);
    bool is_known = low.op == OP_CONST && high.op == OP_CONST;
    return narrowing_of((double[]){low.number, high.number}, is_known ? 2 : 0, 1);
}

/* One warning is enough, since the remedy is the same for all. */
static jf_status check_constants(void *context) {
    const jf_program *program = context;
    Graph *g = program->store.graph;
    RefList roots = {0};
    FOR_EACH (output, program->outputs)
        PUSH(&g->scratch, roots, output->assignment.value);
    FOR_EACH (variable, g->variables)
        if (variable->initial != NO_REF)
            PUSH(&g->scratch, roots, variable->initial);
    if (g->loss != NO_REF)
        PUSH(&g->scratch, roots, g->loss);
    RefList used = graph_ancestors(g, roots.items, roots.count, false);
    FOR_EACH (ref, used)
        if (warn_of_narrowing(program, "a constant of the graph", narrowing_of_node(g, *ref)))
            break;
    return JF_OK;
}

jf_status program_check_constants(jf_program *program) {
    return minds_narrowing(program) ? graph_try(program->store.graph, check_constants, program)
                                    : JF_OK;
}

typedef struct {
    const jf_program *program;
    uint64_t seed;
} SeedCheck;

/* Any points give a fair loss, so that counts only when nothing else is asked for. */
static jf_status check_kept_draws(void *context) {
    const SeedCheck *check = context;
    const jf_program *program = check->program;
    Graph *g = program->store.graph;
    RefList roots = {0};
    FOR_EACH (output, program->outputs)
        if (strcmp(output->name, "loss") != 0 || program->outputs.count == 1)
            PUSH(&g->scratch, roots, output->assignment.value);
    Text names = {.arena = &g->scratch};
    RefList used = graph_ancestors(g, roots.items, roots.count, false);
    FOR_EACH (ref, used) {
        const Variable *variable = variable_of(g, *ref);
        if (variable && variable->kind == VARIABLE_DRAW && variable->every == 0)
            text_printf(&names, "%s%s", names.length ? ", " : "", variable->name);
    }
    if (names.length)
        jf_program_warn(program,
                        "the params were trained with the seed %" PRIu64 ", but the seed is now "
                        "%" PRIu64 ", so what is drawn once (%s) has other numbers; use --seed "
                        "%" PRIu64 ", or that seed in jf_options",
                        check->seed, program->store.seed, text_chars(&names), check->seed);
    return JF_OK;
}

jf_status jf_program_check_seed(jf_program *program, uint64_t seed) {
    REQUIRE(program);
    if (seed == program->store.seed || !program->store.device->options.log)
        return JF_OK;
    return graph_try(program->store.graph, check_kept_draws, &(SeedCheck){program, seed});
}
