/* CUDA C++ for the host compiler. It includes no system header, so that kernels build quickly. */
#ifndef JF_STANDIN_SHIM_H
#define JF_STANDIN_SHIM_H

#include "machine.h"

#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

static const Machine *shim_machine;

#define threadIdx (shim_machine->thread)
#define blockIdx (shim_machine->block)
#define blockDim (shim_machine->threads)
#define gridDim (shim_machine->blocks)

/* Exactly as many bytes as the launch asked for, all NaN when a block starts. */
inline void *shim_shared_memory() { return shim_machine->shared_memory; }

/* ---- Threads working together ---- */

#define __syncthreads() shim_machine->synchronize_block(__LINE__)

/* Gives every lane the bytes of all 32. */
inline void shim_warp_gather(const void *mine, size_t bytes, void *all_32_lanes) {
    __builtin_memcpy(all_32_lanes, shim_machine->exchange(mine, bytes), WARP_LANES * bytes);
}

/* The same without a copy: valid until this thread's next warp operation. */
template <class T> inline const T *shim_warp_view(const T &mine, unsigned mask = ~0u) {
    if (mask != ~0u)
        shim_machine->fault("the stand-in knows warp operations with a full mask only");
    return static_cast<const T *>(shim_machine->exchange(&mine, sizeof mine));
}

inline void __syncwarp(unsigned mask = ~0u) { shim_warp_view(char(), mask); }

template <class T> inline T __shfl_xor_sync(unsigned mask, T value, int lanes) {
    return shim_warp_view(value, mask)[(threadIdx.x ^ lanes) % WARP_LANES];
}

template <class T> inline T __shfl_sync(unsigned mask, T value, int lane) {
    return shim_warp_view(value, mask)[unsigned(lane) % WARP_LANES];
}

inline int __any_sync(unsigned mask, int condition) {
    const int *conditions = shim_warp_view(condition, mask);
    int any = 0;
    for (int lane = 0; lane < WARP_LANES; lane++)
        any |= conditions[lane];
    return any != 0;
}

inline int __reduce_max_sync(unsigned mask, int value) {
    const int *values = shim_warp_view(value, mask);
    for (int lane = 0; lane < WARP_LANES; lane++)
        value = values[lane] > value ? values[lane] : value;
    return value;
}

/* The stand-in runs one thread at a time. */
template <class T> inline T atomicAdd(T *to, T term) { return (*to += term) - term; }
template <class T> inline T atomicCAS(T *to, T expected, T desired) {
    T old = *to;
    *to = old == expected ? desired : old;
    return old;
}

/* ---- Numbers ---- */

#define SHIM_BITS(name, To, From) \
    inline To name(From x) { return __builtin_bit_cast(To, x); }
SHIM_BITS(__int_as_float, float, int)
SHIM_BITS(__uint_as_float, float, unsigned)
SHIM_BITS(__float_as_int, int, float)
SHIM_BITS(__float_as_uint, unsigned, float)
SHIM_BITS(__longlong_as_double, double, long long)
SHIM_BITS(__double_as_longlong, long long, double)

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selectors) {
    unsigned picked = 0;
    for (int i = 0; i < 4; i++)
        picked |=
            unsigned((low | (unsigned long long)high << 32) >> 8 * (selectors >> 4 * i & 7) & 0xff)
            << 8 * i;
    return picked;
}

/* A namespace keeps these apart from the C library's symbols. */
inline namespace shim_math {
#define SHIM_MATH(name, floats, doubles, arguments)                   \
    inline auto name floats { return __builtin_##name##f arguments; } \
    inline auto name##f floats { return name arguments; }             \
    inline auto name doubles { return __builtin_##name arguments; }
#define SHIM_UNARY(name) SHIM_MATH(name, (float x), (double x), (x))
#define SHIM_BINARY(name) SHIM_MATH(name, (float x, float y), (double x, double y), (x, y))
// clang-format off
SHIM_UNARY(fabs) SHIM_UNARY(floor) SHIM_UNARY(ceil) SHIM_UNARY(trunc) SHIM_UNARY(rint)
SHIM_UNARY(nearbyint) SHIM_UNARY(round) SHIM_UNARY(sqrt) SHIM_UNARY(exp) SHIM_UNARY(exp2)
SHIM_UNARY(expm1) SHIM_UNARY(log) SHIM_UNARY(log2) SHIM_UNARY(log1p) SHIM_UNARY(sin) SHIM_UNARY(cos)
SHIM_UNARY(tan) SHIM_UNARY(atan) SHIM_UNARY(sinh) SHIM_UNARY(cosh) SHIM_UNARY(tanh) SHIM_UNARY(erf)
SHIM_UNARY(erfc) SHIM_UNARY(log10) SHIM_UNARY(asin) SHIM_UNARY(acos) SHIM_UNARY(asinh) SHIM_UNARY(acosh)
SHIM_UNARY(atanh)
SHIM_BINARY(pow) SHIM_BINARY(atan2) SHIM_BINARY(fmin) SHIM_BINARY(fmax) SHIM_BINARY(fmod)
SHIM_BINARY(copysign)
SHIM_MATH(fma, (float x, float y, float z), (double x, double y, double z), (x, y, z))
template <class T> inline void sincos(T x, T *s, T *c) { *s = sin(x), *c = cos(x); } /* no builtin in clang */
inline void sincosf(float x, float *s, float *c) { sincos(x, s, c); }
inline double sinpi(double x) { /* folded into a quarter turn each way, which is exact */
    long double r = __builtin_remainderl(x, 2);
    return __builtin_sinl((r > 0.5 ? 1 - r : r < -0.5 ? -1 - r : r) * 3.14159265358979323846L);
}
inline double cospi(double x) { return __builtin_sinl((0.5L - __builtin_fabsl(__builtin_remainderl(x, 2))) * 3.14159265358979323846L); }
// clang-format on

inline float rsqrtf(float x) { return 1 / sqrt(x); }
template <class T> inline T rsqrt(T x) { return 1 / sqrt(x); }
template <class T> inline T abs(T x) { return x > 0 ? x : T(0) - x; }
template <class T> inline bool isnan(T x) { return __builtin_isnan(x); }
template <class T> inline bool isinf(T x) { return __builtin_isinf(x); }
template <class T> inline bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> inline bool signbit(T x) { return __builtin_signbit(x); }

/* Of a number and a NaN, they give the number. */
template <class A, class B> inline auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class A, class B> inline auto max(A a, B b) { return b > a || a != a ? b : a; }
} // namespace shim_math

inline double shim_from_half(unsigned short half) { return shim_machine->from_half(half); }
inline unsigned short shim_to_half(double number) { return shim_machine->to_half(number); }

/* For the runtime's conversion kernel. */
template <class T> void convert_number(T &to, unsigned short from) { to = T(shim_from_half(from)); }
template <class T> void convert_number(unsigned short &to, T from) { to = shim_to_half(from); }

/* ---- The way in ---- */

template <class Parameter> Parameter shim_parameter_of(void (*kernel)(Parameter));

#define SHIM_EXPORT(kernel)                                                               \
    extern "C" __attribute__((visibility("default"))) const HostKernel standin_kernel = { \
        sizeof shim_parameter_of(kernel), [](const Machine *machine, const void *bytes) { \
            shim_machine = machine;                                                       \
            kernel(*static_cast<const decltype(shim_parameter_of(kernel)) *>(bytes));     \
        }};

#include "hardware.h"

#include "halves.h"

#endif
