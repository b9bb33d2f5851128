/* Making and running programs. Their data is handled in program_data.c. */
#include "runtime/program.h"

#include "ir/split/choose.h"
#include "model/draw.h"
#include "runtime/exchange.h"
#include "support/error.h"
#include "support/options.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    jf_program *program;
    const jf_options *options;
} Listing;

static void add_output(jf_program *program, const char *name, Ref value) {
    Graph *g = program->store.graph;
    if (program_output(program, name) >= 0)
        return;
    Output output = {name, {output_variable(g, name, value), value}};
    output.alone = function_create(g, &output.assignment, 1, draw_in_place);
    PUSH(&g->arena, program->outputs, output);
}

/* Moves `names` past the next of a list parted by commas, and gives its length: 0 at the end. */
static size_t next_name(const char **names, const char **name) {
    *name = *names + strspn(*names, ", ");
    *names = *name + strcspn(*name, ", ");
    return (size_t)(*names - *name);
}

/* Keeps the schedule, and lists the outputs. */
static jf_status take_texts(void *context) {
    const Listing *listing = context;
    Graph *g = listing->program->store.graph;
    const char *names = listing->options->outputs, *schedule = listing->options->schedule, *at;
    listing->program->schedule = schedule ? arena_printf(&g->arena, "%s", schedule) : NULL;
    for (int i = 0; !names && i < g->outputs.count; i++)
        add_output(listing->program, g->outputs.items[i].name, g->outputs.items[i].value);
    for (size_t length; names && (length = next_name(&names, &at));) {
        const char *name = arena_printf(&g->arena, "%.*s", (int)length, at);
        Ref value = g->loss != NO_REF && strcmp(name, "loss") == 0 ? g->loss : graph_find(g, name);
        if (value == NO_REF)
            return FAIL(JF_ERROR_ARGUMENT, "the graph has no value named %.255s", name);
        add_output(listing->program, name, value);
    }
    return JF_OK;
}

static jf_status split_among_ranks(void *context) {
    const Store *store = context;
    const jf_ranks *ranks = store->device->options.ranks;
    choose_split_variables(store->graph, (Ranks){jf_ranks_index(ranks), jf_ranks_count(ranks)});
    return JF_OK;
}

static jf_status read_mode(const jf_options *options, Mode *mode) {
    *mode = (Mode){options->dtype ? options->dtype : JF_F32,
                   options->precision ? options->precision : JF_PRECISION_EXACT, options->unfused,
                   false};
    if (mode->dtype != JF_F32 && mode->dtype != JF_F64)
        return FAIL(JF_ERROR_ARGUMENT, "a program computes in JF_F32 or JF_F64; for f16 products, "
                                       "set the precision to JF_PRECISION_F16");
    if ((unsigned)mode->precision > JF_PRECISION_F16)
        return FAIL(JF_ERROR_ARGUMENT, "unknown precision %d", mode->precision);
    return JF_OK;
}

#undef jf_compile
jf_status jf_compile(jf_program **program, jf_device *device, const jf_graph *g,
                     const jf_options *options) {
    REQUIRE(program);
    *program = NULL;
    TRY(jf_graph_status(g));
    REQUIRE(device);
    jf_options own;
    Mode mode;
    TRY(READ_OPTIONS(jf_options, &own, options));
    TRY(read_mode(&own, &mode));
    if (own.tune && device->options.ranks && jf_ranks_count(device->options.ranks) > 1)
        return FAIL(JF_ERROR_ARGUMENT, "several ranks cannot tune, since their winners could "
                                       "differ: tune in one process, and force that schedule");
    if (own.tune_count < 0)
        return FAIL(JF_ERROR_ARGUMENT, "tune_count is %d, but cannot be negative", own.tune_count);

    jf_program *made = calloc(1, sizeof *made);
    if (!made)
        return FAIL_MEMORY();
    made->references = 1;
    made->mode = mode;
    made->outputs_named = own.outputs != NULL;
    made->store = (Store){.device = device_retain(device), .dtype = mode.dtype, .seed = own.seed};
    made->store.tunings = &made->tunings;
    made->tunings.tries = !own.tune ? 0 : own.tune_count ? own.tune_count : USUAL_TRIES;
    jf_status status = graph_copy(&made->store.graph, g);
    if (status == JF_OK && device->options.ranks)
        status = graph_try(made->store.graph, split_among_ranks, &made->store);
    if (status == JF_OK)
        status = graph_try(made->store.graph, take_texts, &(Listing){made, &own});
    if (status == JF_OK)
        status = program_check_constants(made);
    if (status != JF_OK)
        jf_program_destroy(made);
    else
        *program = made;
    return status;
}

jf_program *program_retain(jf_program *program) {
    program->references++;
    return program;
}

void jf_program_destroy(jf_program *program) {
    if (!program || --program->references > 0)
        return;
    FOR_EACH (selection, program->selections)
        executable_destroy(selection->executable);
    store_free(&program->store);
    tunings_free(&program->tunings);
    jf_graph_destroy(program->store.graph);
    jf_device_close(program->store.device);
    free(program);
}

const char *jf_program_tunings(const jf_program *program) {
    return program && program->tunings.text ? program->tunings.text : "";
}

const jf_graph *jf_program_graph(const jf_program *program) {
    return program ? program->store.graph : NULL;
}

int program_output(const jf_program *program, const char *name) {
    FOR_EACH (output, program->outputs)
        if (strcmp(output->name, name) == 0)
            return output->assignment.variable;
    return -1;
}

bool program_computed(const jf_program *program, int variable) {
    return store_buffer(&program->store, variable) && program->store.bindings[variable].computed;
}

static jf_status check_computable(const Store *store, const Output *output, bool needs_data) {
    Sizes sizes = {0};
    jf_status status = needs_data ? store_check_inputs(store, output->alone) : JF_OK;
    if (status == JF_OK)
        status = store_sizes(store, output->alone, &sizes);
    if (status == JF_OK)
        status = sizes_check(output->alone, sizes.lengths);
    sizes_free(&sizes);
    return status == JF_ERROR_UNBOUND
               ? FAIL(status, "%s cannot be computed: %s", output->name, jf_last_error())
               : status;
}

jf_status program_check_output(jf_program *program, int variable) {
    FOR_EACH (output, program->outputs)
        if (output->assignment.variable == variable)
            return check_computable(&program->store, output, true);
    return JF_OK;
}

/* Sets `current` to the executable of the selected outputs. */
static jf_status select_executable(void *context) {
    jf_program *program = context;
    Graph *g = program->store.graph;
    size_t count = (size_t)program->outputs.count;
    bool *marks = ARENA_NEW(&g->scratch, bool, count);
    LIST(Assignment) assignments = {0};
    for (size_t i = 0; i < count; i++)
        if ((marks[i] = program->outputs.items[i].selected))
            PUSH(&g->scratch, assignments, program->outputs.items[i].assignment);

    Selection *found = NULL;
    FOR_EACH (selection, program->selections)
        if (memcmp(selection->outputs, marks, count) == 0)
            found = selection;
    if (!found) {
        Selection added = {memcpy(ARENA_NEW(&g->arena, bool, count), marks, count), NULL};
        int index = PUSH(&g->arena, program->selections, added);
        found = &program->selections.items[index];
    }
    if (!found->executable)
        TRY(executable_create(
            &found->executable, &program->store,
            function_create(g, assignments.items, assignments.count, draw_in_place),
            program->mode));
    executable_force(found->executable, program->schedule);
    program->current = found->executable;
    return JF_OK;
}

static bool is_named(const Output *output, const char *name, size_t length) {
    return strncmp(output->name, name, length) == 0 && !output->name[length];
}

static jf_status check_names(const jf_program *program, const char *names) {
    const char *name;
    int count = 0;
    for (size_t length; (length = next_name(&names, &name)); count++) {
        bool known = false;
        FOR_EACH (output, program->outputs)
            known |= is_named(output, name, length);
        if (!known)
            return FAIL(JF_ERROR_ARGUMENT,
                        "the program has no output named %.*s: jf_options.outputs chooses them",
                        (int)(length < JF_MAX_NAME_LENGTH ? length : JF_MAX_NAME_LENGTH), name);
    }
    return count ? JF_OK : FAIL(JF_ERROR_ARGUMENT, "the list of outputs to run is empty");
}

static Demand demand_of(const jf_program *program, const Output *output, const char *names) {
    if (names) {
        const char *name;
        for (size_t length; (length = next_name(&names, &name));)
            if (is_named(output, name, length))
                return REQUIRED;
        return NOT_WANTED;
    }
    /* A caller reads a bound buffer without asking, and would never learn that it is stale. */
    int variable = output->assignment.variable;
    bool bound =
        store_buffer(&program->store, variable) && program->store.bindings[variable].foreign;
    return program->outputs_named || bound ? REQUIRED : IF_COMPUTABLE;
}

/* Forgets `current` if it was chosen for other demands. */
static jf_status set_demands(jf_program *program, const char *names) {
    if (names)
        TRY(check_names(program, names));
    FOR_EACH (output, program->outputs) {
        Demand demand = demand_of(program, output, names);
        if (demand != output->demand)
            program->current = NULL;
        output->demand = demand;
    }
    return JF_OK;
}

static jf_status choose_outputs(jf_program *program, bool needs_data) {
    program->current = NULL;
    if (program->outputs.count == 0)
        return FAIL(JF_ERROR_GRAPH, "the graph has no output and no loss");
    bool any = false;
    FOR_EACH (output, program->outputs) {
        output->selected = false;
        if (output->demand == NOT_WANTED)
            continue;
        jf_status status = check_computable(&program->store, output, needs_data);
        if (status != JF_OK && (status != JF_ERROR_UNBOUND || output->demand == REQUIRED))
            return status;
        any |= output->selected = status == JF_OK;
    }
    if (!any)
        return check_computable(&program->store, program->outputs.items, needs_data);
    return graph_try(program->store.graph, select_executable, program);
}

jf_status jf_program_prepare_outputs(jf_program *program, const char *outputs) {
    REQUIRE(program);
    TRY(set_demands(program, outputs));
    if (!program->current || program->layout != program->store.layout)
        TRY(choose_outputs(program, true));
    TRY(executable_prepare(program->current));
    program->layout = program->store.layout;
    return JF_OK;
}

static jf_status run_outputs(jf_program *program, const char *outputs) {
    TRY(jf_program_prepare_outputs(program, outputs));
    TRY(executable_run(program->current, 1));
    FOR_EACH (output, program->outputs)
        if (store_buffer(&program->store, output->assignment.variable))
            program->store.bindings[output->assignment.variable].computed = output->selected;
    return JF_OK;
}

jf_status jf_program_run_outputs(jf_program *program, const char *outputs) {
    REQUIRE(program);
    return exchanges_conclude(program->store.device, run_outputs(program, outputs));
}

jf_status jf_program_output_shape(jf_program *program, const char *name, int *rank,
                                  int64_t shape[JF_MAX_RANK]) {
    REQUIRE(program);
    REQUIRE(name);
    REQUIRE(rank);
    REQUIRE(shape);
    FOR_EACH (output, program->outputs) {
        if (strcmp(output->name, name) != 0)
            continue;
        TRY(check_computable(&program->store, output, true));
        Sizes sizes = {0};
        jf_status status = store_sizes(&program->store, output->alone, &sizes);
        Shape declared = shape_of(program->store.graph, output->assignment.value);
        for (*rank = 0; status == JF_OK && *rank < declared.rank; ++*rank)
            shape[*rank] = sizes.lengths[declared.dims[*rank]];
        sizes_free(&sizes);
        return status;
    }
    return FAIL(JF_ERROR_ARGUMENT, "the program has no output named %.255s", name);
}

jf_status jf_program_prepare(jf_program *program) {
    REQUIRE(program);
    return jf_program_prepare_outputs(program, NULL);
}

jf_status jf_program_run(jf_program *program) {
    REQUIRE(program);
    return jf_program_run_outputs(program, NULL);
}

jf_status jf_program_dump(jf_program *program, jf_dump_stage stage, const char *arch, char **text) {
    REQUIRE(program);
    REQUIRE(text);
    *text = NULL;
    TRY(set_demands(program, NULL));
    TRY(choose_outputs(program, false));
    Executable *all = program->current;
    program->current = NULL; /* a run may have fewer outputs */
    return executable_dump(all, stage, arch, text);
}
