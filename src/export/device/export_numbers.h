// One row at a time, in standard C.

#define LANES 1

typedef real vec;

#define LANE(x, lane) (x)

#define INLINE static inline

#define OUTLINED static

#define SCALAR static inline

#define UNROLLED(i, count) for (int i = 0; i < (count); i++)

#define LOOP

INLINE vec splat(real number) { return number; }

INLINE vec vec_fma(vec a, vec b, vec c) { return a * b + c; }

INLINE void transpose(real *to, int64_t to_stride, const real *from, int64_t from_stride) {
    (void)to_stride, (void)from_stride;
    *to = *from;
}
