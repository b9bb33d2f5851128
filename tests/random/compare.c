/* A result may be off by as much as rounding explains. How much that is, element by element, shows
 * when the interpreter runs in the same type on data that is moved by a few ulp. */
#include "random/judge.h"

#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SAMPLES = 16, SAFETY = 32, LONGEST_MOVE = 4 };

Verdict verdict(int outcome, const char *format, ...) {
    Verdict result = {outcome, ""};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.reason, sizeof result.reason, format, arguments);
    va_end(arguments);
    return result;
}

typedef struct {
    const Sketch *sketch;
    Variant variant;
    double epsilon;
    Arrays data, expected, actual;
    Arrays noise; /* the largest distance from `expected` that rounding has caused */
    Random random;
} Comparison;

static double distance(double a, double b) {
    return a == b || (isnan(a) && isnan(b)) ? 0 : isnan(a - b) ? INFINITY : fabs(a - b);
}

static Variant reference_in(const Comparison *c, jf_dtype dtype) {
    return (Variant){NULL, dtype, .trains = c->variant.trains, .gentleness = c->variant.gentleness};
}

static void sample_noise(Comparison *c, double ulps) {
    Arrays moved, results;
    arrays_copy(&moved, &c->data);
    for (Array *array = moved.items; array < moved.items + moved.count; array++)
        for (size_t i = 0; i < array->count; i++)
            array->numbers[i] *= 1 + ulps * c->epsilon * random_signed(&c->random);
    evaluate(c->sketch, reference_in(c, c->variant.dtype), &moved, &results);
    for (int k = 0; k < results.count; k++) {
        double *noise = c->noise.items[k].numbers;
        for (size_t i = 0; i < results.items[k].count; i++)
            noise[i] = fmax(noise[i],
                            distance(results.items[k].numbers[i], c->expected.items[k].numbers[i]));
    }
    arrays_free(&moved);
    arrays_free(&results);
}

/* What no data moves, such as a long sum of constants, rounds all the same. */
static void move_constants(Comparison *c, double ulps) {
    for (int k = 0; k < c->noise.count; k++) {
        const double *expected = c->expected.items[k].numbers;
        double *noise = c->noise.items[k].numbers;
        for (size_t i = 0; i < c->noise.items[k].count; i++)
            if (noise[i] == 0 && isfinite(expected[i]))
                noise[i] = ulps * c->epsilon * fabs(expected[i]);
    }
}

/* A geometric mean, which a pole or a step among the elements does not inflate. */
static double typical_noise(const Array *noise, double epsilon) {
    double sum = 0;
    for (size_t i = 0; i < noise->count; i++)
        sum += log(epsilon + (isfinite(noise->numbers[i]) ? noise->numbers[i] : 0));
    return exp(sum / (double)(noise->count + !noise->count));
}

static Verdict compare_array(const Comparison *c, int k) {
    const Array *expected = &c->expected.items[k], *actual = &c->actual.items[k];
    if (memcmp(actual->shape, expected->shape, sizeof actual->shape) != 0)
        return verdict(WRONG, "%s has another shape", expected->name);
    double typical = typical_noise(&c->noise.items[k], c->epsilon);
    size_t wrong = 0, first = 0;
    for (size_t i = 0; i < expected->count; i++) {
        double size = isfinite(expected->numbers[i]) ? fabs(expected->numbers[i]) : 0;
        double allowed = SAFETY * (c->noise.items[k].numbers[i] + typical + c->epsilon * size);
        if (distance(actual->numbers[i], expected->numbers[i]) > allowed && wrong++ == 0)
            first = i;
    }
    if (!wrong)
        return verdict(RIGHT, "%s", expected->name);
    return verdict(WRONG, "%s[%zu] is %.17g, not %.17g (rounding explains %.2g); %zu of %zu differ",
                   expected->name, first, actual->numbers[first], expected->numbers[first],
                   c->noise.items[k].numbers[first] + typical, wrong, expected->count);
}

static Verdict compare_all(const Comparison *c) {
    Verdict result = {RIGHT, ""};
    for (int k = 0; k < c->expected.count && result.outcome == RIGHT; k++)
        result = compare_array(c, k);
    return result;
}

/* The parameters are the last arrays of the data. */
static bool has_diverged(const Comparison *c) {
    const Array *before = c->data.items + c->data.count - c->expected.count;
    for (int k = 0; k < c->expected.count; k++)
        for (size_t i = 0; i < before[k].count; i++)
            if (fabs(c->expected.items[k].numbers[i] - before[k].numbers[i]) > LONGEST_MOVE)
                return true;
    return false;
}

/* Training that diverges saturates its functions, whose last bit then decides the result although
 * no move of the data changes it. A lower rate runs the same kernels. */
static jf_status expect(Comparison *c) {
    for (;; c->variant.gentleness += 4) {
        jf_status status = evaluate(c->sketch, reference_in(c, JF_F64), &c->data, &c->expected);
        if (!c->variant.trains || c->variant.gentleness >= 32 || !has_diverged(c))
            return status;
        arrays_free(&c->expected);
    }
}

static Verdict compare(Comparison *c) {
    if (sketch_data(c->sketch, &c->data) != JF_OK || expect(c) != JF_OK)
        return verdict(INVALID, "%s", jf_last_error());
    if (evaluate(c->sketch, c->variant, &c->data, &c->actual) != JF_OK) {
        Verdict failure = verdict(WRONG, "%s", jf_last_error());
        Variant reference = reference_in(c, c->variant.dtype); /* f32 may overflow by rights */
        bool excused = evaluate(c->sketch, reference, &c->data, &c->actual) == JF_ERROR_NUMERIC;
        return excused ? verdict(RIGHT, "%s", jf_last_error()) : failure;
    }

    arrays_copy(&c->noise, &c->expected);
    for (Array *array = c->noise.items; array < c->noise.items + c->noise.count; array++)
        memset(array->numbers, 0, array->count * sizeof(double));
    /* Samples only ever widen what is allowed, so they are taken only while something differs.
     * A long sum may not notice a small move, but rounds all the same; f64 can afford
     * larger ones. */
    for (int i = 0; i < MOST_SAMPLES && compare_all(c).outcome != RIGHT; i++)
        sample_noise(c, c->variant.dtype == JF_F64 ? 4 << i / 2 : 4);
    move_constants(c, 2);
    return compare_all(c);
}

Verdict judge_by_interpreter(const Sketch *sketch, Variant variant) {
    Comparison c = {sketch, variant, variant.dtype == JF_F64 ? DBL_EPSILON : FLT_EPSILON};
    if (variant.dtype == JF_F32 && variant.precision > JF_PRECISION_EXACT)
        c.epsilon = 0x1p-12;
    c.variant.schedule = random_schedule(sketch, variant, NULL);
    Verdict result = compare(&c);
    arrays_free(&c.data);
    arrays_free(&c.expected);
    arrays_free(&c.actual);
    arrays_free(&c.noise);
    return result;
}

Verdict judge_by_generating(const Sketch *sketch, Variant variant) {
    static const char *const targets[] = {"sm_75", "sm_86", "sm_90", "cpu"};
    Arrays data;
    if (sketch_data(sketch, &data) != JF_OK)
        return verdict(INVALID, "%s", jf_last_error());
    arrays_free(&data);
    for (int i = 0; i < COUNT_OF(targets); i++) {
        char *text;
        variant.schedule = random_schedule(sketch, variant, targets[i]);
        if (sketch_dump(sketch, variant, JF_DUMP_MODULE, targets[i], &text) != JF_OK)
            return verdict(WRONG, "%s: %s", targets[i], jf_last_error());
        jf_free(text);
    }
    return verdict(RIGHT, "all were generated");
}
