// tanh, sigmoid, sine and cosine in f32. They are within a few ulp and have no branches on their
// usual path, so that a thread overlaps those of its several elements.

INLINE float jf_tanh(float x) {
    const float square = x * x, size = fabsf(x);
    float series = fmaf(fmaf(-0.00589515315f, square, 0.0207959674f), square, -0.0537838303f);
    series = fmaf(fmaf(series, square, 0.133319244f), square, -0.333332986f) * square;
    const float far = fmaf(-2.0f, rough_reciprocal(1.0f + rough_exp2(2.88539008f * size)), 1.0f);
    return copysignf(size < 0.6f ? fmaf(series, size, size) : far, x);
}

// The divisor is between 1 and 2, so it needs none of a division's care for extremes.
INLINE float jf_sigmoid(float x) {
    const float small = expf(-fabsf(x));
    return (x < 0 ? small : 1.0f) * rough_reciprocal(1.0f + small);
}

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

// Of pi x. The reduction is exact for every x, and the sine and cosine of one x share all work.
INLINE float sine_or_cosine_pi(float x, bool is_sine) {
    const float within_turn = fmaf(-2.0f, rintf(0.5f * x), x);
    const float rounded = fmaf(within_turn, 2.0f, ROUNDER);
    float sine, cosine;
    reduced_sine_cosine(3.14159274f * fmaf(rounded - ROUNDER, -0.5f, within_turn), rounded, &sine,
                        &cosine);
    return is_sine ? sine : cosine;
}

INLINE float jf_sinpi(float x) { return sine_or_cosine_pi(x, true); }

INLINE float jf_cospi(float x) { return sine_or_cosine_pi(x, false); }

// Beyond this, three floats no longer hold pi / 2 well enough to reduce an angle.
constexpr float LARGEST_SMALL_ANGLE = 100000.0f;

// Not inlined: the reduction of a large angle is long, and rare.
OUTLINED real2 large_sine_cosine(float x) {
    real2 both;
    sincosf(x, &both.x, &both.y);
    return both;
}

template <class Value> struct SineCosine { Value sine, cosine; };

template <class Value>
OUTLINED SineCosine<Value> mend_large_angles(Value x, SineCosine<Value> both) {
    EACH_LANE(lane, Value) {
        if (fabsf(LANE(x, lane)) > LARGEST_SMALL_ANGLE) {
            const real2 exact = large_sine_cosine(LANE(x, lane));
            LANE(both.sine, lane) = exact.x;
            LANE(both.cosine, lane) = exact.y;
        }
    }
    return both;
}

template <class Value> INLINE void sine_cosine(Value x, Value *sine, Value *cosine) {
    SineCosine<Value> both;
    bool large = false;
    EACH_LANE(lane, Value) {
        const float angle = LANE(x, lane), rounded = fmaf(angle, 0.636619772f, ROUNDER);
        const float quarters = rounded - ROUNDER, near = fmaf(quarters, -1.57079637f, angle);
        reduced_sine_cosine(fmaf(quarters, 1.71512451e-15f, fmaf(quarters, 4.37113883e-08f, near)),
                            rounded, &LANE(both.sine, lane), &LANE(both.cosine, lane));
        large |= fabsf(angle) > LARGEST_SMALL_ANGLE;
    }
    if (large)
        both = mend_large_angles(x, both);
    *sine = both.sine;
    *cosine = both.cosine;
}
