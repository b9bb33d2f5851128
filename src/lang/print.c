#include "lang/print.h"

#include "model/draw.h"
#include "model/geometry/node.h"
#include "model/geometry/rowwise.h"
#include "support/error.h"
#include "support/integer.h"

#include <inttypes.h>
#include <string.h>

/* A longer phrase becomes a statement. This also bounds the nesting of brackets. */
enum { LONGEST_PHRASE = 72 };

static bool is_declared(const Variable *variable) {
    return variable->kind == VARIABLE_INPUT || variable->kind == VARIABLE_PARAM ||
           variable->kind == VARIABLE_DRAW;
}

static void count_uses(Printer *p, int node_count) {
    Graph *g = p->g;
    FOR_EACH (variable, g->variables) {
        p->uses[variable->node] += is_declared(variable) || variable->balanced;
        p->uses[variable->error]++;
    }
    FOR_EACH (named, g->names)
        p->uses[named->value]++;
    FOR_EACH (term, g->terms) {
        p->uses[term->value]++;
        p->uses[term->weight]++;
    }
    FOR_EACH (metric, g->metrics)
        p->uses[metric->value]++;
    p->uses[g->windows.start]++;
    p->uses[g->windows.end]++;
    for (Ref ref = node_count - 1; ref > NO_REF; ref--) {
        RefList operands = p->uses[ref] ? written_operands(p, ref) : (RefList){0};
        FOR_EACH (operand, operands)
            p->uses[*operand]++;
    }
}

static void print_sizes(Printer *p) {
    for (int name = 0; name < p->g->size_names.count; name++) {
        text_printf(&p->text, "size %s", p->g->size_names.items[name]);
        FOR_EACH (fallback, p->g->size_defaults)
            if (fallback->name == name)
                text_printf(&p->text, " = %" PRId64, fallback->length);
        text_printf(&p->text, "\n");
    }
}

static void print_declaration(Printer *p, Variable variable) {
    static const char *const words[] = {
        [VARIABLE_INPUT] = "input", [VARIABLE_PARAM] = "param", [VARIABLE_DRAW] = "draw"};
    Shape shape = shape_of(p->g, variable.node);
    const char *sizes = shape.rank ? shape_phrase(p, shape) : "";
    text_printf(&p->text, "%s %s%s", words[variable.kind], variable.name, sizes);
    if (type_of(p->g, variable.node) == TYPE_INTEGER)
        text_printf(&p->text, ": int");
    if (variable.initial != NO_REF)
        text_printf(&p->text, variable_of(p->g, variable.initial) ? " = batch(%s)" : " = %s",
                    p->phrases[variable.initial].text);
    if (variable.kind == VARIABLE_DRAW && variable.every == 0)
        text_printf(&p->text, " once");
    if (variable.kind == VARIABLE_DRAW && variable.every > 1)
        text_printf(&p->text, " every %" PRId64, variable.every);
    text_printf(&p->text, "\n");
    if (variable.frozen)
        text_printf(&p->text, "freeze %s\n", variable.name);
}

/* Returns the name by which the node is known from now on. */
static const char *print_variable(Printer *p, Variable variable) {
    if (variable.balanced)
        return print_temporary(
            p, arena_printf(&p->g->scratch, "balanced(every=%" PRId64 ")", variable.every));
    int columns = placeholder_columns(p->g, variable.node);
    if (columns) /* which is the same for all shapes that have as many */
        return print_temporary(
            p, arena_printf(&p->g->scratch, "point(box(0, broadcast(1, [%d])))", columns));
    Windows windows = p->g->windows;
    if (variable.node == windows.number)
        print_temporary(p,
                        arena_printf(&p->g->scratch, "windows(%" PRId64 ", %s, %s)", windows.count,
                                     p->phrases[windows.start].text, p->phrases[windows.end].text));
    else
        print_declaration(p, variable);
    return variable.name;
}

static void print_node(Printer *p, Ref ref, const char *name) {
    Op op = op_of(p->g, ref);
    if (op == OP_VARIABLE) {
        p->phrases[ref] = (Phrase){print_variable(p, *variable_of(p->g, ref)), BINDS_ATOM};
        return;
    }
    Phrase phrase = ref == p->step ? p->phrases[ref] : node_phrase(p, ref);
    bool stays = op == OP_CONST || op == OP_DISTRIBUTION || /* in the phrases that use it */
                 (op == OP_GEOMETRY && geometry_kind(p->g, ref) == GEOMETRY_TESTED);
    if (name)
        text_printf(&p->text, "%s = %s\n", name, phrase.text);
    else if (!stays && ref != p->step && (p->uses[ref] > 1 || strlen(phrase.text) > LONGEST_PHRASE))
        name = print_temporary(p, phrase.text);
    p->phrases[ref] = name && !stays ? (Phrase){name, BINDS_ATOM} : phrase;
}

static void print_nodes(Printer *p, int node_count) {
    Graph *g = p->g;
    const char **first_names = ARENA_NEW(&g->scratch, const char *, node_count);
    FOR_EACH (named, g->names)
        if (!first_names[named->value])
            first_names[named->value] = named->name;
    for (Ref ref = NO_REF + 1; ref < node_count; ref++)
        if (p->uses[ref])
            print_node(p, ref, first_names[ref]);
    FOR_EACH (named, g->names)
        if (named->name != first_names[named->value])
            text_printf(&p->text, "%s = %s\n", named->name, p->phrases[named->value].text);
    FOR_EACH (variable, g->variables)
        if (variable->error != NO_REF)
            text_printf(&p->text, "resample %s by %s\n", variable->name,
                        p->phrases[variable->error].text);
}

static void print_terms(Printer *p) {
    FOR_EACH (term, p->g->terms) {
        const char *weight = p->phrases[term->weight].text;
        if (!term->name)
            text_printf(&p->text, "minimize %s\n", p->phrases[term->value].text);
        else if (strcmp(weight, "1") == 0)
            text_printf(&p->text, "term %s\n", term->name);
        else
            text_printf(&p->text, "term %s weight %s\n", term->name, weight);
    }
}

static void print_outputs(Printer *p) {
    FOR_EACH (output, p->g->outputs) {
        if (p->g->loss != NO_REF && strcmp(output->name, "loss") == 0)
            print_terms(p);
        else
            text_printf(&p->text, "output %s\n", output->name);
    }
    FOR_EACH (metric, p->g->metrics)
        text_printf(&p->text, "metric %s every %" PRId64 "\n", metric->name, metric->every);
}

/* A setting that is 0 has its default. Only `target_loss` can be below 0; elsewhere that
 * means 0. */
static void print_number(Text *settings, const char *name, double number, bool applies) {
    if (number != 0 && applies)
        text_printf(settings, ", %s=%s", name,
                    number < 0 && strcmp(name, "target_loss") != 0
                        ? "0"
                        : number_text(number, JF_F64).chars);
}

static void print_word(Printer *p, Text *settings, const char *name, int value,
                       const char *const words[4]) {
    if (value < 0 || value > 3 || (value && !words[value]))
        graph_fail(p->g, JF_ERROR_ARGUMENT, "a stage's %s is %d, which means nothing", name, value);
    if (value)
        text_printf(settings, ", %s=%s", name, words[value]);
}

/* A caller's text must not be able to close the list or the line. */
static void print_list(Printer *p, Text *settings, const char *name, const char *list) {
    for (const char *at = list; at && *at; at += name_length(at) ? name_length(at) : 1)
        if (!name_length(at) && !strchr("0123456789.+-=<>, \t\r\n", *at))
            graph_fail(p->g, JF_ERROR_ARGUMENT, "a stage's %s is no list of names", name);
    if (list && *list)
        text_printf(settings, ", %s=[%s]", name, list);
}

static void print_stage(Printer *p, const jf_stage *stage) {
    static const char *const optimizers[] = {"adam", "sgd", "lbfgs", "lm", "soap"};
    static const char *const dtypes[4] = {[JF_F32] = "f32", [JF_F64] = "f64"};
    static const char *const precisions[4] = {NULL, "exact", "tf32", "f16"};
    static const char *const schedules[4] = {NULL, "exponential", "cosine", "plateau"};
    static const char *const accelerations[4] = {NULL, "none"};
    jf_optimizer optimizer = stage->optimizer;
    if ((unsigned)optimizer >= COUNT_OF(optimizers))
        graph_fail(p->g, JF_ERROR_ARGUMENT, "a stage's optimizer is %d, which is none", optimizer);
    bool adapts = optimizer == JF_ADAM || optimizer == JF_SOAP;
    bool descends = adapts || optimizer == JF_SGD;
    Text settings = {.arena = &p->g->scratch};
#define NUMBER(field, applies) print_number(&settings, #field, (double)stage->field, applies)
    NUMBER(steps, true);
    print_word(p, &settings, "dtype", (int)stage->dtype, dtypes);
    print_word(p, &settings, "precision", (int)stage->precision, precisions);
    NUMBER(target_loss, true);
    NUMBER(lr, descends);
    print_word(p, &settings, "schedule", descends ? (int)stage->schedule : 0, schedules);
    NUMBER(final_lr, descends);
    NUMBER(warmup, descends);
    NUMBER(patience, descends);
    NUMBER(factor, descends);
    NUMBER(beta1, adapts);
    NUMBER(beta2, adapts);
    NUMBER(epsilon, adapts);
    NUMBER(momentum, optimizer == JF_SGD);
    NUMBER(weight_decay, descends);
    NUMBER(clip, descends);
    NUMBER(refresh, optimizer == JF_SOAP);
    NUMBER(history, optimizer == JF_LBFGS);
    NUMBER(damping, optimizer == JF_LM);
    print_word(p, &settings, "acceleration", optimizer == JF_LM ? (int)stage->acceleration : 0,
               accelerations);
    NUMBER(tolerance, !descends);
#undef NUMBER
    print_list(p, &settings, "freeze", stage->freeze);
    print_list(p, &settings, "terms", stage->terms);
    print_list(p, &settings, "weights", stage->weights);
    print_list(p, &settings, "until", stage->until);
    print_list(p, &settings, "best", stage->best);
    print_number(&settings, "best_patience", (double)stage->best_patience, true);
    text_printf(&p->text, "train %s(%s)\n", optimizers[optimizer],
                settings.length ? settings.chars + 2 : "");
}

typedef struct {
    Graph *copy;
    char **text;
} Request;

static jf_status print_graph(void *context) {
    const Request *request = context;
    Graph *g = request->copy;
    Printer p = {g, {.arena = &g->scratch}, .step = counter_value(g, step_counter(g))};
    int node_count = g->nodes.count;
    p.uses = ARENA_NEW(&g->scratch, int, node_count);
    p.phrases = ARENA_NEW(&g->scratch, Phrase, node_count);
    p.sizes = ARENA_NEW(&g->scratch, const char *, g->dims.count);
    count_uses(&p, node_count);

    text_printf(&p.text, "version 1\n");
    bool hidden = p.uses[p.step] && is_name_taken(&p, "step");
    p.phrases[p.step] = (Phrase){hidden ? print_temporary(&p, "step") : "step", BINDS_ATOM};
    print_sizes(&p);
    print_nodes(&p, node_count);
    print_outputs(&p);
    FOR_EACH (stage, g->stages)
        print_stage(&p, stage);
    return text_export(&p.text, request->text);
}

jf_status jf_graph_print(const jf_graph *g, char **text) {
    REQUIRE(text);
    *text = NULL;
    TRY(jf_graph_status(g));
    Request request = {NULL, text};
    TRY(graph_copy(&request.copy, g));
    jf_status status = graph_try(request.copy, print_graph, &request);
    jf_graph_destroy(request.copy);
    return status;
}
