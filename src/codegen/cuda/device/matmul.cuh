// Matmul regions.

template <class Index> struct Span { Index first, end; };

// The share of K that one of `splits` partial sums takes, in whole slices.
template <int SLICE, class Index>
INLINE Span<Index> share_of_k(Index k, Index partial, Index splits) {
    const Index each = ((k + splits - 1) / splits + SLICE - 1) / SLICE * SLICE;
    return {partial * each, k - partial * each < each ? k : (partial + 1) * each};
}

// Where HEIGHT by WIDTH elements of an operand lie in shared memory. They are loaded in vectors
// that run ALONG_ROWS, or else down the columns.
template <int HEIGHT, int WIDTH, int STRIDE, bool ALONG_ROWS> struct Slice { real *first; };

// A slice on its way from memory, in the registers of 256 threads.
template <int HEIGHT, int WIDTH, int STRIDE, bool ALONG_ROWS, class Value> struct Transit {
    static constexpr int VECTOR = sizeof(Value) / sizeof(real),
                         ROUNDS = HEIGHT * WIDTH / VECTOR / 256;
    Value held[ROUNDS];
    static INLINE int first(int round) { return (round * 256 + threadIdx.x % 256) * VECTOR; }
    static INLINE int i(int round) {
        return ALONG_ROWS ? first(round) / WIDTH : first(round) % HEIGHT;
    }
    static INLINE int j(int round) {
        return ALONG_ROWS ? first(round) % WIDTH : first(round) / HEIGHT;
    }
    template <class Operand, class Index>
    INLINE void fetch(const Operand &operand, Index top, Index bottom, Index start, Index end) {
        UNROLLED (n, ROUNDS)
            held[n] = top + i(n) < bottom && start + j(n) < end ? operand(top + i(n), start + j(n))
                                                                : Value(0);
    }
    INLINE void put(real *to) const {
        UNROLLED (n, ROUNDS) {
            if constexpr (ALONG_ROWS)
                *(Value *)(to + i(n) * STRIDE + j(n)) = held[n];
            else
                store_strided(to + i(n) * STRIDE + j(n), STRIDE, held[n], 4);
        }
    }
};

// A block of 8 warps computes SIDE by SIDE results, each warp 32 columns of some of the rows, and
// calls finish(row, column, result) for each Result of neighbours. Slices of both operands have two
// copies, APART: while the warps multiply one, the next is on its way through registers.
template <class Mma, class Result, int APART, int SIDE, int K, int LEFT_STRIDE, int RIGHT_STRIDE,
          bool LEFT_ALONG, bool RIGHT_ALONG, class Index, class Left, class Right, class Finish>
INLINE void multiply_block(Slice<SIDE, K, LEFT_STRIDE, LEFT_ALONG> lefts,
                           Slice<K, SIDE, RIGHT_STRIDE, RIGHT_ALONG> rights, Span<Index> rows,
                           Span<Index> columns, Span<Index> ks, Left left, Right right,
                           Finish finish) {
    constexpr int ACROSS = 2, DOWN = SIDE * SIDE / 2048, WARPS_ACROSS = SIDE / 32;
    const int top = threadIdx.x / 32 / WARPS_ACROSS * 8 * DOWN;
    const int start = threadIdx.x / 32 % WARPS_ACROSS * 32;
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    Transit<SIDE, K, LEFT_STRIDE, LEFT_ALONG, decltype(left(0, 0))> next_left;
    Transit<K, SIDE, RIGHT_STRIDE, RIGHT_ALONG, decltype(right(0, 0))> next_right;
    Sum sums[ACROSS][DOWN] = {};
    next_left.fetch(left, rows.first, rows.end, ks.first, ks.end);
    next_right.fetch(right, ks.first, ks.end, columns.first, columns.end);
    int copy = 0;
    for (Index k = ks.first; k < ks.end; k += K, copy = APART - copy) {
        next_left.put(lefts.first + copy);
        next_right.put(rights.first + copy);
        __syncthreads();
        next_left.fetch(left, rows.first, rows.end, k + K, ks.end);
        next_right.fetch(right, k + K, ks.end, columns.first, columns.end);
        Mma::template accumulate<K / 8, Mma::HALVES * DOWN <= 8 ? 2 : 1>(
            sums,
            WeightFragments<K, SIDE, ALONG_COLUMNS, int>{{rights.first + copy, RIGHT_STRIDE, 1},
                                                         start},
            RowFragments<K, LEFT_STRIDE, 1, DOWN>{{{lefts.first + copy}}, top}, g, t);
    }
    __syncthreads();
    UNROLLED (i, ACROSS) {
        UNROLLED (j, DOWN) {
            const real4 result = Mma::result(sums[i][j]);
            UNROLLED (e, (int)(4 * sizeof(real) / sizeof(Result))) {
                const Index row = rows.first + top + 8 * j + fragment_row(2 * t + e % 2);
                const Index column = columns.first + start + 16 * i + 2 * g + e / 2;
                if (row < rows.end && column < columns.end)
                    finish(row, column, load_strided<Result>(&result.x + e, 2, 2));
            }
        }
    }
}
