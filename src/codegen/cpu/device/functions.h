// The pointwise functions on vectors. Each means what its scalar namesake does.

#define SIGN_BIT ((Mask)splat(-0.0f))

#define FRACTION_BITS (SINGLE ? 23 : 52)

#define WHOLE ((real)(1LL << FRACTION_BITS)) // numbers from here on have no fraction

INLINE vec vec_fabs(vec a) { return (vec)((Mask)a & ~SIGN_BIT); }

INLINE vec vec_truth(Mask mask) { return vec_select(mask, splat(1), splat(0)); }

INLINE vec vec_with_sign(vec size, vec of) { return (vec)((Mask)size | ((Mask)of & SIGN_BIT)); }

INLINE vec vec_less(vec a, vec b) { return vec_truth(a < b); }

INLINE vec vec_less_equal(vec a, vec b) { return vec_truth(a <= b); }

INLINE vec vec_equal(vec a, vec b) { return vec_truth(a == b); }

INLINE vec vec_not_equal(vec a, vec b) { return vec_truth(a != b); }

INLINE vec vec_where(vec condition, vec a, vec b) { return vec_select(condition != 0, a, b); }

INLINE vec vec_minimum(vec a, vec b) { return vec_select((a < b) | (a != a), a, b); }

INLINE vec vec_maximum(vec a, vec b) { return vec_select((a > b) | (a != a), a, b); }

INLINE vec vec_relu(vec a) { return vec_select(a <= 0, splat(0), a); }

INLINE vec vec_sign(vec a) { return vec_select(a == a, vec_truth(a > 0) - vec_truth(a < 0), a); }

INLINE vec vec_finite_part(vec a) { return vec_select(vec_fabs(a) < REAL_INFINITY, a, splat(0)); }

INLINE vec vec_gate(vec a, vec b) { return vec_select(a == 0, splat(0), a * b); }

INLINE vec vec_floor(vec a) {
    const vec nearest = vec_with_sign(vec_fabs(a) + WHOLE - WHOLE, a);
    return vec_select(vec_fabs(a) < WHOLE, nearest - vec_truth(nearest > a), a);
}

INLINE vec vec_ceil(vec a) { return -vec_floor(-a); }

#define BY_LANE(expression)                      \
    __extension__({                              \
        vec x;                                   \
        for (int lane = 0; lane < LANES; lane++) \
            x[lane] = expression;                \
        x;                                       \
    })

// An unused lane has no base.
OUTLINED vec vec_radical_inverse(vec a, vec base, vec key) {
    return BY_LANE(base[lane] >= 2 ? radical_inverse(a[lane], base[lane], key[lane]) : 0);
}

// From the C library: glibc's vector functions where it has them, else lane by lane.

#if SINGLE
#define OF_REAL(name) name##f
#else
#define OF_REAL(name) name
#endif

// Rounded once where the processor can do that quickly.
INLINE vec vec_fma(vec a, vec b, vec c) {
#ifdef __clang__
#pragma clang fp contract(on)
    return a * b + c;
#elif VECTOR_BYTES == 64 && defined __AVX512F__ && SINGLE
    return __builtin_ia32_vfmaddps512_mask(a, b, c, -1, 4); // all lanes, and the usual rounding
#elif VECTOR_BYTES == 64 && defined __AVX512F__
    return __builtin_ia32_vfmaddpd512_mask(a, b, c, -1, 4);
#elif VECTOR_BYTES == 32 && defined __FMA__ && SINGLE
    return __builtin_ia32_vfmaddps256(a, b, c);
#elif VECTOR_BYTES == 32 && defined __FMA__
    return __builtin_ia32_vfmaddpd256(a, b, c);
#elif defined __FP_FAST_FMA
    return BY_LANE(OF_REAL(fma)(a[lane], b[lane], c[lane]));
#else
    return a * b + c;
#endif
}

// The same, where b and c may be plain numbers.
#define MULTIPLY_ADD(a, b, c) vec_fma(a, (b) - (vec){0}, (c) - (vec){0})

INLINE vec vec_sqrt(vec a) { return BY_LANE(OF_REAL(sqrt)(a[lane])); }

#if defined __x86_64__ && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 35
#if VECTOR_BYTES == 64 && defined __AVX512F__
#define VECTOR_ABI "_ZGVeN"
#elif VECTOR_BYTES == 32 && defined __AVX2__
#define VECTOR_ABI "_ZGVdN"
#elif VECTOR_BYTES == 16
#define VECTOR_ABI "_ZGVbN"
#endif
#elif defined __aarch64__ && __GLIBC__ == 2 && __GLIBC_MINOR__ >= 40 && VECTOR_BYTES == 16
#define VECTOR_ABI "_ZGVnN"
#endif

#ifdef VECTOR_ABI
// By label, since <math.h> may declare the same symbols with types of its own.
#define QUOTE_NOW(text) #text
#define QUOTE(text) QUOTE_NOW(text)
#define SYMBOL(operands, name) __asm__(VECTOR_ABI QUOTE(LANES) operands QUOTE(OF_REAL(name)))
#define LIBRARY1(own, name) __attribute__((const)) vec own(vec) SYMBOL("v_", name)
#define LIBRARY2(own, name) __attribute__((const)) vec own(vec, vec) SYMBOL("vv_", name)
#else
#define LIBRARY1(own, name) \
    OUTLINED vec own(vec a) { return BY_LANE(OF_REAL(name)(a[lane])); }
#define LIBRARY2(own, name) \
    OUTLINED vec own(vec a, vec b) { return BY_LANE(OF_REAL(name)(a[lane], b[lane])); }
#endif

LIBRARY1(vec_expm1, expm1);

LIBRARY1(vec_log, log);

LIBRARY1(vec_log1p, log1p);

LIBRARY1(vec_any_sine, sin);

LIBRARY1(vec_any_cosine, cos);

LIBRARY1(vec_tan, tan);

LIBRARY1(vec_atan, atan);

LIBRARY1(vec_sinh, sinh);

LIBRARY1(vec_cosh, cosh);

LIBRARY1(vec_erf, erf);

LIBRARY1(vec_erfc, erfc);

LIBRARY2(vec_pow, pow);

LIBRARY2(vec_atan2, atan2);

// The usual activations are inline. That is faster than the library's, and a call would also
// cost a body all its vector registers.

// Adding this rounds a number to an integer, and leaves that in the low bits.
#define ROUNDER (WHOLE + WHOLE / 2)

INLINE vec vec_power_of_two(vec rounded) {
    typedef unsigned long long Unsigned64 __attribute__((vector_size(VECTOR_BYTES)));
    typedef unsigned Unsigned32 __attribute__((vector_size(VECTOR_BYTES)));
    const Mask exponent =
        SINGLE ? (Mask)((Unsigned32)rounded << 23) : (Mask)((Unsigned64)rounded << 52);
    return (vec)(exponent + (Mask)splat(1));
}

// exp(x) is 2^n (1 + result), where *rounded is n + ROUNDER.
INLINE vec vec_exp_fraction(vec x, vec *rounded) {
    static const real taylor[] = {1 / 2.0,       1 / 6.0,        1 / 24.0,        1 / 120.0,
                                  1 / 720.0,     1 / 5040.0,     1 / 40320.0,     1 / 362880.0,
                                  1 / 3628800.0, 1 / 39916800.0, 1 / 479001600.0, 1 / 6227020800.0};
    enum { TERMS = SINGLE ? 6 : 12 };
    // log(2) in two pieces, the first so short that its product with n is exact.
    const real high = SINGLE ? 0x1.62e4p-1 : 0x1.62e42fefa38p-1;
    const real low = SINGLE ? 0x1.7f7d1cp-20 : 0x1.ef35793c7673p-45;
    *rounded = MULTIPLY_ADD(x, (real)1.4426950408889634, ROUNDER);
    const vec n = *rounded - ROUNDER, r = MULTIPLY_ADD(n, -low, MULTIPLY_ADD(n, -high, x));
    // Even and odd terms apart, since the length of the chain sets the speed.
    const vec square = r * r;
    vec even = splat(taylor[TERMS - 2]), odd = splat(taylor[TERMS - 1]);
    UNROLLED (i, TERMS / 2 - 1) {
        even = MULTIPLY_ADD(even, square, taylor[TERMS - 4 - 2 * i]);
        odd = MULTIPLY_ADD(odd, square, taylor[TERMS - 3 - 2 * i]);
    }
    return MULTIPLY_ADD(MULTIPLY_ADD(odd, r, even), square, r);
}

#ifdef VECTOR_ABI
LIBRARY1(vec_exp, exp); // as fast as the one below
#else
// The power of two is applied in halves, so that it overflows and underflows as the result does.
INLINE vec vec_exp(vec x) {
    vec rounded;
    const vec fraction = vec_exp_fraction(x, &rounded);
    const vec half = (rounded - ROUNDER) * (real)0.5 + ROUNDER, scale = vec_power_of_two(half);
    const vec within =
        MULTIPLY_ADD(fraction, scale, scale) * vec_power_of_two(rounded - half + ROUNDER);
    const vec beyond = vec_select(x > 0, splat(REAL_INFINITY), splat(0));
    return vec_select(vec_fabs(x) > (SINGLE ? 110 : 750), beyond, within);
}
#endif

// e / (e + 2), where e is expm1(2 |x|).
INLINE vec vec_tanh(vec x) {
    const vec size = vec_fabs(x);
    vec rounded;
    const vec fraction = vec_exp_fraction(size + size, &rounded), scale = vec_power_of_two(rounded);
    const vec e = MULTIPLY_ADD(fraction, scale, scale - 1);
    return vec_with_sign(vec_select(size > 20, splat(1), e / (e + 2)), x);
}

INLINE vec vec_sigmoid(vec a) {
    const vec small = vec_exp(-vec_fabs(a));
    return vec_select(a < 0, small, splat(1)) / (1 + small);
}

INLINE vec vec_softplus(vec a) { return vec_relu(a) + vec_log1p(vec_exp(-vec_fabs(a))); }

// Of r, which is within pi / 4 of zero, plus the quarter turns that `rounded` counts. The sine gets
// the sign of `x` on top.
INLINE void reduced_sine_cosine(vec r, vec rounded, vec x, vec *sine, vec *cosine) {
#if SINGLE
    const vec square = r * r;
    vec s = MULTIPLY_ADD(square, -0.000195030676f, 0.00833207089f);
    vec c = MULTIPLY_ADD(square, 2.43677005e-05f, -0.00138865097f);
    s = MULTIPLY_ADD(MULTIPLY_ADD(s, square, -0.166666538f) * square, r, r);
    c = MULTIPLY_ADD(MULTIPLY_ADD(MULTIPLY_ADD(c, square, 0.0416666158f), square, -0.5f), square,
                     1);
#else
    const vec s = vec_any_sine(r), c = vec_any_cosine(r);
#endif
    const int to_sign = SINGLE ? 30 : 62;
    const Mask quadrant = (Mask)rounded, odd = (quadrant & 1) != 0;
    *sine = (vec)((Mask)vec_select(odd, c, s) ^ (((quadrant << to_sign) ^ (Mask)x) & SIGN_BIT));
    *cosine = (vec)((Mask)vec_select(odd, s, c) ^ (((quadrant + 1) << to_sign) & SIGN_BIT));
}

// Of pi x. The reduction is exact for every x, and the sine and cosine of one x share all work.
INLINE vec sine_or_cosine_pi(vec x, bool is_sine) {
    const vec size = vec_fabs(x), even = size + 2 * WHOLE - 2 * WHOLE;
    const vec within_turn = size - vec_select(size < 2 * WHOLE, even, size);
    const vec rounded = MULTIPLY_ADD(within_turn, 2, ROUNDER);
    const vec r = MULTIPLY_ADD(rounded - ROUNDER, -0.5f, within_turn) * (real)3.141592653589793;
    vec sine, cosine;
    reduced_sine_cosine(r, rounded, x, &sine, &cosine);
    return is_sine ? sine : cosine;
}

INLINE vec vec_sinpi(vec x) { return sine_or_cosine_pi(x, true); }

INLINE vec vec_cospi(vec x) { return sine_or_cosine_pi(x, false); }

INLINE bool vec_any(Mask mask) {
    typedef long long Words __attribute__((vector_size(VECTOR_BYTES)));
    long long any = 0;
    UNROLLED (word, VECTOR_BYTES / 8)
        any |= ((Words)mask)[word];
    return any;
}

#if SINGLE
INLINE void sine_cosine(vec x, vec *sine, vec *cosine) {
    const vec size = vec_fabs(x), rounded = MULTIPLY_ADD(size, 0.636619772f, ROUNDER);
    const vec quarters = rounded - ROUNDER;
    // pi / 2 in pieces. The first three have 12 bits, so their products with `quarters` are exact.
    vec r = MULTIPLY_ADD(quarters, 0x1.2aep-18f, MULTIPLY_ADD(quarters, -0x1.922p0f, size));
    r = MULTIPLY_ADD(quarters, -0x1.184698p-44f, MULTIPLY_ADD(quarters, 0x1.deap-31f, r));
    reduced_sine_cosine(r, rounded, x, sine, cosine);
    const Mask large = size > 6400; // `quarters` outgrows its own 12 bits
    if (__builtin_expect(vec_any(large), 0)) {
        *sine = vec_select(large, vec_any_sine(x), *sine);
        *cosine = vec_select(large, vec_any_cosine(x), *cosine);
    }
}
#else
INLINE void sine_cosine(vec x, vec *sine, vec *cosine) {
    *sine = vec_any_sine(x);
    *cosine = vec_any_cosine(x);
}
#endif

INLINE vec vec_sin(vec x) {
    vec s, c;
    sine_cosine(x, &s, &c);
    return s;
}

INLINE vec vec_cos(vec x) {
    vec s, c;
    sine_cosine(x, &s, &c);
    return c;
}
