// Matmuls within a warp: a struct for each row of the planner's table of matrix instructions.

// A 16 by 8 fragment of a result. Lane 4 g + t holds rows g and g + 8 of columns 2 t and 2 t + 1.
// A step covers 8 of K. Which rows, columns and K these stand for is up to the two operands, which
// are cursors. After seek(g, t) and some advance() by two steps, `ahead` steps further is `step`:
//   left.at(step, ahead, i)   rows g and g + 8 at K = t, then the same at t + 4
//   right.at(step, ahead, j)  column g at K = t and t + 4
struct Sum {
    real4 main, correction; // the latter: products that involve a low half
};

// An operand as the tensor cores take it.
template <class Value> struct Halves { Value high, low; };

template <class Mma> struct TensorCores {
    static constexpr int K = 8, HALVES = 1;
    static INLINE real high(real x) { return x; }
    static INLINE real4 result(const Sum &sum) { return sum.main; }
    static INLINE real4 last_result(const Sum &sum) { return sum.main; }
    static INLINE Halves<real2> halve(real2 v) {
        const real x = Mma::high(v.x), y = Mma::high(v.y);
        return {{x, y}, {v.x - x, v.y - y}};
    }
    static INLINE Halves<real4> halve(real4 v) {
        const real x = Mma::high(v.x), y = Mma::high(v.y), z = Mma::high(v.z), w = Mma::high(v.w);
        return {{x, y, z, w}, {v.x - x, v.y - y, v.z - z, v.w - w}};
    }
    // Two steps at a time. The left operand, which may come from far, is loaded two steps ahead.
    template <int STEPS, int UNROLL, int ACROSS, int DOWN, class Left, class Right>
    static INLINE void accumulate(Sum (&sums)[ACROSS][DOWN], Left left, Right right, int g, int t) {
        // A lone fragment would wait for each of its corrections, so they make two sums.
        constexpr bool LONE = Mma::HALVES == 2 && ACROSS * DOWN == 1;
        real4 next[ACROSS][2], other = 0;
        Halves<real4> a[ACROSS][2];
        left.seek(g, t);
        right.seek(g, t);
        UNROLLED (i, ACROSS) {
            next[i][0] = left.at(0, 0, i);
            if constexpr (STEPS > 1)
                next[i][1] = left.at(1, 1, i);
        }
#pragma unroll UNROLL
        for (int step = 0; step < STEPS - 1; step += 2, left.advance(), right.advance()) {
            // Past the end it loads this step again, which takes no branch.
            const int first = step + 2 < STEPS ? 2 : 0,
                      second = STEPS % 2 && step + 3 >= STEPS ? 1 : first + 1;
            UNROLLED (i, ACROSS) {
                a[i][0] = halve(next[i][0]);
                a[i][1] = halve(next[i][1]);
                next[i][0] = left.at(step + first, first, i);
                next[i][1] = left.at(step + second, second, i);
            }
            UNROLLED (j, DOWN) {
                const Halves<real2> b[2] = {halve(right.at(step, 0, j)),
                                            halve(right.at(step + 1, 1, j))};
                UNROLLED (i, ACROSS)
                    Mma::template add<2>(sums[i][j], LONE ? other : sums[i][j].correction, a[i], b);
            }
        }
        if constexpr (STEPS % 2) {
            UNROLLED (i, ACROSS)
                a[i][0] = halve(next[i][0]);
            UNROLLED (j, DOWN) {
                const Halves<real2> b = halve(right.at(STEPS - 1, 0, j));
                UNROLLED (i, ACROSS)
                    Mma::template add<1>(sums[i][j], LONE ? other : sums[i][j].correction, a[i],
                                         &b);
            }
        }
        if constexpr (LONE) {
            real4 &sum = sums[0][0].correction;
            sum = {sum.x + other.x, sum.y + other.y, sum.z + other.z, sum.w + other.w};
        }
    }
};

// f32 as two TF32 halves, and three products of those.
struct Tf32x3 : TensorCores<Tf32x3> {
    static constexpr int HALVES = 2;
    static INLINE real high(real x) { return round_to_tf32(x); }
    // Tensor cores round sums towards zero, so they get only short ones of large terms.
    template <int STEPS>
    static INLINE void add(Sum &sum, real4 &other, const Halves<real4> *a, const Halves<real2> *b) {
        real4 part = 0;
        mma_tf32(sum.correction, a[0].low, b[0].high);
        mma_tf32(part, a[0].high, b[0].high);
        mma_tf32(other, a[0].high, b[0].low);
        if constexpr (STEPS == 2) {
            mma_tf32(sum.correction, a[1].low, b[1].high);
            mma_tf32(part, a[1].high, b[1].high);
            mma_tf32(other, a[1].high, b[1].low);
        }
        sum.main.x += part.x, sum.main.y += part.y, sum.main.z += part.z, sum.main.w += part.w;
    }
    // An infinite operand spoils only the correction, which is then of no account.
    static INLINE real join(real large, real small) {
        return fabsf(small) < REAL_INFINITY ? large + small : large;
    }
    // Rounding towards zero took about half an ulp, which would add up over the layers. Just under
    // that is given back, so that a result that was exact stays so.
    static INLINE real mend(real large, real small) {
        const float binade = __uint_as_float(__float_as_uint(large + small) & 0xff800000u);
        return join(large, fmaf(binade, 0.49f * 0x1p-23f, small));
    }
    static INLINE real4 result(const Sum &sum) {
        return {mend(sum.main.x, sum.correction.x), mend(sum.main.y, sum.correction.y),
                mend(sum.main.z, sum.correction.z), mend(sum.main.w, sum.correction.w)};
    }
    // Cheaper, for a result that no further layer takes.
    static INLINE real4 last_result(const Sum &sum) {
        return {join(sum.main.x, sum.correction.x), join(sum.main.y, sum.correction.y),
                join(sum.main.z, sum.correction.z), join(sum.main.w, sum.correction.w)};
    }
};

struct Tf32 : TensorCores<Tf32> {
    static INLINE real high(real x) { return round_to_tf32(x); }
    template <int STEPS>
    static INLINE void add(Sum &sum, real4 &, const Halves<real4> *a, const Halves<real2> *b) {
        mma_tf32(sum.main, a[0].high, b[0].high);
        if constexpr (STEPS == 2)
            mma_tf32(sum.main, a[1].high, b[1].high);
    }
};

// Its operands come packed, two of K in each element.
struct F16 : TensorCores<F16> {
    static constexpr int K = 16;
    static INLINE real pack(real first, real second) { return pack_halves(first, second); }
    template <int STEPS>
    static INLINE void add(Sum &sum, real4 &, const Halves<real4> *a, const Halves<real2> *b) {
        mma_f16(sum.main, a[0].high, b[0].high);
        if constexpr (STEPS == 2)
            mma_f16(sum.main, a[1].high, b[1].high);
    }
};

struct F64 : TensorCores<F64> {
    template <int STEPS>
    static INLINE void add(Sum &sum, real4 &, const Halves<real4> *a, const Halves<real2> *b) {
        mma_f64(sum.main, a[0].high, b[0].high);
        if constexpr (STEPS == 2)
            mma_f64(sum.main, a[1].high, b[1].high);
    }
};

// Plain multiply-adds. A thread loads for itself what the others of its rows and columns would.
struct Fma {
    static constexpr int HALVES = 1;
    static INLINE real4 result(const Sum &sum) { return sum.main; }
    static INLINE real4 last_result(const Sum &sum) { return sum.main; }
    template <int STEPS, int UNROLL, int ACROSS, int DOWN, class Left, class Right>
    static INLINE void accumulate(Sum (&sums)[ACROSS][DOWN], Left left, Right right, int g, int t) {
        constexpr int TURNS = ACROSS * DOWN > 4 ? 1 : 4;
#pragma unroll TURNS
        for (int k = 0; k < 4 * STEPS; k++) {
            real4 a[ACROSS];
            Right odds = right;
            left.seek(g, k % 4);
            right.seek(2 * t, k % 4);
            odds.seek(2 * t + 1, k % 4);
            UNROLLED (i, ACROSS)
                a[i] = left.at(k / 4, k / 4, i);
            UNROLLED (j, DOWN) {
                const real2 even = right.at(k / 4, k / 4, j);
                const real2 odd = odds.at(k / 4, k / 4, j);
                UNROLLED (i, ACROSS) {
                    real4 &sum = sums[i][j].main;
                    sum = {fma(a[i].z, even.y, fma(a[i].x, even.x, sum.x)),
                           fma(a[i].z, odd.y, fma(a[i].x, odd.x, sum.y)),
                           fma(a[i].w, even.y, fma(a[i].y, even.x, sum.z)),
                           fma(a[i].w, odd.y, fma(a[i].y, odd.x, sum.w))};
                }
            }
        }
    }
};

// How many of elements `at` and `at + 1` lie below LENGTH, `at` being even and below LENGTH rounded
// up to a multiple of UNIT. It is a constant where all do.
#define PAIR_COUNT(LENGTH, UNIT, at) \
    (LENGTH % UNIT == 0 ? 2 : LENGTH % 2 == 0 ? ((at) < LENGTH ? 2 : 0) : LENGTH - (at))

// Two elements `stride` apart, of which `count` or fewer exist; the others are 0.
template <bool PACKED, class Index>
INLINE real2 load_pair(const real *from, Index stride, int count) {
    if (PACKED && count >= 2)
        return *(const real2 *)from;
    return {count > 0 ? from[0] : 0, count > 1 ? from[stride] : 0};
}

// The row of a tile that a fragment's column `n` stands for. With rows 8 banks apart, this order
// has no bank conflicts, whether a warp reads by g or by t.
INLINE int fragment_row(int n) { return n ^ n >> 2; }

enum Packing { LOOSE, ALONG_K, ALONG_COLUMNS };

// A K by WIDTH matrix.
template <int K, int WIDTH, Packing PACKING, class Index> struct Weights {
    const real *first;
    Index k_stride, column_stride;
};

// Weights from column `start` on as the left operand: a fragment's rows g and g + 8 are their
// columns 2 g and 2 g + 1, and its K = t and t + 4 are their rows 2 t and 2 t + 1.
template <int K, int WIDTH, Packing PACKING, class Index> struct WeightFragments {
    Weights<K, WIDTH, PACKING, Index> weights;
    int start, row, column;
    const real *own;
    INLINE void seek(int g, int t) {
        row = 2 * t, column = start + 2 * g;
        own = weights.first + opaque(row * weights.k_stride + column * weights.column_stride);
    }
    INLINE void advance() { own += 16 * weights.k_stride; }
    INLINE real4 at(int step, int ahead, int i) const {
        const Index down = weights.k_stride, across = weights.column_stride;
        const real *const corner = own + (8 * ahead * down + 16 * i * across);
        const int rows = PAIR_COUNT(K, 8, 8 * step + row);
        const int columns = PAIR_COUNT(WIDTH, 16, column + 16 * i);
        if constexpr (PACKING == ALONG_K) {
            const real2 even = load_pair<true>(corner, down, columns > 0 ? rows : 0);
            const real2 odd = load_pair<true>(corner + across, down, columns > 1 ? rows : 0);
            return {even.x, odd.x, even.y, odd.y};
        } else {
            constexpr bool PACKED = PACKING == ALONG_COLUMNS;
            const real2 even = load_pair<PACKED>(corner, across, rows > 0 ? columns : 0);
            const real2 odd = load_pair<PACKED>(corner + down, across, rows > 1 ? columns : 0);
            return {even.x, even.y, odd.x, odd.y};
        }
    }
};

// COUNT arrays of rows of WIDTH elements, STRIDE apart. With HALVES, STRIDE parts strips of those.
template <int WIDTH, int STRIDE, int COUNT, int HALVES = 0> struct Stack { real *members[COUNT]; };

// A stack from row `top` on as the right operand, DOWN fragments of each member.
template <int K, int STRIDE, int COUNT, int DOWN> struct RowFragments {
    Stack<K, STRIDE, COUNT> stack;
    int top, column;
    Stack<K, STRIDE, COUNT> own;
    INLINE void seek(int g, int t) {
        column = 2 * t;
        const int offset = opaque((top + fragment_row(g)) * STRIDE + column);
        UNROLLED (i, COUNT)
            own.members[i] = stack.members[i] + offset;
    }
    INLINE void advance() {
        UNROLLED (i, COUNT)
            own.members[i] += 16;
    }
    INLINE real2 at(int step, int ahead, int j) const {
        return load_pair<(K > 1)>(own.members[j / DOWN] + (j % DOWN * 8 * STRIDE + 8 * ahead), 1,
                                  PAIR_COUNT(K, 8, 8 * step + column));
    }
};
