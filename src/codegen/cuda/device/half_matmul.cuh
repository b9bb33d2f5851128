// Matmuls of halves. A warpgroup, four warps, makes a panel of the result. The left operand is in
// registers, and the right one in shared memory. Tensor cores round sums towards zero, so they take
// at most 64 of K at a time, the products of low halves first, and the rest is added in f32.

// One step of 16 along K of the right operand: where its first matrix is, and how far the second.
struct StepMatrices {
    const real *base;
    int skipped, k_apart;
};

// The right operand's matrices are N_APART along N, and run along N if TRANSPOSED, else along K.
// meanwhile() is other work, which fills the wait, and so does after_lows(), which may overwrite
// the low halves of the left operand. Here each warp works for itself, on two fragments at a time,
// which hide each other's latency.
template <int COUNT> struct MmaSync {
    static constexpr int HALVES = COUNT;
    template <int STEPS, int N_APART, bool TRANSPOSED, int N, class Right, class Work, class Later>
    static INLINE void multiply(real4 (&sums)[N], const Halves<real4> (&left)[4], Right right,
                                unsigned lane, Work meanwhile, Later after_lows) {
        UNROLLED (pair, (N + 1) / 2) {
            const int first = 2 * pair, count = min(2, N - first);
            real4 words[STEPS][2];
            UNROLLED (step, STEPS) {
                const StepMatrices own = right(step);
                const int line = lane / 16 * 256 * (HALVES - 1) + lane / 8 % 2 * own.k_apart;
                UNROLLED (j, count)
                    words[step][j] = load_matrices<TRANSPOSED>(
                        own.base + (line + lane % 8 * 4) + (own.skipped + (first + j) * N_APART));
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
        meanwhile();
        after_lows();
    }
};

#define FOUR_SUMS(v) "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w)

#define FOUR_WORDS(v)                                                                \
    "r"(__float_as_uint(v.x)), "r"(__float_as_uint(v.y)), "r"(__float_as_uint(v.z)), \
        "r"(__float_as_uint(v.w))

// The same by a warpgroup. The generator adds start_wgmma() for each N.
template <int COUNT> struct Wgmma {
    static constexpr int HALVES = COUNT;
    template <int STEPS, int N_APART, bool TRANSPOSED, int N, class Right, class Work, class Later>
    static INLINE void multiply(real4 (&sums)[N], Halves<real4> (&left)[4], Right right,
                                [[maybe_unused]] unsigned lane, Work meanwhile, Later after_lows) {
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL) // compiled without sm_90a
        MmaSync<HALVES>::template multiply<STEPS, N_APART, TRANSPOSED>(sums, left, right, lane,
                                                                       meanwhile, after_lows);
#else
        constexpr int LOW = 256 / 4; // descriptors count 16 bytes
        unsigned descriptors[STEPS];
        // A reduction's result is in a register that the lanes share, as descriptors must be.
        const real *const base = right(0).base;
        const unsigned address = __reduce_max_sync(~0u, (int)(shared_address(base) / 16));
        UNROLLED (step, STEPS) {
            const StepMatrices own = right(step);
            descriptors[step] =
                address + (int)(own.base - base) / 4 + own.skipped / 4 + (own.k_apart << 14);
            pin_words(HALVES == 2 ? left[step].low : left[step].high);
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
        if constexpr (HALVES == 2) {
            UNROLLED (step, STEPS)
                add(left[step].low, descriptors[step], step == 0);
            close_wgmmas();
            UNROLLED (step, STEPS)
                pin_words(left[step].high);
            open_wgmmas();
            UNROLLED (step, STEPS)
                add(left[step].high, descriptors[step] + LOW, false);
        }
        UNROLLED (step, STEPS)
            add(left[step].high, descriptors[step], step == 0 && HALVES == 1);
        close_wgmmas();
        meanwhile();
        await_wgmmas<1>();
        after_lows();
        await_wgmmas<0>();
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

// Each step's rounding towards zero takes half an ulp, on average, of all that is summed so far. So
// this is what the products of a step lose, and their weights are given it in advance.
INLINE real lost_share(int step, int k_left) {
    return 4.3e-8f * (min(4, (k_left + 15) / 16) - step);
}

INLINE real finite_size(real x) { return fabsf(x) < REAL_INFINITY ? fabsf(x) : 0; }

// Each warp writes one block.
template <int K, int WIDTH, int HALVES, int ROUND>
INLINE void split_weights(SplitWeights<K, WIDTH, HALVES, ROUND> to, unsigned number,
                          const real *from, long long down, long long across) {
    if (number >= to.BLOCKS)
        return;
    const int lane = threadIdx.x % 32, top = number / ROUND % to.PANELS * 64;
    const int start = (number / (ROUND * to.PANELS) * ROUND + number % ROUND) * 16;
    real *const block = to.first + (long long)number * to.BLOCK;
    real weights[2][16];
    real2 largest = 0;
    UNROLLED (n, 32) {
        const int k = top + n / 8 * 16 + lane % 4 * 4 + n / 2 % 4;
        const int column = start + lane / 4 * 2 + n % 2;
        const real w = k < K && column < WIDTH ? from[k * down + column * across] : 0;
        weights[n % 2][n / 2] = w;
        LANE(largest, n % 2) = fmaxf(LANE(largest, n % 2), finite_size(w));
    }
    largest = reduce_threads<Maximum, 4, 1>(largest);
    const unsigned scales = scales_for(pack_bf16s(largest.x, largest.y));
    const real2 scale = unpack_bf16s(scales);
    UNROLLED (step, 4) {
        real4 halves[2];
        UNROLLED (i, 4) {
            const real *const own = weights[i % 2] + 4 * step + i / 2;
            const real by = i % 2 ? scale.y : scale.x;
            const real2 words =
                split_pair<HALVES>(own[0] * by, own[2] * by, lost_share(step, K - top));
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

template <int HALVES> INLINE void hold_lows(HeldWeights &held, const real *block, unsigned lane) {
    UNROLLED (step, 4 * (HALVES - 1))
        held.steps[step].low = ((const real4 *)lane_address(block, 4 * lane))[step * 64 + 32];
}

template <int HALVES> INLINE void hold_rest(HeldWeights &held, const real *block, unsigned lane) {
    held.block = block;
    UNROLLED (step, 4)
        held.steps[step].high = ((const real4 *)lane_address(block, 4 * lane))[step * HALVES * 32];
    held.unscale = *(const real2 *)lane_address(block + 512 * HALVES, lane / 4 * 2);
}

template <int HALVES>
INLINE void hold_weights(HeldWeights &held, const real *block, unsigned lane) {
    hold_lows<HALVES>(held, block, lane);
    hold_rest<HALVES>(held, block, lane);
}

// At the start of a tile, whose first matmul is likely to take the first blocks.
template <int HALVES>
INLINE void hold_first_weights(HeldWeights &held, const real *first, unsigned warp) {
    hold_weights<HALVES>(held, first + warp * (512 * HALVES + 32), threadIdx.x % 32);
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
        },
        [&] {
            if constexpr (NEXT != 0)
                hold_lows<Mma::HALVES>(held, held.block + NEXT, lane);
        });
    const real2 column = held.unscale;
    if constexpr (NEXT != 0)
        hold_rest<Mma::HALVES>(held, held.block + NEXT, lane);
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
