// A row for each thread. The generator defines LOOP, which unrolls a small network whole, so that
// its values stay in registers.

constexpr int LANES = 1;

typedef real vec;

#define LANE(x, lane) (x)

#define INLINE __device__ __forceinline__

#define OUTLINED INLINE

#define SCALAR INLINE

#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)

INLINE vec splat(real number) { return number; }

INLINE vec vec_fma(vec a, vec b, vec c) { return fma(a, b, c); }

INLINE vec vec_sinpi(vec a) { return sinpi(a); }

INLINE vec vec_cospi(vec a) { return cospi(a); }
