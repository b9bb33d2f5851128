// Types, macros and what works on any of them. The generator adds `real`, and the operations on
// real2 and real4 that it uses.

#define INLINE __device__ __forceinline__

#define OUTLINED static __device__ __noinline__

#define SCALAR INLINE

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

#define NOT_UNROLLED _Pragma("unroll 1")

#define REAL_INFINITY ((real)__int_as_float(0x7f800000))

#define REAL_NAN ((real)__int_as_float(0x7fc00000))

typedef long long integer;

typedef unsigned long long Wrapping;

extern __shared__ __align__(16) real shared[];

struct alignas(2 * sizeof(real)) real2 {
    real x, y;
    real2() = default;
    INLINE real2(real all) : x(all), y(all) {}
    INLINE real2(real x, real y) : x(x), y(y) {}
};

struct alignas(16) real4 {
    real x, y, z, w;
    real4() = default;
    INLINE real4(real all) : x(all), y(all), z(all), w(all) {}
    INLINE real4(real x, real y, real z, real w) : x(x), y(y), z(z), w(w) {}
};

// Of a real, a real2 or a real4.
#define EACH_LANE(lane, Value) UNROLLED (lane, (int)(sizeof(Value) / sizeof(real)))

#define LANE(value, lane) ((real *)&(value))[lane]

// Only the first `lanes` exist, and the others repeat the first.
template <class Value, class Index>
INLINE Value load_strided(const real *from, Index stride, int lanes) {
    Value value;
    EACH_LANE(lane, Value) LANE(value, lane) = from[lane < lanes ? lane * stride : 0];
    return value;
}

template <class Value, class Index>
INLINE void store_strided(real *to, Index stride, Value value, int lanes) {
    EACH_LANE(lane, Value) {
        if (lane < lanes)
            to[lane * stride] = LANE(value, lane);
    }
}

// Each lane from the row that `rows` numbers.
template <class Value>
INLINE Value gather_rows(const real *from, long long stride, Value rows, long long length) {
    EACH_LANE(lane, Value) {
        LANE(rows, lane) = from[lane * stride + (long long)LANE(rows, lane) * length];
    }
    return rows;
}

template <class Value> INLINE Value count_from(long long first, long long step) {
    Value value;
    EACH_LANE(lane, Value) LANE(value, lane) = (real)(first + lane * step);
    return value;
}

// For scalar maps.

#define EACH_ELEMENT(at, count, block, blocks)                                 \
    for (integer at = (integer)(block)*blockDim.x + threadIdx.x; at < (count); \
         at += (integer)(blocks)*blockDim.x)

#define FIRST_LANE(value) (value)

INLINE void atomic_add_integer(integer *sum, integer term) {
    atomicAdd((Wrapping *)sum, (Wrapping)term);
}

INLINE Pattern atomic_load_bits(Pattern *from) { return *(volatile Pattern *)from; }

INLINE bool atomic_swap_bits(Pattern *at, Pattern expected, Pattern desired) {
    return atomicCAS(at, expected, desired) == expected;
}

template <class Value> INLINE Value jf_sin(Value x) {
    Value sine, cosine;
    sine_cosine(x, &sine, &cosine);
    return sine;
}

template <class Value> INLINE Value jf_cos(Value x) {
    Value sine, cosine;
    sine_cosine(x, &sine, &cosine);
    return cosine;
}
