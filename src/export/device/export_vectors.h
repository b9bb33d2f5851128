// What the CPU's kernels get from the generator, an exported file gets from its compiler's flags.

#if defined __AVX512F__
#define VECTOR_BYTES 64
#elif defined __AVX2__
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

#if VECTOR_BYTES / REAL_BYTES == 16
#define LANES 16
#elif VECTOR_BYTES / REAL_BYTES == 8
#define LANES 8
#elif VECTOR_BYTES / REAL_BYTES == 4
#define LANES 4
#else
#define LANES 2
#endif

#if REAL_BYTES == 4
#define Bits int
#else
#define Bits long long
#endif

#define LANE(x, lane) (x)[lane]

#define LOOP
