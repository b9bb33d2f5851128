#include "train/stage.h"

#include "ir/graph.h"
#include "support/error.h"
#include "support/integer.h"
#include "support/options.h"
#include "support/text.h"

#include <jetfuse/train.h>

#include <float.h>
#include <math.h>

typedef enum { FIELD_INT, FIELD_INT64, FIELD_DOUBLE } FieldType;

typedef struct {
    const char *name;
    size_t offset;
    FieldType type;
    double lowest, highest;
    const char *range;
} Field;

#define FIELD(name, ...) \
    { #name, offsetof(jf_stage, name), __VA_ARGS__ }
#define BELOW_ONE (1 - DBL_EPSILON / 2)

static const Field fields[] = {
    FIELD(optimizer, FIELD_INT, 0, JF_SOAP, "a jf_optimizer"),
    FIELD(steps, FIELD_INT64, 0, 1e12, "from 1 to 1e12"),
    FIELD(dtype, FIELD_INT, 0, JF_F64, "f32 or f64"),
    FIELD(precision, FIELD_INT, 0, JF_PRECISION_F16, "a jf_precision"),
    FIELD(target_loss, FIELD_DOUBLE, -DBL_MAX, DBL_MAX, "finite"),
    FIELD(lr, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(schedule, FIELD_INT, 0, JF_PLATEAU, "a jf_schedule"),
    FIELD(final_lr, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(warmup, FIELD_INT64, 0, 1e12, "from 0 to 1e12"),
    FIELD(patience, FIELD_INT64, 0, 1e7, "from 1 to 1e7"),
    FIELD(factor, FIELD_DOUBLE, 0, 1, "between 0 and 1"),
    FIELD(beta1, FIELD_DOUBLE, -DBL_MAX, BELOW_ONE, "below 1"),
    FIELD(beta2, FIELD_DOUBLE, -DBL_MAX, BELOW_ONE, "below 1"),
    FIELD(epsilon, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(momentum, FIELD_DOUBLE, 0, BELOW_ONE, "at least 0 and below 1"),
    FIELD(weight_decay, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(clip, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(history, FIELD_INT, 0, 10000, "from 1 to 10000"),
    FIELD(damping, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(tolerance, FIELD_DOUBLE, 0, DBL_MAX, "positive and finite"),
    FIELD(acceleration, FIELD_INT, 0, JF_NO_ACCELERATION, "a jf_acceleration"),
    FIELD(refresh, FIELD_INT, 0, 1e9, "from 1 to 1e9"),
    FIELD(best_patience, FIELD_INT64, 0, 1e12, "from 1 to 1e12"),
};

const char *stage_field_name(int field) {
    return field < COUNT_OF(fields) ? fields[field].name : NULL;
}

double stage_field(const jf_stage *stage, int field) {
    const void *at = (const char *)stage + fields[field].offset;
    return fields[field].type == FIELD_INT     ? *(const int *)at
           : fields[field].type == FIELD_INT64 ? (double)*(const int64_t *)at
                                               : *(const double *)at;
}

static jf_status check_field(int field, double number) {
    if (number >= fields[field].lowest && number <= fields[field].highest)
        return JF_OK;
    return FAIL(JF_ERROR_ARGUMENT, "the stage's %s is %s, but must be %s", fields[field].name,
                number_text(number, JF_F64).chars, fields[field].range);
}

jf_status stage_set_field(jf_stage *stage, int field, double number) {
    TRY(check_field(field, number));
    void *at = (char *)stage + fields[field].offset;
    if (fields[field].type == FIELD_INT)
        *(int *)at = (int)number;
    else if (fields[field].type == FIELD_INT64)
        *(int64_t *)at = (int64_t)number;
    else
        *(double *)at = number;
    return JF_OK;
}

const char *stage_text_name(int which) {
#define X(text) #text,
    static const char *const names[] = {STAGE_TEXTS(X) NULL};
#undef X
    return names[which];
}

const char **stage_text(jf_stage *stage, int which) {
#define X(text) &stage->text,
    return (const char **[]){STAGE_TEXTS(X)}[which];
#undef X
}

static bool texts_equal(const char *a, const char *b) { return !strcmp(a ? a : "", b ? b : ""); }

bool stage_choices_equal(const jf_stage *a, const jf_stage *b) {
    return texts_equal(a->freeze, b->freeze) && texts_equal(a->terms, b->terms) &&
           texts_equal(a->weights, b->weights);
}

bool stages_equal(const jf_stage *a, const jf_stage *b) {
    for (int field = 0; field < COUNT_OF(fields); field++)
        if (stage_field(a, field) != stage_field(b, field))
            return false;
    return stage_choices_equal(a, b) && texts_equal(a->until, b->until) &&
           texts_equal(a->best, b->best);
}

#define DEFAULT(field, value) (stage->field = stage->field != 0 ? stage->field : (value))

static void fill_defaults(jf_stage *stage, Mode program_mode) {
    bool soap = stage->optimizer == JF_SOAP;
    DEFAULT(steps, 1000);
    DEFAULT(dtype, stage->optimizer == JF_LM ? JF_F64 : program_mode.dtype);
    DEFAULT(precision, program_mode.precision);
    DEFAULT(lr, 1e-3);
    DEFAULT(final_lr, stage->schedule == JF_PLATEAU ? 0 : stage->lr / 100);
    DEFAULT(patience, 500);
    DEFAULT(factor, 0.5);
    DEFAULT(beta1, soap ? 0.95 : 0.9);
    DEFAULT(beta2, soap ? 0.99 : 0.999);
    DEFAULT(refresh, soap ? 10 : 0);
    DEFAULT(epsilon, 1e-8);
    DEFAULT(history, 50);
}

jf_status stage_resolve(jf_stage *stage, const jf_stage *given, Mode program_mode) {
    for (int field = 0; field < COUNT_OF(fields); field++)
        TRY(check_field(field, stage_field(given, field)));
    *stage = *given;
    fill_defaults(stage, program_mode);

    /* Callers see it through jf_progress. */
    jf_stage without_newer = {0};
    memcpy(&without_newer, given, FIRST_SIZE(jf_stage));
    fill_defaults(&without_newer, program_mode);
    stage->struct_size = RETURNED_SIZE(jf_stage, stage, &without_newer);
    return JF_OK;
}

const char *jf_stop_text(jf_stop stop) {
    static const char *const texts[] = {
        [JF_RUNNING] = "it has not stopped",
        [JF_STOP_STEPS] = "it took all its steps",
        [JF_STOP_TARGET] = "the loss fell below its target",
        [JF_STOP_CONVERGED] = "it converged",
        [JF_STOP_STALLED] = "no step lowers the loss any further",
        [JF_STOP_CALLBACK] = "it was asked to stop",
        [JF_STOP_NOT_FINITE] = "the loss or its gradient is not finite",
        [JF_STOP_METRIC] = "a metric passed its bound",
        [JF_STOP_PATIENCE] = "its metric stopped getting better",
    };
    return (unsigned)stop < COUNT_OF(texts) ? texts[stop] : "for an unknown reason";
}
