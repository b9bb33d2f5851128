#include "train/choices.h"

#include "ir/build.h"
#include "support/text.h"

#include <math.h>
#include <string.h>

typedef LIST(char *) Entries;

static const char BLANKS[] = " \t\r\n";

static char *trimmed(Graph *g, const char *text, size_t length) {
    for (; length && strchr(BLANKS, *text); length--)
        text++;
    while (length && strchr(BLANKS, text[length - 1]))
        length--;
    return arena_printf(&g->scratch, "%.*s", (int)length, text);
}

/* What stands between the commas of a text, which may be NULL. */
static Entries entries_of(Graph *g, const char *text) {
    Entries entries = {0};
    while (text && *text) {
        size_t length = strcspn(text, ",");
        char *entry = trimmed(g, text, length);
        if (*entry)
            PUSH(&g->scratch, entries, entry);
        text += length + (text[length] == ',');
    }
    return entries;
}

/* ---- Frozen parameters ---- */

/* The parameters of a network are NAME_W0, NAME_b0 and so on, or NAME_B. */
static bool belongs_to_network(const char *parameter, const char *network) {
    size_t length = strlen(network);
    if (strncmp(parameter, network, length) != 0 || parameter[length] != '_')
        return false;
    const char *rest = parameter + length + 1;
    return strcmp(rest, "B") == 0 ||
           ((*rest == 'W' || *rest == 'b') && rest[1] && !rest[1 + strspn(rest + 1, "0123456789")]);
}

static void freeze(Graph *g, RefList *frozen, const char *name) {
    const Variable *named = variable_of(g, graph_find(g, name));
    if (named && named->kind == VARIABLE_PARAM) {
        PUSH(&g->arena, *frozen, named->node);
        return;
    }
    int before = frozen->count;
    FOR_EACH (variable, g->variables)
        if (variable->kind == VARIABLE_PARAM && belongs_to_network(variable->name, name))
            PUSH(&g->arena, *frozen, variable->node);
    if (frozen->count == before)
        graph_fail(g, JF_ERROR_ARGUMENT,
                   "a stage freezes %s, which is neither a param nor a network", name);
}

/* ---- Terms and weights ---- */

static int find_term(Graph *g, const char *setting, const char *name) {
    Text known = {.arena = &g->scratch};
    for (int i = 0; i < g->terms.count; i++) {
        const char *other = g->terms.items[i].name;
        if (other && strcmp(other, name) == 0)
            return i;
        if (other)
            text_printf(&known, "%s%s", known.length ? ", " : "", other);
    }
    graph_fail(g, JF_ERROR_ARGUMENT, "a stage's %s name %s, which is no term; %s%s", setting, name,
               known.length ? "the terms are " : "the loss has no named terms", text_chars(&known));
}

static Ref read_weight(Graph *g, Choices *choices, const char *term, const char *text) {
    Ref named = graph_find(g, text);
    Shape shape = shape_of(g, named);
    if (named != NO_REF && shape_span(g, shape, 0, shape.rank) == DIM_ONE)
        return reshape(g, named, (Shape){0});
    StageWeight weight = {arena_printf(&g->arena, "@weight.%s", term)};
    if (!text_to_number(text, &weight.number) || !isfinite(weight.number))
        graph_fail(g, JF_ERROR_ARGUMENT,
                   "a stage gives %s the weight '%s', which is neither a finite number nor the "
                   "name of a scalar",
                   term, text);
    if (weight.number == 0)
        return constant(g, 0);
    PUSH(&g->arena, choices->numbers, weight);
    return graph_variable(g, weight.state, VARIABLE_STATE, (Shape){0}, NO_REF);
}

/* By position in the graph's terms; NO_REF where the stage gives none. */
static const Ref *read_weights(Graph *g, Choices *choices, const char *text, const bool *chosen) {
    Ref *weights = ARENA_NEW(&g->scratch, Ref, g->terms.count);
    Entries entries = entries_of(g, text);
    FOR_EACH (entry, entries) {
        const char *sign = strchr(*entry, '=');
        if (!sign)
            graph_fail(g, JF_ERROR_ARGUMENT, "a stage's weights have '%s', not TERM=WEIGHT",
                       *entry);
        const char *name = trimmed(g, *entry, (size_t)(sign - *entry));
        int term = find_term(g, "weights", name);
        if (weights[term] != NO_REF || !chosen[term])
            graph_fail(g, JF_ERROR_ARGUMENT, "a stage gives %s %s", name,
                       chosen[term] ? "two weights" : "a weight, but leaves it out of its terms");
        weights[term] = read_weight(g, choices, name, trimmed(g, sign + 1, strlen(sign + 1)));
    }
    return weights;
}

Choices choices_read(Graph *g, const jf_stage *stage) {
    Choices choices = {0};
    Entries frozen = entries_of(g, stage->freeze), terms = entries_of(g, stage->terms);
    FOR_EACH (name, frozen)
        freeze(g, &choices.frozen, *name);

    bool *chosen = ARENA_NEW(&g->scratch, bool, g->terms.count);
    for (int i = 0; i < g->terms.count; i++)
        chosen[i] = terms.count == 0;
    FOR_EACH (name, terms)
        chosen[find_term(g, "terms", *name)] = true;
    const Ref *weights = read_weights(g, &choices, stage->weights, chosen);
    for (int i = 0; i < g->terms.count; i++) {
        Term term = g->terms.items[i];
        term.weight = weights[i] != NO_REF ? weights[i] : term.weight;
        if (chosen[i])
            PUSH(&g->arena, choices.terms, term);
    }
    return choices;
}

/* ---- Metrics ---- */

static int find_metric(Graph *g, const char *setting, const char *name) {
    Text known = {.arena = &g->scratch};
    for (int i = 0; i < g->metrics.count; i++) {
        if (strcmp(g->metrics.items[i].name, name) == 0)
            return i;
        text_printf(&known, "%s%s", i ? ", " : "", g->metrics.items[i].name);
    }
    graph_fail(g, JF_ERROR_ARGUMENT, "a stage's %s names %s, which is no metric; %s%s", setting,
               name, known.length ? "the metrics are " : "the graph has none", text_chars(&known));
}

static void read_condition(Graph *g, const char *text, Goal *goals) {
    const char *sign = strpbrk(text, "<>");
    double bound;
    if (!sign || !text_to_number(trimmed(g, sign + 1, strlen(sign + 1)), &bound) ||
        !isfinite(bound))
        graph_fail(g, JF_ERROR_ARGUMENT,
                   "a stage's until has '%s', not METRIC < NUMBER or METRIC > NUMBER", text);
    Goal *goal = &goals[find_metric(g, "until", trimmed(g, text, (size_t)(sign - text)))];
    if (*sign == '<')
        goal->below = fmax(goal->below, bound);
    else
        goal->above = fmin(goal->above, bound);
}

void goals_read(Graph *g, const jf_stage *stage, Goal *goals) {
    Entries conditions = entries_of(g, stage->until), best = entries_of(g, stage->best);
    for (int i = 0; i < g->metrics.count; i++)
        goals[i] = (Goal){-INFINITY, INFINITY};
    FOR_EACH (condition, conditions)
        read_condition(g, *condition, goals);
    if (best.count > 1)
        graph_fail(g, JF_ERROR_ARGUMENT, "a stage's best is one metric, not '%s'", stage->best);
    if (best.count)
        goals[find_metric(g, "best", best.items[0])].picks_best = true;
    else if (stage->best_patience)
        graph_fail(g, JF_ERROR_ARGUMENT, "a stage has a best_patience, but no metric as its best");
}
