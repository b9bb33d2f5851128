#include "runtime/narrowing.h"

#include "support/text.h"

#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

enum {
    FEW = 16,            /* so many numbers, or columns, are each a quantity of their own */
    FEWEST_LEVELS = 1000 /* that f32 must have between a series' ends */
};

/* Doubles that are closer than this, relative to their size, differ only by their own rounding. */
static const double F64_NOISE = 1e-13;

typedef struct {
    const double *first;
    size_t count, stride;
} Series;

typedef struct {
    double lowest, highest, largest_error;
} Range;

static double number_at(Series series, size_t index) { return series.first[index * series.stride]; }

static bool is_exact_integer(double number) {
    return fabs(number) < 0x1p53 && number == floor(number);
}

static NumberText spelt(double number) {
    NumberText text = number_text(number, JF_F64);
    if (is_exact_integer(number))
        snprintf(text.chars, sizeof text.chars, "%.0f", number);
    return text;
}

static Narrowing of_one(double number, const char *fate) {
    Narrowing loss;
    snprintf(loss.chars, sizeof loss.chars, "%s %s", spelt(number).chars, fate);
    return loss;
}

static Narrowing of_two(double first, double second, const char *fate) {
    Narrowing loss;
    snprintf(loss.chars, sizeof loss.chars, "%s and %s %s", spelt(first).chars, spelt(second).chars,
             fate);
    return loss;
}

static Narrowing of_magnitude(double number) {
    if (isfinite(number) && isinf((float)number))
        return of_one(number, "overflows to infinity");
    if (fabs(number) < FLT_MIN && (float)number != number)
        return of_one(number, "underflows");
    return (Narrowing){""};
}

static bool differ(double a, double b) { return fabs(a - b) > F64_NOISE * fabs(a); }
static bool merge(double a, double b) { return (float)a == (float)b && differ(a, b); }

static Narrowing of_few(Series series) {
    Narrowing loss = {""};
    for (size_t i = 0; i < series.count && !*loss.chars; i++) {
        double number = number_at(series, i);
        loss = of_magnitude(number);
        for (size_t k = 0; k < i && !*loss.chars; k++)
            if (merge(number_at(series, k), number))
                loss = of_two(number_at(series, k), number, "become equal");
    }
    return loss;
}

static Range finite_range(Series series) {
    Range range = {INFINITY, -INFINITY, 0};
    for (size_t i = 0; i < series.count; i++) {
        double number = number_at(series, i), error = fabs(number - (float)number);
        if (!isfinite(number))
            continue;
        range.lowest = number < range.lowest ? number : range.lowest;
        range.highest = number > range.highest ? number : range.highest;
        range.largest_error = error > range.largest_error ? error : range.largest_error;
    }
    return range;
}

/* Neighbours that merge count if they are integers, such as labels or seconds, or if a tenth of the
 * series is sampled too finely. Those on a plateau, far closer than the mean step, do not. */
static Narrowing of_neighbours(Series series, Range range) {
    double mean_step = (range.highest - range.lowest) / (double)series.count;
    size_t merged = 0;
    for (size_t i = 1; i < series.count; i++) {
        double before = number_at(series, i - 1), number = number_at(series, i);
        if (!merge(before, number))
            continue;
        merged += fabs(number - before) > mean_step / 4;
        if (merged > series.count / 10 || (is_exact_integer(before) && is_exact_integer(number)))
            return of_two(before, number, "become equal");
    }
    return (Narrowing){""};
}

static Narrowing of_many(Series series) {
    Range range = finite_range(series);
    Narrowing loss = of_magnitude(-range.lowest > range.highest ? range.lowest : range.highest);
    if (*loss.chars || !differ(range.lowest, range.highest))
        return loss;
    if (range.highest - range.lowest < FEWEST_LEVELS * 2 * range.largest_error)
        return of_two(range.lowest, range.highest, "have too few values between them");
    return of_neighbours(series, range);
}

Narrowing narrowing_of(const double *numbers, size_t count, size_t width) {
    fenv_t host_mode; /* which may trap an overflow, or round another way */
    fegetenv(&host_mode);
    fesetenv(FE_DFL_ENV);
    size_t columns = count > FEW && width <= FEW ? width : 1;
    Narrowing loss = {""};
    for (size_t column = 0; column < columns && !*loss.chars; column++) {
        Series series = {numbers + column, count / columns, columns};
        loss = series.count <= FEW ? of_few(series) : of_many(series);
    }
    fesetenv(&host_mode);
    return loss;
}
