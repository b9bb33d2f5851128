// Sums over the rows of a tile that runs by block: outer products, and reductions.

// A stack from column `start` on as an operand whose K runs over the rows of one member, or with
// EVERY over 8 rows of each. A thread reads two rows by two columns of every 8 by 16. On the right,
// its columns go to two fragments.
template <int WIDTH, int STRIDE, int COUNT, bool EVERY, bool RIGHT> struct ColumnFragments {
    Stack<WIDTH, STRIDE, COUNT> stack;
    int member, start, column, first, second;
    INLINE void seek(int g, int t) {
        column = start + 2 * g;
        first = opaque(fragment_row(2 * t) * STRIDE + column);
        second = opaque(fragment_row(2 * t + 1) * STRIDE + column);
    }
    INLINE void advance() {
        if constexpr (!EVERY)
            first += 16 * STRIDE, second += 16 * STRIDE;
    }
    INLINE auto at(int step, int ahead, int n) const {
        const int across = 16 * (RIGHT ? n / 2 : n);
        const int columns = PAIR_COUNT(WIDTH, 16, column + across);
        const real *const from =
            member_at(stack, EVERY ? step : member) + ((EVERY ? 0 : ahead * 8 * STRIDE) + across);
        const real2 a = load_pair<(WIDTH > 1)>(from + first, 1, columns);
        const real2 b = load_pair<(WIDTH > 1)>(from + second, 1, columns);
        if constexpr (RIGHT)
            return n % 2 ? real2(a.y, b.y) : real2(a.x, b.x);
        else
            return real4(a.x, a.y, b.x, b.y);
    }
};

struct PlainColumns {
    template <bool EVERY, bool RIGHT, int WIDTH, int STRIDE, int COUNT>
    static INLINE auto of(Stack<WIDTH, STRIDE, COUNT> stack, int member, int start) {
        return ColumnFragments<WIDTH, STRIDE, COUNT, EVERY, RIGHT>{stack, member, start};
    }
};

enum Adder { IN_REGISTERS, IN_CACHE }; // where a tile's sum meets those of earlier tiles

// The first `count` of four neighbours, which are aligned to VECTOR elements.
template <int VECTOR> INLINE real4 load_four(const real *from, int count) {
    if constexpr (VECTOR == 4)
        return count > 0 ? *(const real4 *)from : real4(0);
    const real2 a = load_pair<VECTOR == 2>(from, 1, count);
    const real2 b = load_pair<VECTOR == 2>(from + 2, 1, count - 2);
    return {a.x, a.y, b.x, b.y};
}

// Adds what compute(sums) gives to a warp tile of `partial`, which is HEIGHT by WIDTH. Warp tiles
// cover it to a multiple of UNIT. A thread holds two rows of four neighbouring columns of every
// square.
template <Adder ADDER, int HEIGHT, int WIDTH, int UNIT, int ROWS, int COLUMNS, class Compute>
INLINE void add_to_partial(real *partial, bool first_tile, WarpTile<ROWS, COLUMNS> tile,
                           Compute compute) {
    constexpr int ACROSS = ROWS / 16, SQUARES = COLUMNS / 16, FOURS = 2 * ACROSS * SQUARES;
    constexpr int VECTOR = WIDTH % 4 == 0 ? 4 : WIDTH % 2 == 0 ? 2 : 1;
    constexpr bool CACHE_ADDS = ADDER == IN_CACHE && VECTOR == 4;
    const int g = tile.thread % 32 / 4, t = tile.thread % 4;
    const int row = tile.top + 2 * g, column = tile.start + 4 * t;
    partial += opaque(row * WIDTH + column);
    real4 earlier[FOURS]; // loaded first, to arrive meanwhile
    int offsets[FOURS], counts[FOURS];
    UNROLLED (n, FOURS) {
        const int down = n / SQUARES / 2 * 16 + n / SQUARES % 2, across = n % SQUARES * 16;
        offsets[n] = down * WIDTH + across;
        counts[n] = HEIGHT % UNIT && row + down >= HEIGHT ? 0
                    : WIDTH % UNIT                        ? WIDTH - column - across
                                                          : 4;
        if constexpr (!CACHE_ADDS)
            earlier[n] = load_four<VECTOR>(partial + offsets[n], first_tile ? 0 : counts[n]);
    }
    real4 sums[ACROSS][2 * SQUARES] = {};
    compute(sums);
    real4 fours[FOURS];
    UNROLLED (n, FOURS) {
        const real4 even = sums[n / SQUARES / 2][n % SQUARES * 2];
        const real4 odd = sums[n / SQUARES / 2][n % SQUARES * 2 + 1];
        real4 &v = fours[n] = n / SQUARES % 2 ? real4(even.z, odd.z, even.w, odd.w)
                                              : real4(even.x, odd.x, even.y, odd.y);
        if constexpr (!CACHE_ADDS)
            v = {v.x + earlier[n].x, v.y + earlier[n].y, v.z + earlier[n].z, v.w + earlier[n].w};
    }
    if constexpr (CACHE_ADDS) {
        if (!first_tile) {
            UNROLLED (n, FOURS)
                if (const real4 v = fours[n]; counts[n] > 0)
                    add_in_cache(partial + offsets[n], v.x, v.y, v.z, v.w);
            return;
        }
    }
    UNROLLED (n, FOURS) {
        real *const to = partial + offsets[n];
        if constexpr (VECTOR < 4) {
            store_pair<VECTOR == 2>(to, fours[n].x, fours[n].y, counts[n]);
            store_pair<VECTOR == 2>(to + 2, fours[n].z, fours[n].w, counts[n] - 2);
        } else if (counts[n] > 0) {
            *(real4 *)to = fours[n];
        }
    }
}

// Adds the sum over members of left^T right to a warp tile of `partial`.
template <class Mma, int UNROLL, int TILE_ROWS, Adder ADDER, class Left, class Right, int ROWS,
          int COLUMNS, int HEIGHT, int LEFT_STRIDE, int LEFT_HALVES, int WIDTH, int RIGHT_STRIDE,
          int RIGHT_HALVES, int COUNT>
INLINE void add_outer_products(real *partial, bool first_tile, WarpTile<ROWS, COLUMNS> tile,
                               Stack<HEIGHT, LEFT_STRIDE, COUNT, LEFT_HALVES> left,
                               Stack<WIDTH, RIGHT_STRIDE, COUNT, RIGHT_HALVES> right) {
    constexpr int ACROSS = ROWS / 16, DOWN = COLUMNS / 8;
    constexpr bool EVERY = TILE_ROWS == 8; // steps are taken in pairs, and a member has only one
    constexpr int STEPS = EVERY ? COUNT : TILE_ROWS / 8;
    add_to_partial<ADDER, HEIGHT, WIDTH, 16>(
        partial, first_tile, tile, [&](real4(&results)[ACROSS][DOWN]) {
            Sum sums[ACROSS][DOWN] = {};
#pragma unroll(2 * UNROLL >= STEPS * COUNT ? COUNT : 1)
            for (int member = 0; member < (EVERY ? 1 : COUNT); member++)
                Mma::template accumulate<STEPS, UNROLL>(
                    sums, Left::template of<EVERY, false>(left, member, tile.top),
                    Right::template of<EVERY, true>(right, member, tile.start),
                    tile.thread % 32 / 4, tile.thread % 4);
            UNROLLED (n, ACROSS * DOWN)
                results[n / DOWN][n % DOWN] = Mma::last_result(sums[n / DOWN][n % DOWN]);
        });
}

// Reduces a tile buffer's live rows into running totals, a thread for each column. After the
// block's last tile they go to its partial sum.
template <class Reducer, int WIDTH, int STRIDE>
INLINE void reduce_rows(real *partial, real *totals, bool first_tile, bool last_tile, Turn turn,
                        int live_rows, Stack<WIDTH, STRIDE, 1> terms) {
    const int column = turn.number * 32 + turn.thread % 32;
    if (WIDTH % 32 && column >= WIDTH)
        return;
    const real *own = terms.members[0] + column;
    real4 sums = Reducer::none();
    int row = 0;
#pragma unroll 2
    for (; row + 4 <= live_rows; row += 4, own += 4 * STRIDE)
        sums = {Reducer::of(sums.x, own[0]), Reducer::of(sums.y, own[STRIDE]),
                Reducer::of(sums.z, own[2 * STRIDE]), Reducer::of(sums.w, own[3 * STRIDE])};
    NOT_UNROLLED for (; row < live_rows; row++, own += STRIDE) sums.x = Reducer::of(sums.x, *own);
    real total = Reducer::of(Reducer::of(sums.x, sums.y), Reducer::of(sums.z, sums.w));
    total = first_tile ? total : Reducer::of(totals[column], total);
    if (last_tile)
        partial[column] = total;
    else
        totals[column] = total;
}

// A thread's share of a sum over rows that a body takes itself, for each 16 columns of a warp tile.
template <int ACROSS, int WIDTH>
INLINE void add_live_rows(real2 (&sums)[ACROSS], Place<WIDTH> at, int live_rows, real4 v) {
    real2 &own = sums[at.across / 16];
    if (at.row + at.down < live_rows)
        own = {own.x + v.x, own.y + v.z};
    if (at.other_row + at.down < live_rows)
        own = {own.x + v.y, own.y + v.w};
}

// Adds those to running totals, as reduce_rows() does. The partial sum's columns are APART.
template <int WIDTH, int APART, int ROWS, int COLUMNS>
INLINE void add_row_sums(real *partial, real *totals, bool first_tile, bool last_tile,
                         WarpTile<ROWS, COLUMNS> tile, const real2 (&sums)[COLUMNS / 16]) {
    const unsigned odd = tile.thread % 2, first = tile.start + (tile.thread % 32 / 4 * 2 + odd);
    UNROLLED (i, COLUMNS / 16) {
        const unsigned column = first + 16 * i;
        const bool writes = tile.thread % 4 < 2 && (WIDTH % 64 == 0 || column < WIDTH);
        const real earlier = writes && !first_tile ? totals[column] : 0;
        const real2 own = odd ? real2(sums[i].y, sums[i].x) : sums[i];
        real total = own.x + __shfl_xor_sync(~0u, own.y, 1);
        total = earlier + (total + __shfl_xor_sync(~0u, total, 2));
        if (writes)
            totals[column] = total;
        if (APART && last_tile && writes)
            partial[column * APART] = total;
    }
}

// For a sum whose columns are 0 apart.
template <int WIDTH> OUTLINED void add_totals(real *partial, const real *totals) {
    if (threadIdx.x >= 32)
        return;
    real sum = 0;
    for (int column = threadIdx.x; column < WIDTH; column += 32)
        sum += totals[column];
    sum = reduce_threads<Add, 32, 1>(sum);
    if (threadIdx.x == 0)
        *partial = sum;
}

// Reduces over a tile's live points, for each direction and column. Those are too many to keep
// totals for, so all threads work on the block's partial sum itself.
template <class Reducer, Adder ADDER, int DIRECTIONS, int WARPS, int WIDTH, int STRIDE>
INLINE void reduce_points(real *partial, bool first_tile, int live_points,
                          Stack<WIDTH, STRIDE, 1> terms) {
    constexpr int VECTOR = WIDTH % 4 ? 1 : 4, BATCH = 4, THREADS = 32 * WARPS;
    constexpr bool CACHE_ADDS = ADDER == IN_CACHE && VECTOR == 4;
    NOT_UNROLLED for (int first = thread_number() * VECTOR; first < DIRECTIONS * WIDTH;
                      first += BATCH * THREADS * VECTOR) {
        real4 totals[BATCH];
        UNROLLED (n, BATCH) {
            const int i = first + n * THREADS * VECTOR;
            totals[n] = CACHE_ADDS || first_tile || i >= DIRECTIONS * WIDTH
                            ? real4(Reducer::none())
                            : load_four<VECTOR>(partial + i, VECTOR);
        }
        UNROLLED (n, BATCH) {
            const int i = first + n * THREADS * VECTOR;
            if (i >= DIRECTIONS * WIDTH)
                continue;
            const real *own = terms.members[0] + (i + i / WIDTH * (STRIDE - WIDTH));
            NOT_UNROLLED for (int point = 0; point < live_points;
                              point++, own += DIRECTIONS * STRIDE)
                accumulate<Reducer>(totals[n], load_four<VECTOR>(own, VECTOR));
            if constexpr (VECTOR == 1)
                partial[i] = totals[n].x;
            else if (!CACHE_ADDS || first_tile)
                *(real4 *)(partial + i) = totals[n];
            else if constexpr (CACHE_ADDS)
                add_in_cache(partial + i, totals[n].x, totals[n].y, totals[n].z, totals[n].w);
        }
    }
}
