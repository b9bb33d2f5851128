// Tiles whose warps each take 16 rows through all phases, with no barrier between them.

// Rows are the left operand here. A thread's share of a result, two rows by two columns of every 8,
// is then just its share of the next matmul's operand, so values stay in registers.
template <int WIDTH> INLINE Place<WIDTH> place_in_warp(int fragment) {
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    return {g, g + 8, 2 * t, 0, 8 * fragment};
}

// K by WIDTH weights in shared memory: split, rounded or packed once, and in the order in which
// lanes read them. Each 128 elements are two steps of one fragment, or one half of those.
template <class Mma, int K, int WIDTH> struct ReadyWeights { real *first; };

template <int WARPS, class Mma, int K, int WIDTH, class Down, class Across>
INLINE void prepare_weights(ReadyWeights<Mma, K, WIDTH> to, const real *from, Down down,
                            Across across) {
    constexpr int FRAGMENTS = (WIDTH + 7) / 8, PAIRS_OF_STEPS = (K + 2 * Mma::K - 1) / (2 * Mma::K);
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
#pragma unroll 4
    for (int number = threadIdx.x / 32; number < PAIRS_OF_STEPS * FRAGMENTS; number += WARPS) {
        const int column = number % FRAGMENTS * 8 + g,
                  first = number / FRAGMENTS * 2 * Mma::K + 2 * t;
        const auto weight = [=](int k) {
            return first + k < K && column < WIDTH ? from[(first + k) * down + column * across] : 0;
        };
        real4 *const own = (real4 *)to.first + threadIdx.x % 32 + number * Mma::HALVES * 32;
        if constexpr (Mma::K == 16) {
            own[0] = {Mma::pack(weight(0), weight(1)), Mma::pack(weight(8), weight(9)),
                      Mma::pack(weight(16), weight(17)), Mma::pack(weight(24), weight(25))};
        } else {
            const Halves<real4> b = Mma::halve(real4(weight(0), weight(1), weight(8), weight(9)));
            own[0] = b.high;
            if constexpr (Mma::HALVES == 2)
                own[32] = b.low;
        }
    }
}

// One step of a tile buffer in registers, as the left operand.
template <class Mma, int FRAGMENTS> INLINE Halves<real4> left_step(const real4 *held, int step) {
    if constexpr (Mma::K == 16) {
        const real4 a = 2 * step < FRAGMENTS ? held[2 * step] : real4(0);
        const real4 b = 2 * step + 1 < FRAGMENTS ? held[2 * step + 1] : real4(0);
        return {
            {Mma::pack(a.x, a.z), Mma::pack(a.y, a.w), Mma::pack(b.x, b.z), Mma::pack(b.y, b.w)}};
    } else {
        return Mma::halve(step < FRAGMENTS ? held[step] : real4(0));
    }
}

// Adds each operand, times the same weights, to its fragments in `results`.
template <class Mma, int K, int WIDTH, int COUNT, int FRAGMENTS, class... Operands>
INLINE void multiply_held(real4 (&results)[COUNT][FRAGMENTS], ReadyWeights<Mma, K, WIDTH> weights,
                          const Operands &...operands) {
    constexpr int STEPS = (K + Mma::K - 1) / Mma::K;
    const real4 *const stack[] = {operands...};
    const real4 *const own = (const real4 *)weights.first + threadIdx.x % 32;
    Sum sums[COUNT][FRAGMENTS];
    UNROLLED (n, COUNT * FRAGMENTS) {
        const real4 v = results[n / FRAGMENTS][n % FRAGMENTS];
        sums[n / FRAGMENTS][n % FRAGMENTS] = {{v.x, v.z, v.y, v.w}, 0};
    }
    UNROLLED (pair, (STEPS + 1) / 2) {
        Halves<real4> a[COUNT][2];
        UNROLLED (n, 2 * COUNT)
            a[n / 2][n % 2] = left_step<Mma, (K + 7) / 8>(stack[n / 2], 2 * pair + n % 2);
        UNROLLED (j, FRAGMENTS) {
            const real4 high = own[(pair * FRAGMENTS + j) * Mma::HALVES * 32];
            const real4 low = own[((pair * FRAGMENTS + j + 1) * Mma::HALVES - 1) * 32];
            const Halves<real2> b[2] = {{{high.x, high.y}, {low.x, low.y}},
                                        {{high.z, high.w}, {low.z, low.w}}};
            UNROLLED (i, COUNT) {
                if (STEPS % 2 && pair == STEPS / 2)
                    Mma::template add<1>(sums[i][j], sums[i][j].correction, a[i], b);
                else
                    Mma::template add<2>(sums[i][j], sums[i][j].correction, a[i], b);
            }
        }
    }
    UNROLLED (n, COUNT * FRAGMENTS) {
        const real4 v = Mma::result(sums[n / FRAGMENTS][n % FRAGMENTS]);
        results[n / FRAGMENTS][n % FRAGMENTS] = {v.x, v.z, v.y, v.w};
    }
}

// Brings a tile buffer from shared memory into registers.
template <int WIDTH> INLINE void hold(real4 *held, const real *from, int stride) {
    UNROLLED (fragment, (WIDTH + 7) / 8)
        held[fragment] = load<(WIDTH > 1)>(place_in_warp<WIDTH>(fragment), from, stride, 1);
}
