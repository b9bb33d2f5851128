// Sums, minima and maxima across threads. Their order is fixed, so the same run gives the same
// bits.

struct Add {
    static INLINE real none() { return 0; }
    static INLINE real of(real a, real b) { return a + b; }
};

struct Minimum {
    static INLINE real none() { return REAL_INFINITY; }
    static INLINE real of(real a, real b) { return a < b || a != a ? a : b; }
};

struct Maximum {
    static INLINE real none() { return -REAL_INFINITY; }
    static INLINE real of(real a, real b) { return a > b || a != a ? a : b; }
};

template <class Reducer> INLINE real identity() { return Reducer::none(); }

template <class Reducer> INLINE real combine(real a, real b) { return Reducer::of(a, b); }

// Reduces `count` partial sums that are `apart`, together with the other SLICES of the warp. If
// ROUNDS is not 0, so many for each slice are all there are, and every load is in flight at once.
template <class Reducer, class Value, bool PACKED, int SLICES, int ROUNDS, class Index>
INLINE Value reduce_partials(const real *from, Index stride, int count, Index apart) {
    constexpr int BATCH = ROUNDS ? ROUNDS : 33 * sizeof(float) / sizeof(Value) + 1;
    Value total = Reducer::none();
    int first = threadIdx.x % 32 / (32 / SLICES);
    do {
        Value loaded[BATCH];
        UNROLLED (i, BATCH) {
            const real *const own =
                from + (first + i * SLICES < count ? first + i * SLICES : 0) * apart;
            if constexpr (PACKED)
                loaded[i] = *(const Value *)own;
            else
                loaded[i] = load_strided<Value>(own, stride);
        }
        UNROLLED (i, BATCH) {
            EACH_LANE(lane, Value) {
                const real sum = Reducer::of(LANE(total, lane), LANE(loaded[i], lane));
                LANE(total, lane) = first + i * SLICES < count ? sum : LANE(total, lane);
            }
        }
    } while (!ROUNDS && (first += BATCH * SLICES) < count);
#pragma unroll
    for (int distance = 32 / SLICES; distance < 32; distance *= 2) {
        EACH_LANE(lane, Value) {
            const real other = __shfl_xor_sync(~0u, LANE(total, lane), distance);
            LANE(total, lane) = Reducer::of(LANE(total, lane), other);
        }
    }
    return total;
}

// Across the SLICES threads of a block that share a result, which are APART. The first gets it.
template <class Reducer, int SLICES, int APART> INLINE real reduce_slices(real total, int slice) {
    for (int half = SLICES / 2; half > 0; half /= 2) {
        shared[threadIdx.x] = total;
        __syncthreads();
        if (slice < half)
            total = Reducer::of(total, shared[threadIdx.x + half * APART]);
        __syncthreads();
    }
    return total;
}

template <class Reducer, int COUNT> INLINE real reduce_columns(const real *first) {
    real total = Reducer::none();
#pragma unroll 8
    for (int column = 0; column < COUNT; column++)
        total = Reducer::of(total, first[column]);
    return total;
}
