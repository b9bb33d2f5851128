// Tiles whose phases a block's warps share.

// Within a phase, warps take the warp tiles of each task in turn, starting from a given warp.
struct Turn {
    unsigned thread, number;
};

template <int WARPS> INLINE Turn first_turn(int first_warp) {
    const unsigned thread = thread_number();
    return {thread, (thread / 32 + WARPS - first_warp) % WARPS};
}

// The same for a task by warpgroup.
template <int WARPS> INLINE Turn first_turn(int first_warp, unsigned warp) {
    return {threadIdx.x, (warp + WARPS - first_warp) % WARPS};
}

// With a reduction the compiler sees that the lanes agree, and keeps what follows from it in the
// registers that they share.
INLINE unsigned warp_number() { return __reduce_max_sync(~0u, (int)threadIdx.x / 32) % 32; }

// What a warp holds in registers at once: fragments of 8 rows by 16 columns, the rows running
// fastest. In an outer product they are squares of 16 by 16.
template <int ROWS, int COLUMNS> struct WarpTile { unsigned thread, top, start; };

template <int WIDTH, int ROWS, int COLUMNS>
INLINE Place<WIDTH> place(WarpTile<ROWS, COLUMNS> tile, int fragment) {
    const int top = tile.top, g = tile.thread % 32 / 4, t = tile.thread % 4;
    return {top + fragment_row(2 * t), top + fragment_row(2 * t + 1), (int)tile.start + 2 * g,
            fragment % (ROWS / 8) * 8, fragment / (ROWS / 8) * 16};
}

// Adds each member of a stack, times the same weights, to its fragments in `results`.
template <class Mma, int UNROLL, int ROWS, int COLUMNS, int K, int STRIDE, int COUNT, int WIDTH,
          Packing PACKING, class Index>
INLINE void multiply(real4 (&results)[COUNT][ROWS * COLUMNS / 128], WarpTile<ROWS, COLUMNS> tile,
                     Stack<K, STRIDE, COUNT> stack, Weights<K, WIDTH, PACKING, Index> weights) {
    constexpr int ACROSS = COLUMNS / 16, DOWN = ROWS / 8;
    Sum sums[ACROSS][COUNT * DOWN];
    UNROLLED (n, ACROSS * COUNT * DOWN)
        sums[n % ACROSS][n / ACROSS] = {
            results[n / ACROSS / DOWN][n % ACROSS * DOWN + n / ACROSS % DOWN], 0};
    Mma::template accumulate<(K + 7) / 8, UNROLL>(
        sums, WeightFragments<K, WIDTH, PACKING, Index>{weights, (int)tile.start},
        RowFragments<K, STRIDE, COUNT, DOWN>{stack, (int)tile.top}, tile.thread % 32 / 4,
        tile.thread % 4);
    UNROLLED (n, ACROSS * COUNT * DOWN)
        results[n / ACROSS / DOWN][n % ACROSS * DOWN + n / ACROSS % DOWN] =
            Mma::result(sums[n % ACROSS][n / ACROSS]);
}

// Takes no address of the array, which so stays in registers.
template <int WIDTH, int STRIDE, int COUNT, int HALVES>
INLINE real *member_at(const Stack<WIDTH, STRIDE, COUNT, HALVES> &stack, int index) {
    real *member = stack.members[0];
    if constexpr (COUNT > 1)
        UNROLLED (i, COUNT - 1)
            member = index > i ? stack.members[i + 1] : member;
    return member;
}

// Starts copying ROWS rows of LENGTH elements to shared memory, STRIDE apart, VECTOR at a time. The
// later half of the warps do it, since in a small tile they have least else to do.
template <int ROWS, int LENGTH, int STRIDE, int VECTOR, int WARPS>
INLINE void copy_to_shared(real *to, const real *from) {
    constexpr unsigned PER_ROW = LENGTH / VECTOR, COUNT = ROWS * PER_ROW, THREADS = 16 * WARPS;
    constexpr unsigned ROUNDS = (COUNT + THREADS - 1) / THREADS;
    const unsigned own = thread_number() - THREADS;
    if (own >= THREADS)
        return;
#pragma unroll(ROUNDS > 4 ? 4 : ROUNDS)
    for (unsigned round = 0; round < ROUNDS; round++) {
        const unsigned i = round * THREADS + own;
        if (COUNT % THREADS == 0 || i < COUNT)
            start_copy<VECTOR * sizeof(real)>(to + i * VECTOR + i / PER_ROW * (STRIDE - LENGTH),
                                              from + i * VECTOR);
    }
}

// Asks for so many rows of LENGTH elements ahead of their use. The last warp has least else to do.
template <int LENGTH, int WARPS> INLINE void prefetch_rows(const real *first, long long rows) {
    constexpr int SECTOR = 32 / sizeof(real);
    const int own = ((int)thread_number() - 32 * (WARPS - 1)) * SECTOR;
    if (own >= 0 && own < rows * LENGTH)
        prefetch(first + own);
}
