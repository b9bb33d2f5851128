// Matmuls of halves. A warpgroup, four warps, makes a panel of the result. The left operand is in
// registers, and the right one in shared memory. Tensor cores round sums towards zero, so they take
// at most 64 of K at a time, the products of low halves first, and the rest is added in f32.

// One step of 16 along K of the right operand: where its first matrix is, and how far the second.
struct StepMatrices {
    const real *base;
    int skipped, k_apart;
};

// The right operand's matrices are N_APART along N, and run along N if TRANSPOSED, else along K.
// meanwhile() is other work, which fills the wait. Here each warp works for itself, on two fragments
// at a time, which hide each other's latency.
template <int COUNT> struct MmaSync {
    static constexpr int HALVES = COUNT;
    template <int STEPS, int N_APART, bool TRANSPOSED, int N, class Right, class Work>
    static INLINE void multiply(real4 (&sums)[N], const Halves<real4> (&left)[4], Right right,
                                unsigned lane, Work meanwhile) {
        meanwhile();
        UNROLLED (pair, (N + 1) / 2) {
            const int first = 2 * pair, count = min(2, N - first);
            real4 words[STEPS][2];
            UNROLLED (step, STEPS) {
                const StepMatrices own = right(step);
                const int line = lane / 16 * 256 * (HALVES - 1) + lane / 8 % 2 * own.k_apart;
                UNROLLED (j, count)
                    words[step][j] = load_matrices<TRANSPOSED>(own.base + (line + lane % 8 * 4) +
                                                               (own.skipped + (first + j) * N_APART));
            }
            UNROLLED (j, count)
                sums[first + j] = 0;
            UNROLLED (step, STEPS * (HALVES - 1)) {
                UNROLLED (j, count)
                    mma_f16(sums[first + j], left[step].low, {words[step][j].x, words[step][j].y});
                UNROLLED (j, count)
                    mma_f16(sums[first + j], left[step].high, {words[step][j].z, words[step][j].w});
            }
            UNROLLED (step, STEPS)
                UNROLLED (j, count)
                    mma_f16(sums[first + j], left[step].high, {words[step][j].x, words[step][j].y});
        }
    }
};

#define FOUR_SUMS(v) "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w)

#define FOUR_WORDS(v)                                                                \
    "r"(__float_as_uint(v.x)), "r"(__float_as_uint(v.y)), "r"(__float_as_uint(v.z)), \
        "r"(__float_as_uint(v.w))

// The same by a warpgroup. The generator adds start_wgmma() for each N.
template <int COUNT> struct Wgmma {
    static constexpr int HALVES = COUNT;
    template <int STEPS, int N_APART, bool TRANSPOSED, int N, class Right, class Work>
    static INLINE void multiply(real4 (&sums)[N], Halves<real4> (&left)[4], Right right,
                                [[maybe_unused]] unsigned lane, Work meanwhile) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL) // compiled without sm_90a
        MmaSync<HALVES>::template multiply<STEPS, N_APART, TRANSPOSED>(sums, left, right, lane, meanwhile);
#else
        constexpr int LOW = 256 / 4; // descriptors count 16 bytes
        unsigned descriptors[STEPS];
        // A reduction's result is in a register that the lanes share, as descriptors must be.
        const real *const base = right(0).base;
        const unsigned address = __reduce_max_sync(~0u, (int)(shared_address(base) / 16));
        UNROLLED (step, STEPS) {
            const StepMatrices own = right(step);
            descriptors[step] = address + (int)(own.base - base) / 4 + own.skipped / 4 + (own.k_apart << 14);
            pin_words(left[step].high);
            if constexpr (HALVES == 2)
                pin_words(left[step].low);
        }
        UNROLLED (n, N)
            discard(sums[n]);
        open_wgmmas();
        const auto add = [&](const real4 &a, unsigned b, bool is_first) {
            if (is_first)
                start_wgmma<N_APART / 4, TRANSPOSED, false>(sums, a, b);
            else
                start_wgmma<N_APART / 4, TRANSPOSED, true>(sums, a, b);
        };
        UNROLLED (step, STEPS * (HALVES - 1)) {
            add(left[step].low, descriptors[step], step == 0);
            add(left[step].high, descriptors[step] + LOW, false);
        }
        UNROLLED (step, STEPS)
            add(left[step].high, descriptors[step], step == 0 && HALVES == 1);
        close_wgmmas();
        meanwhile();
        await_wgmmas();
        UNROLLED (n, N)
            pin(sums[n]);
#endif
    }
};

// K by WIDTH weights as halves. For every 16 columns and 64 of K they have a block: four steps as
// lanes read them, then the factors that undo each column's scale. Blocks lie in the order in which
// they are used, by ROUND warps at once. So a warp's next one is mostly ROUND further on, even in
// the next layer.
template <int K, int WIDTH, int HALVES, int ROUND> struct SplitWeights {
    static constexpr int PANELS = (K + 63) / 64, BLOCK = 512 * HALVES + 32;
    static constexpr int BLOCKS = (WIDTH + 16 * ROUND - 1) / (16 * ROUND) * ROUND * PANELS;
    real *first;
};

// Each warp writes one block.
template <int K, int WIDTH, int HALVES, int ROUND>
INLINE void split_weights(SplitWeights<K, WIDTH, HALVES, ROUND> to, unsigned number,
                          const real *from, long long down, long long across) {
    if (number >= to.BLOCKS)
        return;
    const int lane = threadIdx.x % 32, top = number / ROUND % to.PANELS * 64;
    const int start = (number / (ROUND * to.PANELS) * ROUND + number % ROUND) * 16;
    // What rounding towards zero will take of a product on average is given in advance.
    const real extra = 3e-8f * min(4, (K - top + 15) / 16);
    real *const block = to.first + (long long)number * to.BLOCK;
    real weights[2][16];
    real2 largest = 0;
    UNROLLED (n, 32) {
        const int k = top + n / 8 * 16 + lane % 4 * 4 + n / 2 % 4;
        const int column = start + lane / 4 * 2 + n % 2;
        const real w = k < K && column < WIDTH ? from[k * down + column * across] : 0;
        weights[n % 2][n / 2] = w;
        LANE(largest, n % 2) = fmaxf(LANE(largest, n % 2), fabsf(w) < REAL_INFINITY ? fabsf(w) : 0);
    }
    largest = reduce_threads<Maximum, 4, 1>(largest);
    const unsigned scales = scales_for(pack_bf16s(largest.x, largest.y));
    const real2 scale = unpack_bf16s(scales);
    UNROLLED (step, 4) {
        real4 halves[2];
        UNROLLED (i, 4) {
            const real *const own = weights[i % 2] + 4 * step + i / 2;
            const real by = i % 2 ? scale.y : scale.x;
            const real2 words = split_pair<HALVES>(own[0] * by, own[2] * by, extra);
            LANE(halves[0], i) = words.x, LANE(halves[1], i) = words.y;
        }
        UNROLLED (half, HALVES)
            ((real4 *)block)[(step * HALVES + half) * 32 + lane] = halves[half];
    }
    if (lane % 4 == 0)
        *(real2 *)(block + 512 * HALVES + lane / 2) = unscales_of(scales);
}

// The block that a warp has in its registers.
struct HeldWeights {
    const real *block;
    Halves<real4> steps[4];
    real2 unscale;
};

template <int HALVES> INLINE void hold_weights(HeldWeights &held, const real *block, unsigned lane) {
    const real4 *const words = (const real4 *)lane_address(block, 4 * lane);
    held.block = block;
    UNROLLED (step, 4) {
        held.steps[step].high = words[step * HALVES * 32];
        if constexpr (HALVES == 2)
            held.steps[step].low = words[step * HALVES * 32 + 32];
    }
    held.unscale = *(const real2 *)lane_address(block + 512 * HALVES, lane / 4 * 2);
}

// At the start of a tile, whose first matmul is likely to take the first blocks.
template <int HALVES> INLINE void hold_first_weights(HeldWeights &held, const real *first) {
    const unsigned thread = thread_number(), warp = __shfl_sync(~0u, thread / 32, 0);
    hold_weights<HALVES>(held, first + warp * (512 * HALVES + 32), thread % 32);
}

// With registers to spare, a warp loads what it needs well before its use, and keeps it meanwhile.
enum Pace { JUST_IN_TIME, AHEAD };

// Multiplies by the weights that are held. If NEXT is not 0, it then takes up those so far on.
template <class Mma, Pace PACE, int STEPS, int NEXT, int N, int K, int STRIDE, class Work>
INLINE void add_panel(real4 (&totals)[N], HeldWeights &held,
                      Stack<K, STRIDE, 1, Mma::HALVES> bundle, int panel, unsigned lane,
                      Work meanwhile) {
    const real *const first = bundle.members[0] + matrices_at<Mma::HALVES>(64 * panel);
    const real *const unscales =
        lane_address(bundle.members[0] + unscales_at<K, Mma::HALVES>(64 * panel), lane % 4 * 2);
    real4 sums[N];
    real2 rows[N];
    Mma::template multiply<STEPS, STRIDE, true>(
        sums, held.steps,
        [=](int step) {
            return StepMatrices{first, 64 * step, 32};
        },
        lane,
        [&] {
            UNROLLED (n, PACE == AHEAD ? N : 0)
                rows[n] = *(const real2 *)(unscales + n * STRIDE);
            meanwhile();
        });
    const real2 column = held.unscale;
    if constexpr (NEXT != 0)
        hold_weights<Mma::HALVES>(held, held.block + NEXT, lane);
    UNROLLED (n, N) {
        const real2 row = PACE == AHEAD ? rows[n] : *(const real2 *)(unscales + n * STRIDE);
        real4 &to = totals[n];
        to = {fma(sums[n].x * column.x, row.x, to.x), fma(sums[n].y * column.x, row.y, to.y),
              fma(sums[n].z * column.y, row.x, to.z), fma(sums[n].w * column.y, row.y, to.w)};
    }
}

// Adds each of a bundle's MEMBERS, times the same weights, to its fragments in `results`.
template <class Mma, Pace PACE, int... MEMBERS, int COUNT, int ROWS, int K, int STRIDE, int WIDTH,
          int HALVES, int ROUND, class Work>
INLINE void multiply_halves(real4 (&results)[COUNT][ROWS / 8], WarpTile<ROWS, 16> tile,
                            Stack<K, STRIDE, 1, HALVES> bundle,
                            SplitWeights<K, WIDTH, HALVES, ROUND> weights, HeldWeights &held,
                            Work meanwhile) {
    constexpr int PANELS = weights.PANELS, NEXT = ROUND * weights.BLOCK;
    const unsigned lane = tile.thread % 32, turn = tile.start / 16;
    const real *const own =
        weights.first + (turn + turn / ROUND * (ROUND * (PANELS - 1))) * weights.BLOCK;
    if (PACE != AHEAD || held.block != own)
        hold_weights<HALVES>(held, own, lane);
    constexpr int DOWN = ROWS / 8, N = sizeof...(MEMBERS) * DOWN, members[] = {MEMBERS...};
    real4 totals[N];
    UNROLLED (n, N)
        totals[n] = results[members[n / DOWN]][n % DOWN];
    NOT_UNROLLED for (int panel = 0; panel < PANELS - 1; panel++)
        add_panel<Mma, PACE, 4, NEXT>(totals, held, bundle, panel, lane, [] {});
    add_panel<Mma, PACE, (K - 1) % 64 / 16 + 1, PACE == AHEAD ? NEXT : 0>(
        totals, held, bundle, PANELS - 1, lane, meanwhile);
    UNROLLED (n, N)
        results[members[n / DOWN]][n % DOWN] = totals[n];
}

// The exponent of a product of two powers of two, plus 254; or 0 if either is zero.
INLINE int joint_exponent(real a, real b) {
    return a != 0 && b != 0 ? (__float_as_uint(a) + __float_as_uint(b)) >> 23 : 0;
}

INLINE real power_of_two(int biased_exponent) {
    return __int_as_float(max(biased_exponent, 0) << 23);
}

// Adds left^T right over up to 8 STRIPS from `first` on. The stacks' members have DOWN each. The
// sum runs over rows, so these must share a scale: the left operand gives up what each row has less
// than the largest.
template <class Mma, int STRIPS, int DOWN, int HEIGHT, int LEFT_STRIDE, int WIDTH, int RIGHT_STRIDE,
          int COUNT, int HALVES, class Work>
INLINE void add_strips(real4 (&totals)[8], WarpTile<16, 64> tile, int first,
                       Stack<HEIGHT, LEFT_STRIDE, COUNT, HALVES> left,
                       Stack<WIDTH, RIGHT_STRIDE, COUNT, HALVES> right, Work meanwhile) {
    const unsigned lane = tile.thread % 32;
    const auto left_strip = [=](unsigned i) {
        return member_at(left, (first + i) / DOWN) + (first + i) % DOWN * LEFT_STRIDE;
    };
    const auto right_strip = [=](unsigned i) {
        return member_at(right, (first + i) / DOWN) + (first + i) % DOWN * RIGHT_STRIDE;
    };
    const int own = min((int)lane / 4, STRIPS - 1);
    const real2 a =
        *(const real2 *)(left_strip(own) + (unscales_at<HEIGHT, HALVES>(tile.top) + lane % 4 * 2));
    const real2 b = *(const real2 *)(right_strip(own) +
                                     (unscales_at<WIDTH, HALVES>(tile.start) + lane % 4 * 2));
    const int upper = joint_exponent(a.x, b.x), lower = joint_exponent(a.y, b.y);
    const int largest = __reduce_max_sync(~0u, max(upper, lower));
    const real factors =
        pack_halves(power_of_two(upper - largest + 127), power_of_two(lower - largest + 127));
    Halves<real4> steps[4] = {};
    UNROLLED (i, STRIPS) {
        const real factor = __uint_as_float(word_of_group(__float_as_uint(factors), i));
        const real4 words =
            read_fragment<IN_SHARED, HALVES>(left_strip(i), 0, lane, tile.top);
        LANE(steps[i / 2].high, i % 2 * 2) = multiply_f16s(words.x, factor);
        LANE(steps[i / 2].high, i % 2 * 2 + 1) = multiply_f16s(words.y, factor);
        LANE(steps[i / 2].low, i % 2 * 2) = multiply_f16s(words.z, factor);
        LANE(steps[i / 2].low, i % 2 * 2 + 1) = multiply_f16s(words.w, factor);
    }
    real4 sums[8];
    const int panel = matrices_at<HALVES>(tile.start);
    Mma::template multiply<(STRIPS + 1) / 2, 32, false>(
        sums, steps,
        [=](int step) {
            const real *const strip = right_strip(2 * step);
            return StepMatrices{strip + panel, 0,
                                (int)(right_strip(min(2 * step + 1, STRIPS - 1)) - strip)};
        },
        lane, meanwhile);
    const real unscale = power_of_two(largest / 2) * power_of_two(largest - largest / 2);
    UNROLLED (n, 8)
        totals[n] = {fma(sums[n].x, unscale, totals[n].x), fma(sums[n].y, unscale, totals[n].y),
                     fma(sums[n].z, unscale, totals[n].z), fma(sums[n].w, unscale, totals[n].w)};
}

// Like add_outer_products(). The members of `right` lie in rising order.
template <class Mma, int TILE_ROWS, Adder ADDER, int HEIGHT, int LEFT_STRIDE, int WIDTH,
          int RIGHT_STRIDE, int COUNT, int HALVES>
INLINE void add_outer_halves(real *partial, bool first_tile, WarpTile<16, 64> tile,
                             Stack<HEIGHT, LEFT_STRIDE, COUNT, HALVES> left,
                             Stack<WIDTH, RIGHT_STRIDE, COUNT, HALVES> right) {
    constexpr int DOWN = TILE_ROWS / 8, STRIPS = COUNT * DOWN;
    add_to_partial<ADDER, HEIGHT, WIDTH, 64>(partial, first_tile, tile, [&](real4(&totals)[1][8]) {
        UNROLLED (i, STRIPS / 8)
            add_strips<Mma, 8, DOWN>(totals[0], tile, 8 * i, left, right, [] {});
        if constexpr (STRIPS % 8)
            add_strips<Mma, STRIPS % 8, DOWN>(totals[0], tile, STRIPS / 8 * 8, left, right, [] {});
    });
}
