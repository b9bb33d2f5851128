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

template <class Reducer, class Value, class Term> INLINE void accumulate(Value &total, Term term) {
    const Value terms = term;
    EACH_LANE(lane, Value) LANE(total, lane) = Reducer::of(LANE(total, lane), LANE(terms, lane));
}

template <class Value> INLINE void add_product(Value &total, Value a, Value b) {
    EACH_LANE(lane, Value) LANE(total, lane) = fma(LANE(a, lane), LANE(b, lane), LANE(total, lane));
}

// The first `lanes` of a value.
template <class Reducer, class Value> INLINE real reduce_lanes(Value value, int lanes) {
    real total = LANE(value, 0);
    EACH_LANE(lane, Value) {
        if (lane > 0 && lane < lanes)
            total = Reducer::of(total, LANE(value, lane));
    }
    return total;
}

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
                loaded[i] = load_strided<Value>(own, stride, 4);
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

// Across COUNT threads of a block that are APART. All of them get the result.
template <class Reducer, int COUNT, int APART, class Value>
INLINE Value reduce_threads(Value value) {
    constexpr unsigned SPAN = COUNT * APART, STEP = APART > 32 ? APART : 32;
    EACH_LANE(lane, Value) {
        real total = LANE(value, lane);
#pragma unroll
        for (unsigned distance = APART; distance < 32 && distance < SPAN; distance *= 2)
            total = Reducer::of(total, __shfl_xor_sync(~0u, total, distance));
        if constexpr (SPAN > STEP) {
            shared[threadIdx.x] = total;
            __syncthreads();
            const real *const first = shared + (threadIdx.x / SPAN * SPAN + threadIdx.x % STEP);
            total = *first;
            UNROLLED (i, (int)(SPAN / STEP) - 1)
                total = Reducer::of(total, first[(i + 1) * STEP]);
            __syncthreads();
        }
        LANE(value, lane) = total;
    }
    return value;
}

// COUNT elements that are `apart`, by one thread.
template <class Reducer, int COUNT> INLINE real reduce_elements(const real *first, int apart) {
    real total = Reducer::none();
#pragma unroll 8
    for (int i = 0; i < COUNT; i++)
        total = Reducer::of(total, first[i * apart]);
    return total;
}
