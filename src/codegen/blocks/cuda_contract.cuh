// ---- Matrix products within a warp.
//
// Results come in patches of 16 by 8, laid out as the tensor cores want: thread (g, t), which is
// lane 4 g + t, holds rows g and g + 8 of columns 2 t and 2 t + 1. A step covers a depth of 8.
// Which real rows, columns and depths these stand for is up to the two functions that load them:
//   left(step, i, g, t)   rows g, g + 8 at depth t, then the same at depth t + 4
//   right(step, j, g, t)  column g at depths t and t + 4

enum Math { FMA, SPLIT, TF32, F16, F64 }; // in F16 an element holds two of the depth

struct Lane {
    int g, t;
    INLINE Lane(unsigned thread) : g(thread % 32 / 4), t(thread % 4) {}
};

// Two steps of an operand, in the form that the tensor cores take.
template <Math MATH, int N> struct Prepared {
    real high[2][N], low[2][N];

    INLINE void set(Vec<N> first, Vec<N> second) {
        constexpr bool ROUNDED = MATH == SPLIT || MATH == TF32;
        EACH(e, N, high[0][e] = ROUNDED ? high_half(first.v[e]) : first.v[e]);
        EACH(e, N, high[1][e] = ROUNDED ? high_half(second.v[e]) : second.v[e]);
        if constexpr (MATH == SPLIT) {
            EACH(e, N, low[0][e] = first.v[e] - high[0][e]);
            EACH(e, N, low[1][e] = second.v[e] - high[1][e]);
        }
    }
};

// The sums of ACROSS by DOWN patches.
template <Math MATH, int ACROSS, int DOWN> struct Sums {
    real main[ACROSS][DOWN][4] = {};
    real correction[ACROSS][DOWN][4] = {}; // SPLIT: the products that involve a low half

    // Rounding towards zero took about half an ulp, which would add up over the layers. Just under
    // that is given back, so that a result that was exact stays so.
    INLINE real at(int i, int j, int e) const {
        const real large = main[i][j][e], small = correction[i][j][e];
        if constexpr (MATH == SPLIT) {
            const float binade = __uint_as_float(__float_as_uint(large + small) & 0xff800000u);
            return join(large, fmaf(binade, 0.49f * 0x1p-23f, small));
        }
        return large;
    }

    // Cheaper, for a result that no further layer takes.
    INLINE real final_at(int i, int j, int e) const {
        return MATH == SPLIT ? join(main[i][j][e], correction[i][j][e]) : main[i][j][e];
    }

    INLINE Vec<4> patch(int i, int j) const {
        Vec<4> x;
        EACH(e, 4, x.v[e] = at(i, j, e));
        return x;
    }

    template <int STEPS, class Left, class Right>
    INLINE void add(Lane lane, Left left, Right right) {
        if constexpr (MATH == FMA)
            multiply_add<STEPS>(lane, left, right);
        else
            use_tensor_cores<STEPS>(lane, left, right);
    }

    // STEPS is 1 or 2.
    template <int STEPS>
    INLINE void add_to_patch(int i, int j, const Prepared<MATH, 4> &a, const Prepared<MATH, 2> &b) {
        if constexpr (MATH == SPLIT) {
            // Tensor cores round sums towards zero, so they get only short ones of large terms.
            float part[4] = {0, 0, 0, 0};
            EACH(s, STEPS, {
                mma_tf32(correction[i][j], a.low[s], b.high[s]);
                mma_tf32(part, a.high[s], b.high[s]);
                mma_tf32(correction[i][j], a.high[s], b.low[s]);
            });
            EACH(e, 4, main[i][j][e] += part[e]);
        } else if constexpr (MATH == TF32) {
            EACH(s, STEPS, mma_tf32(main[i][j], a.high[s], b.high[s]));
        } else if constexpr (MATH == F16) {
            EACH(s, STEPS, mma_f16(main[i][j], a.high[s], b.high[s]));
        } else {
            EACH(s, STEPS, mma_f64(main[i][j], a.high[s], b.high[s]));
        }
    }

  private:
    // An infinite operand spoils only the correction, which is then of no account.
    static INLINE real join(real large, real small) {
        return fabs(small) < REAL_INFINITY ? large + small : large;
    }

    // A thread loads for itself what the others of its rows and columns would.
    template <int STEPS, class Left, class Right>
    INLINE void multiply_add(Lane lane, Left left, Right right) {
        constexpr int UNROLL = ACROSS * DOWN > 4 ? 1 : 4;
#pragma unroll UNROLL
        for (int k = 0; k < 4 * STEPS; k++) {
            Vec<4> a[ACROSS];
            EACH(i, ACROSS, a[i] = left(k / 4, i, lane.g, k % 4));
            UNROLLED (j, DOWN) {
                Vec<2> b[2];
                EACH(n, 2, b[n] = right(k / 4, j, 2 * lane.t + n, k % 4));
                EACH(i, ACROSS, EACH(e, 4, {
                         main[i][j][e] = fma(a[i].v[e / 2], b[e % 2].v[0], main[i][j][e]);
                         main[i][j][e] = fma(a[i].v[e / 2 + 2], b[e % 2].v[1], main[i][j][e]);
                     }));
            }
        }
    }

    template <int STEPS, class Right>
    INLINE void add_steps(Lane lane, const Prepared<MATH, 4> (&a)[ACROSS], Right right, int step) {
        UNROLLED (j, DOWN) {
            Prepared<MATH, 2> b;
            b.set(right(step, j, lane.g, lane.t),
                  STEPS == 2 ? right(step + 1, j, lane.g, lane.t) : Vec<2>(0));
            EACH(i, ACROSS, add_to_patch<STEPS>(i, j, a[i], b));
        }
    }

    // The left operand, which may come from far, is loaded two steps ahead.
    template <int STEPS, class Left, class Right>
    INLINE void use_tensor_cores(Lane lane, Left left, Right right) {
        constexpr int UNROLLED_PATCHES = COMPACT ? 2 : MATH == SPLIT ? 12 : 32;
        constexpr int PAIRS = STEPS / 2, FITTING = UNROLLED_PATCHES / (ACROSS * DOWN);
        constexpr int UNROLL = FITTING >= PAIRS ? 64 : FITTING >= 4 ? 4 : FITTING >= 2 ? 2 : 1;
        const auto load = [&](int step, int i) {
            return left(step < STEPS ? step : STEPS - 1, i, lane.g, lane.t);
        };
        Vec<4> next[ACROSS][2];
        Prepared<MATH, 4> a[ACROSS];
        EACH(i, ACROSS, next[i][0] = load(0, i); next[i][1] = load(1, i));
#pragma unroll UNROLL
        for (int step = 0; step < 2 * PAIRS; step += 2) {
            EACH(i, ACROSS, a[i].set(next[i][0], next[i][1]));
            if (step + 2 < STEPS)
                EACH(i, ACROSS, {
                    next[i][0] = left(step + 2, i, lane.g, lane.t);
                    next[i][1] = STEPS % 2 ? load(step + 3, i) : left(step + 3, i, lane.g, lane.t);
                });
            add_steps<2>(lane, a, right, step);
        }
        if constexpr (STEPS % 2) {
            EACH(i, ACROSS, a[i].set(next[i][0], Vec<4>(0)));
            add_steps<1>(lane, a, right, STEPS - 1);
        }
    }
};

// Two elements `stride` apart, of which `count` or fewer exist; the others are 0.
template <bool PACKED, class Index>
INLINE Vec<2> load_pair(const real *from, Index stride, int count) {
    if (PACKED && count >= 2)
        return Vec<2>::load(from);
    Vec<2> x;
    EACH(i, 2, x.v[i] = i < count ? from[i * stride] : 0);
    return x;
}

// How many of elements `at` and `at + 1` lie below LENGTH, `at` being even and below LENGTH rounded
// up to a multiple of UNIT. It is a constant where all do.
template <int LENGTH, int UNIT> INLINE int pair_count(int at) {
    return LENGTH % UNIT == 0 ? 2 : LENGTH % 2 == 0 ? (at < LENGTH ? 2 : 0) : LENGTH - at;
}

// The row of a tile that a patch's column `n` stands for. With rows 8 banks apart, this order has
// no bank conflicts, whether a warp reads by g or by t.
INLINE int patch_row(int n) { return n ^ n >> 2; }

enum Packing { LOOSE, ALONG_DEPTH, ALONG_COLUMNS };

// A DEPTH by WIDTH matrix of weights, as the left operand: a patch's rows g and g + 8 are its
// columns 2 g and 2 g + 1, and depths t and t + 4 are its rows 2 t and 2 t + 1.
template <int DEPTH, int WIDTH, Packing PACKING, class Index = int> struct Weights {
    const real *first;
    Index depth_stride, column_stride;

    // Of the columns from `start` on.
    INLINE Vec<4> fragment(int start, int step, int patch, int g, int t) const {
        const real *const corner = first +
                                   opaque(2 * t * depth_stride + (start + 2 * g) * column_stride) +
                                   (8 * step * depth_stride + 16 * patch * column_stride);
        const int rows = pair_count<DEPTH, 8>(8 * step + 2 * t),
                  columns = pair_count<WIDTH, 16>(start + 16 * patch + 2 * g);
        Vec<4> x;
        EACH(i, 2, {
            const Vec<2> pair =
                PACKING == ALONG_DEPTH
                    ? load_pair<true>(corner + i * column_stride, depth_stride,
                                      i < columns ? rows : 0)
                    : load_pair<PACKING == ALONG_COLUMNS>(corner + i * depth_stride, column_stride,
                                                          i < rows ? columns : 0);
            EACH(j, 2, x.v[PACKING == ALONG_DEPTH ? 2 * j + i : 2 * i + j] = pair.v[j]);
        });
        return x;
    }
};
