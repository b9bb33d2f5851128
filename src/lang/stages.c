/* train OPTIMIZER(setting=value, ...) */
#include "lang/lexer.h"
#include "lang/statements.h"
#include "lang/syntax.h"
#include "support/text.h"

#include <jetfuse/builtins.h>
#include <jetfuse/recipe.h>

#include <float.h>
#include <math.h>
#include <string.h>

/* Words by their value in the enum. Each list ends with NULL; "" is a value with no word. */
static const char *const OPTIMIZERS[] = {"adam", "sgd", "lbfgs", "lm", "soap", NULL};
static const char *const SCHEDULES[] = {"constant", "exponential", "cosine", "plateau", NULL};
static const char *const DTYPES[] = {"", "f32", "f64", NULL};
static const char *const PRECISIONS[] = {"", "exact", "tf32", "f16", NULL};
static const char *const ACCELERATIONS[] = {"geodesic", "none", NULL};

enum {
    ADAM = 1 << JF_ADAM,
    SGD = 1 << JF_SGD,
    LBFGS = 1 << JF_LBFGS,
    LM = 1 << JF_LM,
    SOAP = 1 << JF_SOAP,
    DESCENT = ADAM | SGD | SOAP,
    ALL = ~0
};

typedef enum { WORD, INT, INT64, REAL, NAMES, WEIGHTS, CONDITIONS } FieldType;
typedef enum { POSITIVE, NOT_NEGATIVE, FRACTION, FINITE } Domain;

typedef struct {
    const char *name;
    size_t offset;
    int optimizers;
    FieldType type;
    Domain domain;
    double zero; /* what stands for 0 in the field, where 0 itself means the default */
    const char *const *words;
} Setting;

#define FIELD(name) #name, offsetof(jf_stage, name)

static const Setting SETTINGS[] = {
    {FIELD(steps), ALL, INT64, POSITIVE},
    {FIELD(dtype), ALL, WORD, .words = DTYPES},
    {FIELD(precision), ALL, WORD, .words = PRECISIONS},
    {FIELD(target_loss), ALL, REAL, FINITE, .zero = DBL_MIN},
    {FIELD(lr), DESCENT, REAL, POSITIVE},
    {FIELD(schedule), DESCENT, WORD, .words = SCHEDULES},
    {FIELD(final_lr), DESCENT, REAL, NOT_NEGATIVE, .zero = DBL_MIN},
    {FIELD(warmup), DESCENT, INT64, NOT_NEGATIVE},
    {FIELD(patience), DESCENT, INT64, POSITIVE},
    {FIELD(factor), DESCENT, REAL, FRACTION, .zero = DBL_MIN},
    {FIELD(beta1), ADAM | SOAP, REAL, FRACTION, .zero = -1},
    {FIELD(beta2), ADAM | SOAP, REAL, FRACTION, .zero = -1},
    {FIELD(epsilon), ADAM | SOAP, REAL, POSITIVE},
    {FIELD(momentum), SGD, REAL, FRACTION},
    {FIELD(weight_decay), DESCENT, REAL, NOT_NEGATIVE},
    {FIELD(clip), DESCENT, REAL, POSITIVE},
    {FIELD(refresh), SOAP, INT, POSITIVE},
    {FIELD(history), LBFGS, INT, POSITIVE},
    {FIELD(damping), LM, REAL, POSITIVE},
    {FIELD(acceleration), LM, WORD, .words = ACCELERATIONS},
    {FIELD(tolerance), LBFGS | LM, REAL, NOT_NEGATIVE, .zero = DBL_MIN},
    {FIELD(freeze), ALL, NAMES},
    {FIELD(terms), ALL, NAMES},
    {FIELD(weights), ALL, WEIGHTS},
    {FIELD(until), ALL, CONDITIONS},
    {FIELD(best), ALL, NAMES},
    {FIELD(best_patience), ALL, INT64, POSITIVE},
};

static const char *join(Reader *r, const char *list, const char *word) {
    return reader_printf(r, "%s%s%s", list, *list && *word ? ", " : "", word);
}

static int read_word(Reader *r, const char *what, const char *const *words) {
    Token word = r->cursor.token;
    const char *choices = "";
    for (int i = 0; words[i]; i++) {
        if (*words[i] && token_accept(r, words[i]))
            return i;
        choices = join(r, choices, words[i]);
    }
    reader_fail(r, JF_ERROR_GRAPH, word.at, "'%.*s' is no %s\nthe choices are %s", SPELLING(word),
                what, choices);
}

static const Setting *find_setting(Reader *r, Token name, jf_optimizer optimizer) {
    const char *choices = "";
    for (const Setting *setting = SETTINGS; setting < SETTINGS + LENGTH_OF(SETTINGS); setting++) {
        if (!(setting->optimizers & 1 << optimizer))
            continue;
        if (token_is(name, setting->name))
            return setting;
        choices = join(r, choices, setting->name);
    }
    reader_fail(r, JF_ERROR_GRAPH, name.at, "%s has no setting %.*s\nit has %s",
                OPTIMIZERS[optimizer], SPELLING(name), choices);
}

static void check_domain(Reader *r, const Setting *setting, Item item) {
    static const char *const wanted[] = {[POSITIVE] = "above 0",
                                         [NOT_NEGATIVE] = "0 or more",
                                         [FRACTION] = "at least 0 and below 1",
                                         [FINITE] = "finite"};
    double number = item_number(r, item, setting->name);
    Domain domain = isfinite(number) ? setting->domain : FINITE;
    bool valid = domain == FINITE     ? isfinite(number)
                 : domain == POSITIVE ? number > 0
                                      : number >= 0 && (domain != FRACTION || number < 1);
    if (!valid)
        reader_fail(r, JF_ERROR_GRAPH, item.at, "%s must be %s", setting->name, wanted[domain]);
}

static const char *take_name(Reader *r) {
    Token name = token_take(r);
    return reader_printf(r, "%.*s", SPELLING(name));
}

/* A number, or the name of a scalar. */
static const char *read_weight(Reader *r) {
    Token first = r->cursor.token, next = token_peek(r);
    bool stands_alone = token_is(next, ",") || token_is(next, "]");
    if (first.kind == TOKEN_NAME && stands_alone && !token_is(first, "pi"))
        return take_name(r);
    Item weight = read_expression(r);
    if (weight.kind != ITEM_NUMBER)
        reader_fail(r, JF_ERROR_GRAPH, weight.at,
                    "a stage's weight is a number or a name\nname this value on a line of its own");
    return reader_printf(r, "%s", number_text(weight.number, JF_F64).chars);
}

/* [a, b], [a=1, b=w] or one name, as the text that a jf_stage takes. The trainer looks the names
 * up, since a recipe may be read apart from its graph. */
static const char *read_list(Reader *r, const Setting *setting) {
    bool weighted = setting->type == WEIGHTS;
    if (!weighted && r->cursor.token.kind == TOKEN_NAME)
        return take_name(r);
    Position at = r->cursor.token.at;
    token_expect(r, "[", weighted ? "a list such as [edge=10]" : "a list of names in [ ]");
    const char *list = "";
    for (int count = 0; token_more(r, count, "]"); count++) {
        Token name = token_expect_name(r, weighted ? "TERM=WEIGHT" : "a name");
        if (weighted)
            token_expect(r, "=", "'=' and the term's weight");
        list = join(r, list,
                    reader_printf(r, "%.*s%s%s", SPELLING(name), weighted ? "=" : "",
                                  weighted ? read_weight(r) : ""));
    }
    if (!*list && setting->offset == offsetof(jf_stage, terms))
        reader_fail(r, JF_ERROR_GRAPH, at, "a stage needs at least one term");
    return *list ? list : NULL;
}

/* METRIC < NUMBER, or METRIC > NUMBER */
static const char *read_condition(Reader *r) {
    Token name = token_expect_name(r, "the name of a metric"), sign = r->cursor.token;
    if (!token_accept(r, "<"))
        token_expect(r, ">", "'<' or '>', and a bound for the metric");
    double bound = item_number(r, read_expression(r), "a metric's bound");
    return reader_printf(r, "%.*s %.*s %s", SPELLING(name), SPELLING(sign),
                         number_text(bound, JF_F64).chars);
}

/* One condition, or a list of them. */
static const char *read_conditions(Reader *r) {
    if (!token_accept(r, "["))
        return read_condition(r);
    const char *list = "";
    for (int count = 0; token_more(r, count, "]"); count++)
        list = join(r, list, read_condition(r));
    return *list ? list : NULL;
}

static void read_setting(Reader *r, const Setting *setting, jf_stage *stage) {
    void *field = (char *)stage + setting->offset;
    if (setting->type == WORD) {
        *(int *)field = read_word(r, setting->name, setting->words);
        return;
    }
    if (setting->type == NAMES || setting->type == WEIGHTS) {
        *(const char **)field = read_list(r, setting);
        return;
    }
    if (setting->type == CONDITIONS) {
        *(const char **)field = read_conditions(r);
        return;
    }
    Item item = read_expression(r);
    check_domain(r, setting, item);
    if (setting->type == INT)
        *(int *)field = item_int(r, item, setting->name);
    else if (setting->type == INT64)
        *(int64_t *)field = item_integer(r, item, setting->name);
    else
        *(double *)field = item.number == 0 ? setting->zero : item.number;
}

void read_stage(Reader *r) {
    Position at = r->cursor.token.at;
    jf_stage stage = {sizeof stage, (jf_optimizer)read_word(r, "optimizer", OPTIMIZERS)};
    bool given[LENGTH_OF(SETTINGS)] = {false}, has_settings = token_accept(r, "(");
    for (int count = 0; has_settings && token_more(r, count, ")"); count++) {
        Token name = token_expect_name(r, "a setting such as steps=1000");
        const Setting *setting = find_setting(r, name, stage.optimizer);
        if (given[setting - SETTINGS])
            reader_fail(r, JF_ERROR_GRAPH, name.at, "%s is given twice", setting->name);
        given[setting - SETTINGS] = true;
        token_expect(r, "=", "'='");
        read_setting(r, setting, &stage);
    }
    if (stage.schedule == JF_EXPONENTIAL && stage.final_lr == DBL_MIN)
        reader_fail(r, JF_ERROR_GRAPH, at, "an exponential schedule cannot reach final_lr=0");
    jf_add_stage(r->g, &stage);
    reader_check(r, at);
}

/* ---- The tables, for bindings ---- */

const char *jf_optimizer_name(int index) {
    return index >= 0 && index < LENGTH_OF(OPTIMIZERS) ? OPTIMIZERS[index] : NULL;
}

const char *jf_optimizer_setting(int index, int place) {
    for (int i = 0; jf_optimizer_name(index) && i < LENGTH_OF(SETTINGS); i++)
        if (SETTINGS[i].optimizers & 1 << index && place-- == 0)
            return SETTINGS[i].name;
    return NULL;
}

const char *jf_setting_word(const char *setting, int place) {
    for (int i = 0; setting && i < LENGTH_OF(SETTINGS); i++)
        for (const char *const *word = SETTINGS[i].words; word && *word; word++)
            if (**word && strcmp(SETTINGS[i].name, setting) == 0 && place-- == 0)
                return *word;
    return NULL;
}
