/* The public builders that declare: variables, names, outputs, the loss and the recipe. */
#include "api/builder.h"
#include "model/draw.h"

#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    Graph *g;
    int variable;
} Declaration;

static jf_status make_start(void *context) {
    const Declaration *declaration = context;
    variable_start(declaration->g, declaration->variable);
    return JF_OK;
}

/* Fails now if the start does not fit the shape. Nodes are never removed, so the variable then
 * becomes one of the engine's, which frees its name for jf_graph_clear_error(). */
static void check_start(Graph *g, Ref ref) {
    jf_status status = graph_try(g, make_start, &(Declaration){g, (int)node_at(g, ref).index});
    if (status == JF_OK)
        return;
    Variable *variable = variable_of(g, ref);
    table_set(&g->arena, &g->variable_index, variable->name, strlen(variable->name), TABLE_MISSING);
    *variable = (Variable){.name = "@refused", .kind = VARIABLE_STATE, .node = ref};
    arena_escape(&g->arena, status);
}

static Ref declare(Graph *g, const char *what, const char *name, VariableKind kind, Shape shape,
                   Ref initial, Type type) {
    graph_check_name(g, what, name);
    if (graph_find(g, name) != NO_REF || (g->loss != NO_REF && strcmp(name, "loss") == 0))
        graph_fail(g, JF_ERROR_GRAPH, "the name %s is already taken", name);
    Ref ref = typed_variable(g, name, kind, shape, initial, type);
    if (initial != NO_REF)
        check_start(g, ref);
    graph_name(g, name, ref);
    return ref;
}

static Ref constant_start(Graph *g, const char *what, jf_value value) {
    Ref start = builder_start(g, what, value);
    if (op_of(g, start) == OP_GEOMETRY || is_on_shape(g, start))
        graph_fail(g, JF_ERROR_GRAPH, "%s: only a draw takes its points from a shape", what);
    RefList sources = graph_ancestors(g, &start, 1, false);
    FOR_EACH (source, sources)
        if (variable_of(g, *source))
            graph_fail(g, JF_ERROR_GRAPH, "%s: the starting value must be constant, but uses %s",
                       what, variable_of(g, *source)->name);
    return start;
}

void jf_default_size(jf_graph *g, const char *name, int64_t size) {
    ENTER_BUILDER(g, );
    graph_check_name(g, "size", name);
    if (size < 0 || size > JF_MAX_ELEMENTS)
        graph_fail(g, JF_ERROR_LIMIT, "the size %s is %" PRId64 ", not from 0 to %" PRId64, name,
                   size, JF_MAX_ELEMENTS);
    Dim dim = shape_parse(g, "size", name, NULL).dims[0];
    SizeDefault added = {(int)g->dims.items[dim].value, size};
    FOR_EACH (other, g->size_defaults)
        if (other->name == added.name)
            graph_fail(g, JF_ERROR_GRAPH, "the size %s has a default already", name);
    PUSH(&g->arena, g->size_defaults, added);
    builder_leave(g, NO_REF);
}

jf_value jf_input(jf_graph *g, const char *name, const char *shape) {
    ENTER_BUILDER(g, NO_VALUE);
    Shape sizes = shape_parse(g, "input", shape, NULL);
    return builder_leave(g, declare(g, "input", name, VARIABLE_INPUT, sizes, NO_REF, TYPE_REAL));
}

jf_value jf_input_int(jf_graph *g, const char *name, const char *shape, jf_value fallback) {
    ENTER_BUILDER(g, NO_VALUE);
    Shape sizes = shape_parse(g, "input", shape, NULL);
    Ref start = fallback.node ? constant_start(g, "input", fallback) : NO_REF;
    if (start != NO_REF && type_of(g, start) == TYPE_REAL && !is_whole_constant(g, start))
        graph_fail(g, JF_ERROR_GRAPH, "input: the default of an integer must be whole");
    start = start == NO_REF ? NO_REF : as_type(g, start, TYPE_INTEGER);
    return builder_leave(g, declare(g, "input", name, VARIABLE_INPUT, sizes, start, TYPE_INTEGER));
}

static jf_value declare_started(Graph *g, const char *what, const char *name, VariableKind kind,
                                const char *shape, jf_value start) {
    ENTER_BUILDER(g, NO_VALUE);
    Shape sizes = shape_parse(g, what, shape, NULL);
    return builder_leave(
        g, declare(g, what, name, kind, sizes, constant_start(g, what, start), TYPE_REAL));
}

jf_value jf_input_or(jf_graph *g, const char *name, const char *shape, jf_value fallback) {
    return declare_started(g, "input", name, VARIABLE_INPUT, shape, fallback);
}

jf_value jf_param(jf_graph *g, const char *name, const char *shape, jf_value initial) {
    return declare_started(g, "param", name, VARIABLE_PARAM, shape, initial);
}

static Variable *variable_of_kind(Graph *g, const char *what, jf_value value, VariableKind kind,
                                  const char *kind_name) {
    Variable *variable = variable_of(g, builder_operand(g, what, value));
    if (!variable || variable->kind != kind)
        graph_fail(g, JF_ERROR_GRAPH, "%s: the value must be %s", what, kind_name);
    return variable;
}

/* The graph has one loss and one set of frozen params, whatever the order of its statements. */
static void note_if_late(Graph *g, const char *statement, const char *advice) {
    if (g->stages.count == 0)
        return;
    LateStatement late = {g->stages.count};
    late.note = arena_printf(&g->arena,
                             "%s%sthis `%s` stands between two `train` stages, but applies to the "
                             "earlier ones too%s",
                             g->origin ? g->origin : "", g->origin ? ": " : "", statement, advice);
    int count = g->late_statements.count; /* a network is frozen one param at a time */
    if (count == 0 || strcmp(g->late_statements.items[count - 1].note, late.note) != 0)
        PUSH(&g->arena, g->late_statements, late);
}

void jf_freeze(jf_graph *g, jf_value param) {
    ENTER_BUILDER(g, );
    variable_of_kind(g, "freeze", param, VARIABLE_PARAM, "a param")->frozen = true;
    note_if_late(g, "freeze",
                 "; for one stage alone, use its own setting, as in train adam(freeze=[k])");
    builder_leave(g, NO_REF);
}

static jf_value distribution(Graph *g, const char *what, Distribution kind, jf_value a,
                             jf_value b) {
    ENTER_BUILDER(g, NO_VALUE);
    Node node = {OP_DISTRIBUTION, .index = kind};
    node.operands[0] = builder_operand(g, what, a);
    node.operands[1] = builder_operand(g, what, b);
    return builder_leave(g, graph_node(g, node, (Shape){0}));
}

jf_value jf_glorot(jf_graph *g) {
    jf_value zero = jf_const(g, 0);
    return distribution(g, "glorot", DISTRIBUTION_GLOROT, zero, zero);
}

jf_value jf_normal(jf_graph *g, jf_value mean, jf_value deviation) {
    return distribution(g, "normal", DISTRIBUTION_NORMAL, mean, deviation);
}

jf_value jf_uniform(jf_graph *g, jf_value low, jf_value high) {
    return distribution(g, "uniform", DISTRIBUTION_UNIFORM, low, high);
}

jf_value jf_halton(jf_graph *g, jf_value low, jf_value high) {
    return distribution(g, "halton", DISTRIBUTION_HALTON, low, high);
}

static void check_period(Graph *g, const char *what, int64_t every, int64_t least) {
    if (every < least || every > 1 << LIMB_BITS)
        graph_fail(g, JF_ERROR_ARGUMENT, "%s: every is %" PRId64 ", not from %" PRId64 " to %d",
                   what, every, least, 1 << LIMB_BITS);
}

static jf_value leave_with_draw(Graph *g, const char *what, const char *name, Shape shape,
                                Ref source, int64_t every) {
    check_period(g, what, every, 0);
    Ref draw = declare(g, what, name, VARIABLE_DRAW, shape, source, type_of(g, source));
    variable_of(g, draw)->every = every;
    return builder_leave(g, draw);
}

jf_value jf_draw(jf_graph *g, const char *name, const char *shape, jf_value distribution,
                 int64_t every) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = builder_start(g, "draw", distribution);
    Shape sizes = shape_parse(g, "draw", shape, NULL);
    if (op_of(g, source) != OP_DISTRIBUTION)
        graph_fail(g, JF_ERROR_GRAPH, "draw: it needs a distribution, such as %s",
                   op_of(g, source) == OP_GEOMETRY ? "inside(shape)" : "uniform(0, 1)");
    if (sizes.rank < 1 || sizes.rank > 2)
        graph_fail(g, JF_ERROR_SHAPE, "draw: %s has neither one axis nor two",
                   shape_text(g, sizes, NULL).chars);
    return leave_with_draw(g, "draw", name, sizes, source, every);
}

jf_value jf_batch(jf_graph *g, const char *name, jf_value data, const char *rows, int64_t every) {
    ENTER_BUILDER(g, NO_VALUE);
    Ref source = variable_of_kind(g, "batch", data, VARIABLE_INPUT, "an input")->node;
    Shape shape = shape_of(g, source), count = shape_parse(g, "batch", rows, NULL);
    if (shape.rank < 1 || count.rank != 1)
        graph_fail(g, JF_ERROR_SHAPE, "batch: cannot pick %s rows from %s",
                   shape_text(g, count, NULL).chars, shape_text(g, shape, NULL).chars);
    shape.dims[0] = count.dims[0];
    return leave_with_draw(g, "batch", name, shape, source, every);
}

void jf_resample(jf_graph *g, jf_value draw, jf_value error) {
    ENTER_BUILDER(g, );
    Ref measure = builder_operand(g, "resample", error);
    Variable *variable = variable_of_kind(g, "resample", draw, VARIABLE_DRAW, "a draw");
    Shape points = shape_of(g, variable->node), shape = shape_of(g, measure);
    if (op_of(g, variable->initial) != OP_DISTRIBUTION || variable->every == 0)
        graph_fail(g, JF_ERROR_GRAPH, "resample: %s must be drawn from a distribution, and renewed",
                   variable->name);
    if (shape.rank < 1 || !dims_may_match(g, shape.dims[0], points.dims[0]) ||
        shape_span(g, shape, 1, shape.rank) != DIM_ONE)
        graph_fail(g, JF_ERROR_SHAPE, "resample: %s is not one number for each row of %s",
                   shape_text(g, shape, NULL).chars, shape_text(g, points, NULL).chars);
    variable->error = measure;
    note_if_late(g, "resample", "");
    builder_leave(g, NO_REF);
}

static Ref name_node(Graph *g, const char *name, Ref ref) {
    if (g->loss == NO_REF || strcmp(name, "loss") != 0)
        graph_name(g, name, ref);
    else if (ref != g->loss)
        graph_fail(g, JF_ERROR_GRAPH, "the name loss is already taken");
    return ref;
}

static Ref name_value(Graph *g, const char *what, const char *name, jf_value value) {
    graph_check_name(g, what, name);
    return name_node(g, name, builder_operand(g, what, value));
}

jf_value jf_name(jf_graph *g, const char *name, jf_value value) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, name_value(g, "name", name, value));
}

static bool keeps_its_name(const Graph *g, const char *name) {
    bool keeps = graph_find_variable(g, name) != TABLE_MISSING;
    FOR_EACH (output, g->outputs)
        keeps |= strcmp(output->name, name) == 0;
    FOR_EACH (term, g->terms)
        keeps |= term->name && strcmp(term->name, name) == 0;
    return keeps;
}

jf_value jf_rename(jf_graph *g, const char *name, jf_value value) {
    ENTER_BUILDER(g, NO_VALUE);
    graph_check_name(g, "name", name);
    Ref ref = builder_operand(g, "name", value);
    int index = table_get(&g->name_index, name, strlen(name));
    if (index == TABLE_MISSING) {
        name_value(g, "name", name, value);
    } else if (!keeps_its_name(g, name)) {
        g->names.items[index].value = ref;
        if (!g->notes.items[ref].name && op_of(g, ref) != OP_CONST)
            g->notes.items[ref].name = g->names.items[index].name;
    }
    return builder_leave(g, ref);
}

static void set_output(Graph *g, const char *name, Ref value) {
    FOR_EACH (output, g->outputs) {
        if (strcmp(output->name, name) == 0) {
            output->value = value;
            return;
        }
    }
    Named output = {arena_printf(&g->arena, "%s", name), value};
    PUSH(&g->arena, g->outputs, output);
}

void jf_output(jf_graph *g, const char *name, jf_value value) {
    ENTER_BUILDER(g, );
    set_output(g, name, name_value(g, "output", name, value));
    builder_leave(g, NO_REF);
}

static void add_term(Graph *g, Term term) {
    Ref named_loss = graph_find(g, "loss");
    Ref loss = add_present(g, g->loss, mul(g, term.weight, term.value));
    if (named_loss != NO_REF && named_loss != loss)
        graph_fail(g, JF_ERROR_GRAPH, "the name loss is already taken");
    g->loss = loss;
    PUSH(&g->arena, g->terms, term);
    bool reaches_earlier = false;
    FOR_EACH (stage, g->stages)
        reaches_earlier |= !stage->terms;
    if (reaches_earlier)
        note_if_late(g, term.name ? "term" : "minimize",
                     "; a stage chooses among named terms with its own settings, as in train "
                     "adam(terms=[data], weights=[data=10])");
    set_output(g, "loss", g->loss);
}

void jf_minimize(jf_graph *g, jf_value scalar) {
    ENTER_BUILDER(g, );
    Ref value = builder_scalar(g, "minimize", scalar);
    add_term(g, (Term){NULL, value, constant(g, 1)});
    builder_leave(g, NO_REF);
}

void jf_term(jf_graph *g, const char *name, jf_value scalar, jf_value weight) {
    ENTER_BUILDER(g, );
    graph_check_name(g, "term", name);
    Term term = {.name = arena_printf(&g->arena, "%s", name)};
    term.value = builder_scalar(g, "term", scalar);
    term.weight = builder_scalar(g, "a term's weight", weight);
    FOR_EACH (other, g->terms)
        if (other->name && strcmp(other->name, name) == 0)
            graph_fail(g, JF_ERROR_GRAPH, "there is a term %s already", name);
    graph_name(g, name, term.value);
    add_term(g, term);
    builder_leave(g, NO_REF);
}

void jf_metric(jf_graph *g, const char *name, jf_value scalar, int64_t every) {
    ENTER_BUILDER(g, );
    graph_check_name(g, "metric", name);
    check_period(g, "metric", every, 1);
    Metric metric = {arena_printf(&g->arena, "%s", name), builder_scalar(g, "metric", scalar),
                     every};
    FOR_EACH (other, g->metrics)
        if (strcmp(other->name, name) == 0)
            graph_fail(g, JF_ERROR_GRAPH, "there is a metric %s already", name);
    if (graph_find(g, name) != builder_operand(g, "metric", scalar))
        name_node(g, name, metric.value);
    PUSH(&g->arena, g->metrics, metric);
    builder_leave(g, NO_REF);
}

jf_value jf_balanced(jf_graph *g, int64_t every) {
    ENTER_BUILDER(g, NO_VALUE);
    check_period(g, "balanced", every, 1);
    int earlier = 0;
    FOR_EACH (variable, g->variables)
        earlier += variable->balanced;
    const char *name = arena_printf(&g->scratch, "@balance%d", earlier);
    Ref weight = graph_variable(g, name, VARIABLE_STATE, (Shape){0}, constant(g, 1));
    variable_of(g, weight)->balanced = true;
    variable_of(g, weight)->every = every;
    return builder_leave(g, weight);
}

jf_value jf_step(jf_graph *g) {
    ENTER_BUILDER(g, NO_VALUE);
    return builder_leave(g, counter_value(g, step_counter(g)));
}

#undef jf_add_stage
void jf_add_stage(jf_graph *g, const jf_stage *stage) {
    ENTER_BUILDER(g, );
    jf_stage own;
    jf_status status = READ_OPTIONS(jf_stage, &own, stage);
    if (status != JF_OK)
        arena_escape(&g->arena, status);
#define X(text) own.text = own.text ? arena_printf(&g->arena, "%s", own.text) : NULL;
    STAGE_TEXTS(X)
#undef X
    static const jf_stage defaults;
    own.struct_size = RETURNED_SIZE(jf_stage, &own, &defaults);
    PUSH(&g->arena, g->stages, own);
    builder_leave(g, NO_REF);
}
