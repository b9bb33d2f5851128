#include "export/interface.h"

#include "fuse/patterns/table.h"
#include "ir/build.h"
#include "model/draw.h"
#include "support/convert.h"

#include <string.h>

/* Row counts to try sizes at. They are primes that no layer has as its width. */
static const int64_t TRIAL_ROWS[] = {1009, 1013};

int row_axis(const Interface *interface, Ref ref) {
    Shape shape = shape_of(interface->g, ref);
    for (int axis = 0; axis < shape.rank; axis++)
        if (interface->counts_rows[shape.dims[axis]])
            return axis;
    return NO_AXIS;
}

RowShape row_shape(const Interface *interface, Ref ref) {
    Shape shape = shape_of(interface->g, ref);
    RowShape own = {shape.rank, .count = shape_count(shape, interface->one_row)};
    for (int axis = 0; axis < shape.rank; axis++)
        own.lengths[axis] = interface->one_row[shape.dims[axis]];
    return own;
}

const char *element_type(const Interface *interface, Ref ref) {
    return type_of(interface->g, ref) == TYPE_INTEGER ? "int64_t"
           : interface->dtype == JF_F32               ? "float"
                                                      : "double";
}

void refuse_value(const Interface *interface, Ref ref, jf_status status, const char *cause) {
    Graph *g = interface->g;
    const char *origin = g->notes.items[ref].origin;
    const Variable *variable = variable_of(g, ref);
    graph_fail(g, status, "%s%scannot export %s: %s", origin ? origin : "", origin ? ": " : "",
               variable ? variable->name : op_info[op_of(g, ref)].name, cause);
}

/* ---- Outputs and arguments ---- */

typedef LIST(const char *) Names;

static Names split_names(Arena *arena, const char *list) {
    Names names = {0};
    while (list && *(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        PUSH(arena, names, arena_printf(arena, "%.*s", (int)length, list));
        list += length;
    }
    return names;
}

typedef LIST(Port) Ports;

static Ports choose_outputs(const jf_program *program, const Interface *interface) {
    Graph *g = interface->g;
    Ports outputs = {0};
    Names names = split_names(interface->arena, interface->options.outputs);
    FOR_EACH (name, names) {
        Ref value = strcmp(*name, "loss") == 0 && g->loss ? g->loss : graph_find(g, *name);
        if (value == NO_REF)
            graph_fail(g, JF_ERROR_ARGUMENT, "the graph has no value named %.255s", *name);
        PUSH(interface->arena, outputs, (Port){*name, value, true});
    }
    FOR_EACH (output, program->outputs) {
        bool is_loss = g->loss && strcmp(output->name, "loss") == 0;
        if (!names.count && (!is_loss || program->outputs_named))
            PUSH(interface->arena, outputs, (Port){output->name, output->assignment.value, true});
    }
    if (!outputs.count)
        graph_fail(g, JF_ERROR_GRAPH, "there is nothing to export: the graph has no output%s",
                   g->loss ? " but its loss" : "");
    return outputs;
}

static bool has_data(const Store *store, int variable) {
    return store_buffer(store, variable) && store->bindings[variable].given;
}

static const bool *choose_arguments(const Store *store, const Interface *interface) {
    Graph *g = interface->g;
    bool *is_argument = ARENA_NEW(interface->arena, bool, g->variables.count);
    for (int i = 0; i < g->variables.count; i++)
        is_argument[i] = g->variables.items[i].kind == VARIABLE_INPUT &&
                         g->variables.items[i].initial == NO_REF && !has_data(store, i);
    Names names = split_names(interface->arena, interface->options.arguments);
    FOR_EACH (name, names) {
        int index = graph_find_variable(g, *name);
        if (index < 0 || g->variables.items[index].kind != VARIABLE_INPUT)
            graph_fail(g, JF_ERROR_ARGUMENT, "the graph has no input named %.255s", *name);
        is_argument[index] = true;
    }
    return is_argument;
}

typedef struct {
    const Store *store;
    const bool *is_argument;
} Defaults;

static bool takes_default(const Defaults *defaults, const Graph *g, Ref ref) {
    const Variable *variable = variable_of(g, ref);
    int index = (int)node_at(g, ref).index;
    return variable && variable->kind == VARIABLE_INPUT && !defaults->is_argument[index] &&
           !has_data(defaults->store, index);
}

/* A default may be broadcast over the rows, so it cannot be built in as an array. */
static Ref put_default(Graph *g, Ref ref, const Ref *operands, const void *context) {
    return takes_default(context, g, ref) ? variable_start(g, (int)node_at(g, ref).index)
                                          : rebuild(g, ref, operands);
}

static const Function *make_function(const Defaults *defaults, Graph *g, Ports outputs) {
    Ref *values = ARENA_NEW(&g->scratch, Ref, outputs.count);
    for (int i = 0; i < outputs.count; i++)
        values[i] = outputs.items[i].value;
    draw_in_place(g, values, outputs.count);
    rewrite_all(g, values, outputs.count, put_default, defaults);
    Assignment *assignments = ARENA_NEW(&g->scratch, Assignment, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        Port output = outputs.items[i];
        assignments[i] = (Assignment){output_variable(g, output.name, output.value), values[i]};
    }
    /* Any axis may hold the rows here, so they need not be put first. */
    const Function *whole = function_create(g, assignments, outputs.count, NULL);
    Function *plain = ARENA_NEW(&g->scratch, Function, 1);
    *plain = *whole->plain;
    plain->written = whole->written;
    return apply_patterns(g, plain);
}

/* ---- Rows ---- */

static int64_t *named_lengths(const Store *store, Arena *arena) {
    int count = store->graph->size_names.count;
    int64_t *named = ARENA_NEW(arena, int64_t, count);
    Sizes sizes = {0};
    jf_status status = store_sizes(store, NULL, &sizes);
    if (status == JF_OK)
        memcpy(named, sizes.named, (size_t)count * sizeof *named);
    sizes_free(&sizes);
    if (status != JF_OK)
        arena_escape(&store->graph->arena, status);
    return named;
}

/* By size name. The rows are each argument's first named size that has no value; if all have one,
 * as from a `size` statement, they are each argument's first. */
static const bool *choose_row_sizes(const Interface *interface, const int64_t *named) {
    const Graph *g = interface->g;
    bool *is_rows = ARENA_NEW(interface->arena, bool, g->size_names.count), any = false;
    for (int takes_bound = 0; takes_bound < 2 && !any; takes_bound++) {
        FOR_EACH (port, interface->ports) {
            Shape shape = shape_of(g, port->value);
            for (int axis = 0; !port->is_output && axis < shape.rank; axis++) {
                DimRule rule = g->dims.items[shape.dims[axis]];
                if (rule.kind == DIM_NAMED && (takes_bound || named[rule.value] < 0)) {
                    any = is_rows[rule.value] = true;
                    break;
                }
            }
        }
    }
    return is_rows;
}

static Lengths lengths_at(const Interface *interface, int64_t *named, const bool *is_rows,
                          int64_t rows) {
    const Graph *g = interface->g;
    for (int name = 0; name < g->size_names.count; name++)
        named[name] = is_rows[name] ? rows : named[name];
    int64_t *lengths = ARENA_NEW(interface->arena, int64_t, g->dims.count);
    sizes_evaluate(g, named, lengths);
    return lengths;
}

static const bool *find_row_counts(const Interface *interface, const bool *is_rows) {
    const Graph *g = interface->g;
    bool *counts = ARENA_NEW(interface->arena, bool, g->dims.count);
    for (Dim dim = 0; dim < g->dims.count; dim++) {
        DimRule rule = g->dims.items[dim];
        counts[dim] = rule.kind == DIM_NAMED
                          ? is_rows[rule.value]
                          : rule.kind != DIM_LITERAL && (counts[rule.left] || counts[rule.right]);
    }
    return counts;
}

/* How many elements lie along the axes before the rows. */
static int64_t count_before_rows(const Interface *interface, Ref ref) {
    RowShape shape = row_shape(interface, ref);
    int64_t count = 1;
    for (int axis = 0; axis < row_axis(interface, ref); axis++)
        count *= shape.lengths[axis];
    return count;
}

static bool keeps_rows_of(const Interface *interface, Ref ref, int operand) {
    Ref from = operand_of(interface->g, ref, operand);
    int axis = row_axis(interface, from);
    if (axis == NO_AXIS)
        return true;
    if (op_of(interface->g, ref) == OP_RESHAPE)
        return row_axis(interface, ref) != NO_AXIS &&
               count_before_rows(interface, ref) == count_before_rows(interface, from);
    return kept_axis(interface->g, ref, operand, axis) != NO_AXIS;
}

/* Why a value cannot be computed one row at a time, or NULL. */
static const char *obstacle(const Interface *interface, const Defaults *defaults, Ref ref,
                            Lengths many_rows) {
    const Graph *g = interface->g;
    Node node = node_at(g, ref);
    for (int i = 0; i < operands_read(node.op); i++)
        if (!keeps_rows_of(interface, ref, i))
            return "it mixes rows, and an exported function takes each row alone";
    if (node.op == OP_SIZE && interface->counts_rows[node.index])
        return "it is the number of rows, and an exported function takes each row alone";
    int axis = row_axis(interface, ref);
    if (axis == NO_AXIS)
        return NULL;
    Shape shape = shape_of(g, ref);
    for (int other = axis + 1; other < shape.rank; other++)
        if (interface->counts_rows[shape.dims[other]])
            return "it pairs rows with rows; give the other points as data, to build them in";
    if (many_rows[shape.dims[axis]] != TRIAL_ROWS[0] * interface->one_row[shape.dims[axis]])
        return "its length is no multiple of the number of rows";
    if (node.op == OP_IOTA)
        return "it numbers the rows, and an exported function takes each row alone";
    if (node.op != OP_VARIABLE || takes_default(defaults, g, ref) ||
        (variable_of(g, ref)->kind == VARIABLE_INPUT && interface->is_argument[node.index]))
        return NULL;
    return "it would be built in, but shares its size with the rows of the arguments";
}

static void refuse_first_obstacle(const Interface *interface, const Defaults *defaults,
                                  RefList nodes, Lengths many_rows) {
    FOR_EACH (ref, nodes) {
        const char *cause = obstacle(interface, defaults, *ref, many_rows);
        if (cause)
            refuse_value(interface, *ref, JF_ERROR_GRAPH, cause);
    }
}

static void check_rows(Interface *interface, const Defaults *defaults, Ports written) {
    Graph *g = interface->g;
    int64_t *named = named_lengths(defaults->store, interface->arena);
    const bool *is_rows = choose_row_sizes(interface, named);
    interface->counts_rows = find_row_counts(interface, is_rows);
    interface->one_row = lengths_at(interface, named, is_rows, 1);
    Lengths many_rows = lengths_at(interface, named, is_rows, TRIAL_ROWS[0]);
    jf_status status = sizes_check(interface->function, many_rows);
    if (status == JF_ERROR_UNBOUND)
        arena_escape(&g->arena, status);

    bool is_possible = true;
    FOR_EACH (ref, interface->function->nodes)
        is_possible &= !obstacle(interface, defaults, *ref, many_rows);
    /* The user knows the operations as they were written: a mean, and not its sum. */
    for (int i = 0; !is_possible && i < written.count; i++)
        refuse_first_obstacle(interface, defaults,
                              graph_ancestors(g, &written.items[i].value, 1, false), many_rows);
    refuse_first_obstacle(interface, defaults, interface->function->nodes, many_rows);
    if (status == JF_OK)
        status =
            sizes_check(interface->function, lengths_at(interface, named, is_rows, TRIAL_ROWS[1]));
    if (status != JF_OK)
        graph_fail(g, status, "cannot export for any number of rows: %s", jf_last_error());
}

Interface *interface_create(jf_program *program, const jf_export_options *options) {
    Graph *g = program->store.graph;
    Interface *interface = ARENA_NEW(&g->scratch, Interface, 1);
    *interface = (Interface){g, &g->scratch, program->mode.dtype, *options};
    Ports outputs = choose_outputs(program, interface);
    interface->is_argument = choose_arguments(&program->store, interface);
    Defaults defaults = {&program->store, interface->is_argument};
    interface->function = make_function(&defaults, g, outputs);

    /* An input counts as reached even if simplifying drops it, as x does from d(2 * x, x). */
    Ref *roots = ARENA_NEW(interface->arena, Ref, outputs.count);
    for (int i = 0; i < outputs.count; i++)
        roots[i] = outputs.items[i].value;
    RefList reached = graph_ancestors(g, roots, outputs.count, true);
    for (int i = 0; i < g->variables.count; i++) {
        Variable variable = g->variables.items[i];
        bool is_read = ref_position(reached, variable.node) >= 0 ||
                       ref_position(interface->function->nodes, variable.node) >= 0;
        if (variable.kind == VARIABLE_INPUT && interface->is_argument[i] && is_read)
            PUSH(interface->arena, interface->ports, (Port){variable.name, variable.node});
    }
    for (int i = 0; i < outputs.count; i++) {
        Ref value = interface->function->assignments.items[i].value;
        PUSH(interface->arena, interface->ports, (Port){outputs.items[i].name, value, true});
    }
    check_rows(interface, &defaults, outputs);
    return interface;
}
