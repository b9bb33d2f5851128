// ---- tanh, sine and cosine. The f32 ones are within 3 ulp and have no branches on their usual
// path, so that a thread overlaps those of its several elements.

OUTLINED double hyperbolic_tangent(double x) { return tanh(x); }

INLINE float hyperbolic_tangent(float x) {
    if (APPROXIMATE)
        return rough_tanh(x);
    const float square = x * x;
    float series = fmaf(-0.00589515315f, square, 0.0207959674f);
    series = fmaf(fmaf(fmaf(series, square, -0.0537838303f), square, 0.133319244f), square,
                  -0.333332986f);
    const float near_zero = fmaf(series * square, fabsf(x), fabsf(x));
    const float beyond =
        fmaf(-2.0f, rough_reciprocal(1.0f + rough_exp2(2.88539008f * fabsf(x))), 1.0f);
    return copysignf(fabsf(x) < 0.6f ? near_zero : beyond, x);
}

// Beyond this, three floats no longer hold pi / 2 well enough to reduce an angle.
constexpr float LARGEST_SMALL_ANGLE = 100000.0f;

// Adding this rounds a number to an integer, and leaves that in the low bits.
constexpr float ROUNDER = 12582912.0f;

// Of r, which is within pi / 4 of zero, plus the quarter turns that `rounded` counts.
INLINE void reduced_sine_cosine(float r, float rounded, float *sine, float *cosine) {
    const unsigned quadrant = __float_as_uint(rounded);
    const float square = r * r;
    float s = fmaf(fmaf(-0.000195030676f, square, 0.00833207089f), square, -0.166666538f);
    float c = fmaf(fmaf(2.43677005e-05f, square, -0.00138865097f), square, 0.0416666158f);
    s = fmaf(s * square, r, r);
    c = fmaf(fmaf(c, square, -0.5f), square, 1.0f);
    *sine = __uint_as_float(__float_as_uint(quadrant & 1 ? c : s) ^ (quadrant << 30 & 0x80000000u));
    *cosine = __uint_as_float(__float_as_uint(quadrant & 1 ? s : c) ^
                              ((quadrant + 1) << 30 & 0x80000000u));
}

INLINE void small_sine_cosine(float x, float *sine, float *cosine) {
    if (APPROXIMATE) {
        *sine = rough_sin(x);
        *cosine = rough_cos(x);
        return;
    }
    const float rounded = fmaf(x, 0.636619772f, ROUNDER), quarters = rounded - ROUNDER;
    float r = fmaf(quarters, -1.57079637f, x);
    r = fmaf(quarters, 1.71512451e-15f, fmaf(quarters, 4.37113883e-08f, r));
    reduced_sine_cosine(r, rounded, sine, cosine);
}

INLINE void large_sine_cosine(float x, float *sine, float *cosine) { sincosf(x, sine, cosine); }
INLINE void large_sine_cosine(double x, double *sine, double *cosine) { sincos(x, sine, cosine); }

// Of pi x. The reduction is exact for every x, and the sine and cosine of one x share all work.
INLINE float sine_or_cosine_pi(float x, bool is_sine) {
    if (APPROXIMATE)
        return is_sine ? rough_sin(3.14159274f * x) : rough_cos(3.14159274f * x);
    const float within_turn = fmaf(-2.0f, rintf(0.5f * x), x);
    const float rounded = fmaf(within_turn, 2.0f, ROUNDER);
    float sine, cosine;
    reduced_sine_cosine(3.14159274f * fmaf(rounded - ROUNDER, -0.5f, within_turn), rounded, &sine,
                        &cosine);
    return is_sine ? sine : cosine;
}

INLINE float sine_pi(float x) { return sine_or_cosine_pi(x, true); }
INLINE float cosine_pi(float x) { return sine_or_cosine_pi(x, false); }
OUTLINED double sine_pi(double x) { return sinpi(x); }
OUTLINED double cosine_pi(double x) { return cospi(x); }
