// Matmuls of halves in a tile that runs by warp. Rows are the left operand, and are split in
// registers. The weights lie in shared memory as a tile buffer of halves would, with their columns
// for its rows and K in plain order.

template <class Mma, int K, int WIDTH, int STRIP> struct ReadyHalves { real *first; };

// Each warp takes a panel of a strip at a time.
template <int WARPS, class Mma, int K, int WIDTH, int STRIP, class Down, class Across>
INLINE void prepare_weights(ReadyHalves<Mma, K, WIDTH, STRIP> to, const real *from, Down down,
                            Across across) {
    constexpr int PANELS = (K + 63) / 64, HALVES = Mma::HALVES;
    const int lane = threadIdx.x % 32;
    for (int number = threadIdx.x / 32; number < (WIDTH + 7) / 8 * PANELS; number += WARPS) {
        const int column = number / PANELS * 8 + lane / 4, top = number % PANELS * 64;
        real weights[16], largest = 0;
        UNROLLED (i, 16) {
            const int k = top + i / 2 * 8 + lane % 4 * 2 + i % 2;
            weights[i] = k < K && column < WIDTH ? from[k * down + column * across] : 0;
            largest = fmaxf(largest, finite_size(weights[i]));
        }
        largest = reduce_threads<Maximum, 4, 1>(largest);
        const unsigned scales = scales_for(pack_bf16s(largest, largest));
        const real scale = unpack_bf16s(scales).x;
        real *const strip = to.first + number / PANELS * STRIP;
        UNROLLED (i, 8) {
            const real2 words = split_pair<HALVES>(
                weights[2 * i] * scale, weights[2 * i + 1] * scale, lost_share(i / 2, K - top));
            UNROLLED (half, HALVES)
                strip[matrices_at<HALVES>(top) + 256 * half + 32 * i + lane] = LANE(words, half);
        }
        if (lane % 4 == 0)
            strip[unscales_at<K, HALVES>(top) + lane / 4] = unscales_of(scales).x;
    }
}

// `held` starts at the panel, of which so many fragments exist.
template <int LENGTH, class Mma, int K, int WIDTH, int STRIP, int FRAGMENTS>
INLINE void add_held_panel(real4 (&totals)[FRAGMENTS], ReadyHalves<Mma, K, WIDTH, STRIP> weights,
                           const real4 *held, int top) {
    constexpr int HALVES = Mma::HALVES;
    const unsigned lane = threadIdx.x % 32;
    real2 largest = 0;
    UNROLLED (i, LENGTH)
        largest = {fmaxf(largest.x, fmaxf(fabsf(held[i].x), fabsf(held[i].z))),
                   fmaxf(largest.y, fmaxf(fabsf(held[i].y), fabsf(held[i].w)))};
    unsigned both = pack_bf16s(largest.x, largest.y);
    UNROLLED (round, 2)
        both = larger_bf16s(both, __shfl_xor_sync(~0u, both, 1 << round));
    const real2 scale = unpack_bf16s(scales_for(both)), row = unscales_of(scales_for(both));
    Halves<real4> steps[4] = {};
    UNROLLED (i, LENGTH) {
        const real2 upper = split_pair<HALVES>(held[i].x * scale.x, held[i].z * scale.x);
        const real2 lower = split_pair<HALVES>(held[i].y * scale.y, held[i].w * scale.y);
        LANE(steps[i / 2].high, i % 2 * 2) = upper.x, LANE(steps[i / 2].low, i % 2 * 2) = upper.y;
        LANE(steps[i / 2].high, i % 2 * 2 + 1) = lower.x;
        LANE(steps[i / 2].low, i % 2 * 2 + 1) = lower.y;
    }
    real4 sums[FRAGMENTS];
    const real *const first = weights.first + matrices_at<HALVES>(top);
    Mma::template multiply<(LENGTH + 1) / 2, STRIP, false>(
        sums, steps,
        [=](int step) {
            return StepMatrices{first, 64 * step, 32};
        },
        lane, [] {}, [] {});
    const real *const unscales =
        lane_address(weights.first + unscales_at<K, HALVES>(top), lane % 4 * 2);
    UNROLLED (n, FRAGMENTS) {
        const real2 column = *(const real2 *)(unscales + n * STRIP);
        real4 &to = totals[n];
        to = {fma(sums[n].x * column.x, row.x, to.x), fma(sums[n].z * column.x, row.y, to.y),
              fma(sums[n].y * column.y, row.x, to.z), fma(sums[n].w * column.y, row.y, to.w)};
    }
}

template <class Mma, int K, int WIDTH, int STRIP, int COUNT, int FRAGMENTS, class... Operands>
INLINE void multiply_held(real4 (&results)[COUNT][FRAGMENTS],
                          ReadyHalves<Mma, K, WIDTH, STRIP> weights, const Operands &...operands) {
    const real4 *const stack[] = {operands...};
    constexpr int WHOLE = (K - 1) / 64;
    UNROLLED (i, COUNT) {
        UNROLLED (panel, WHOLE)
            add_held_panel<8>(results[i], weights, stack[i] + 8 * panel, 64 * panel);
        add_held_panel<(K - 1) % 64 / 8 + 1>(results[i], weights, stack[i] + 8 * WHOLE, 64 * WHOLE);
    }
}
