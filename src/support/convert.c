#include "support/convert.h"

#include <math.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_ONE_ULPS = 1024 };

static double from_half(uint16_t half) {
    int exponent = (half & HALF_INFINITY) >> 10, fraction = half % HALF_ONE_ULPS;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(HALF_ONE_ULPS + fraction, exponent - 25);
    return half & HALF_SIGN ? -size : size;
}

static uint16_t to_half(double number) {
    int sign = signbit(number) ? HALF_SIGN : 0;
    double size = fabs(number);
    if (isnan(number))
        return HALF_NAN;
    if (size >= 65520)
        return (uint16_t)(sign | HALF_INFINITY);
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* A fraction that rounds up to 2 carries into the exponent, as it should. */
    int ulps = (int)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | ((exponent + 14) * HALF_ONE_ULPS + ulps));
}

void convert_elements(void *to, jf_dtype to_dtype, const void *from, jf_dtype from_dtype,
                      size_t count) {
    if (to_dtype == from_dtype) {
        if (count)
            memmove(to, from, count * jf_dtype_size(to_dtype));
        return;
    }
    for (size_t i = 0; i < count; i++) {
        double number = from_dtype == JF_F64   ? ((const double *)from)[i]
                        : from_dtype == JF_I64 ? (double)((const int64_t *)from)[i]
                        : from_dtype == JF_F32 ? ((const float *)from)[i]
                                               : from_half(((const uint16_t *)from)[i]);
        if (to_dtype == JF_F64)
            ((double *)to)[i] = number;
        else if (to_dtype == JF_I64)
            ((int64_t *)to)[i] = fabs(number) < 0x1p63 ? (int64_t)number : 0;
        else if (to_dtype == JF_F32)
            ((float *)to)[i] = (float)number;
        else
            ((uint16_t *)to)[i] = to_half(number);
    }
}

const char *dtype_name(jf_dtype dtype) {
    return dtype == JF_F64 ? "f64" : dtype == JF_I64 ? "i64" : dtype == JF_F16 ? "f16" : "f32";
}
