// vec: the LANES numbers that one instruction computes. Bodies are written in these.
// The generator defines real, its integer twins Bits and Pattern, VECTOR_BYTES, LANES, REGISTERS
// and K_AT_ONCE.

typedef long long index;

typedef long long integer;

typedef unsigned long long Wrapping;

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));

typedef real LooseVec __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(real))));

typedef Bits Mask __attribute__((vector_size(VECTOR_BYTES))); // all ones where a comparison holds

#define SINGLE (VECTOR_BYTES == 4 * LANES)

#define REAL_INFINITY ((real)INFINITY)

#define REAL_NAN ((real)NAN)

#define SCALAR static inline

#define NOT_UNROLLED _Pragma("GCC unroll 1")

#define INLINE static inline __attribute__((always_inline))

#define OUTLINED static __attribute__((noinline)) // one copy, to keep compiling short

// Given a number, clang would unroll before inlining has made `count` a constant.
#ifdef __clang__
#define UNROLLED(i, count) _Pragma("clang loop unroll(full)") for (int i = 0; i < (count); i++)
#else
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)
#endif

// f(lane, x) for each lane, as a list.
#define LIST_2(f, x, at) f(at, x), f(at + 1, x)
#define LIST_4(f, x, at) LIST_2(f, x, at), LIST_2(f, x, at + 2)
#define LIST_8(f, x, at) LIST_4(f, x, at), LIST_4(f, x, at + 4)
#define LIST_16(f, x, at) LIST_8(f, x, at), LIST_8(f, x, at + 8)
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define LANE_LIST(f, x) PASTE(LIST_, LANES)(f, x, 0)
#define LANE_NUMBER(lane, x) (lane)

// Lane i of the result is lane f(i, x) of a and b, side by side.
#ifdef __clang__
#define SHUFFLE(a, b, f, x) __builtin_shufflevector(a, b, LANE_LIST(f, x))
#else
#define SHUFFLE(a, b, f, x) __builtin_shuffle(a, b, (Mask){LANE_LIST(f, x)})
#endif

INLINE vec splat(real number) { return number - (vec){0}; }

INLINE index least(index a, index b) { return a < b ? a : b; }

INLINE Mask vec_first_lanes(int lanes) { return (Mask){LANE_LIST(LANE_NUMBER, 0)} < (Bits)lanes; }

INLINE vec vec_select(Mask mask, vec a, vec b) {
    return (vec)((mask & (Mask)a) | (~mask & (Mask)b));
}

// Memory. Only the first `lanes` lanes are touched; a load leaves zeros in the others.

OUTLINED vec load_strided(const real *from, index stride, int lanes) {
    vec x = {0};
    if (lanes == LANES) {
        UNROLLED (lane, LANES)
            x[lane] = from[lane * stride];
        return x;
    }
    for (int lane = 0; lane < lanes; lane++)
        x[lane] = from[lane * stride];
    return x;
}

OUTLINED void store_strided(real *to, index stride, int lanes, vec x) {
    for (int lane = 0; lane < lanes; lane++)
        to[lane * stride] = x[lane];
}

// The built-in functions, since <immintrin.h> takes longer to compile than most kernels.
#if VECTOR_BYTES == 64 && defined __AVX512F__ && SINGLE
#define LOAD_SOME(from, lanes) __builtin_ia32_loadups512_mask(from, (vec){0}, (1 << (lanes)) - 1)
#define STORE_SOME(to, lanes, x) __builtin_ia32_storeups512_mask(to, x, (1 << (lanes)) - 1)
#elif VECTOR_BYTES == 64 && defined __AVX512F__
#define LOAD_SOME(from, lanes) __builtin_ia32_loadupd512_mask(from, (vec){0}, (1 << (lanes)) - 1)
#define STORE_SOME(to, lanes, x) __builtin_ia32_storeupd512_mask(to, x, (1 << (lanes)) - 1)
#elif VECTOR_BYTES == 32 && defined __AVX__ && SINGLE
#define LOAD_SOME(from, lanes) __builtin_ia32_maskloadps256((vec *)(from), vec_first_lanes(lanes))
#define STORE_SOME(to, lanes, x) \
    __builtin_ia32_maskstoreps256((vec *)(to), vec_first_lanes(lanes), x)
#elif VECTOR_BYTES == 32 && defined __AVX__
#define LOAD_SOME(from, lanes) __builtin_ia32_maskloadpd256((vec *)(from), vec_first_lanes(lanes))
#define STORE_SOME(to, lanes, x) \
    __builtin_ia32_maskstorepd256((vec *)(to), vec_first_lanes(lanes), x)
#else
#define LOAD_SOME(from, lanes) load_strided(from, 1, lanes)
#define STORE_SOME(to, lanes, x) store_strided(to, 1, lanes, x)
#endif

INLINE vec load_lanes(const real *from, index stride, int lanes) {
    if (stride == 0)
        return splat(*from);
    if (stride != 1)
        return load_strided(from, stride, lanes);
    return __builtin_expect(lanes == LANES, 1) ? *(const LooseVec *)from : LOAD_SOME(from, lanes);
}

INLINE void store_lanes(real *to, index stride, int lanes, vec x) {
    if (lanes == 1)
        *to = x[0];
    else if (stride != 1)
        store_strided(to, stride, lanes, x);
    else if (__builtin_expect(lanes == LANES, 1))
        *(LooseVec *)to = x;
    else
        STORE_SOME(to, lanes, x);
}

// Each lane from the row that `rows` numbers.
OUTLINED vec gather_rows(const real *from, index stride, int lanes, vec rows, index row_length) {
    vec x = {0};
    for (int lane = 0; lane < lanes; lane++)
        x[lane] = from[lane * stride + (index)rows[lane] * row_length];
    return lanes == 1 ? splat(x[0]) : x; // one lane may stand for all
}

INLINE vec vec_count_from(index first, index step) {
    vec x = splat((real)first);
    for (int lane = 1; step && lane < LANES; lane++)
        x[lane] = (real)(first + lane * step);
    return x;
}

// Sharing work. It depends on the number of blocks alone, so threads do not change results.

// Where share number `share` of `count` things starts.
INLINE index span_start(index count, index share, index shares) {
    return count / shares * share + least(share, count % shares);
}

// For scalar maps.

#define EACH_ELEMENT(at, count, block, blocks)                      \
    for (integer at = span_start(count, block, blocks),             \
                 span_end = span_start(count, (block) + 1, blocks); \
         at < span_end; at++)

#define FIRST_LANE(value) (value)[0]

INLINE void atomic_add_integer(integer *sum, integer term) {
    __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);
}

INLINE Pattern atomic_load_bits(Pattern *from) { return __atomic_load_n(from, __ATOMIC_RELAXED); }

INLINE bool atomic_swap_bits(Pattern *at, Pattern expected, Pattern desired) {
    return __atomic_compare_exchange_n(at, &expected, desired, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED);
}

// The lanes of vector number `vector` that lie within `length` elements.
INLINE int span_lanes(index length, index vector) { return least(length - vector * LANES, LANES); }

// A share of `lines` lines of `length` steps, taken as runs of at most `longest` within a line.
typedef struct {
    index line, first, end;
    index length, longest, left;
} Walk;

INLINE Walk span_walk(index lines, index length, index longest, index share, index shares) {
    const index start = span_start(lines * length, share, shares);
    const index left = span_start(lines * length, share + 1, shares) - start;
    return left ? (Walk){start / length, 0, start % length, length, longest, left} : (Walk){0};
}

INLINE bool span_next(Walk *walk) {
    const bool wraps = walk->end == walk->length;
    walk->line += wraps;
    walk->first = wraps ? 0 : walk->end;
    const index steps = least(least(walk->length - walk->first, walk->longest), walk->left);
    walk->end = walk->first + steps;
    walk->left -= steps;
    return steps > 0;
}
