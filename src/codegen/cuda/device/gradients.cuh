// Outer products over all rows, of halves that a tile has kept in the workspace. A block of four
// warpgroups makes 128 by 128 of one partial sum. It takes the rows in slices of DEPTH strips, of
// which two are on their way to shared memory while a third is multiplied.

// A thread's share of the copying of two panels, from column `start` on, a slice after another.
template <int DEPTH, int LENGTH, int WIDTH, int STRIDE, int COUNT, int HALVES> struct SliceFetcher {
    static constexpr int THREADS = 512 / DEPTH, PANEL = 256 * HALVES;
    Stack<WIDTH, STRIDE, COUNT, HALVES> from;
    int start;
    const real *next;
    INLINE void seek(int member, int strip) {
        next = member_at(from, member) + (long long)(strip + threadIdx.x / THREADS) * STRIDE +
               (matrices_at<HALVES>(start) + threadIdx.x % THREADS * 4);
    }
    // What lies past the last column or the strips that are `left` becomes zeros.
    INLINE void fetch(real *to, int left) {
        const int own = threadIdx.x % THREADS * 4, strip = threadIdx.x / THREADS;
        const int panels = (WIDTH + 63) / 64 % 2 && start + 64 >= WIDTH ? 1 : 2;
        to = lane_address(to, strip * LENGTH + own);
        UNROLLED (round, (2 * PANEL + 4 * THREADS - 1) / (4 * THREADS))
            if (const int at = round * 4 * THREADS; at + own < 2 * PANEL)
                start_copy_once(to + at, next + at, strip < left && at + own < panels * PANEL);
        const int to_unscales = unscales_at<WIDTH, HALVES>(start) - matrices_at<HALVES>(start);
        if (own < 16)
            start_copy_once(to + 2 * PANEL, next + to_unscales, strip < left && own < panels * 8);
        next += (long long)DEPTH * STRIDE;
    }
};

// `job` numbers the squares of the first partial sum, then those of the next, which is `apart`. So
// blocks that run together read the same rows. In shared memory strips are LENGTH apart.
template <class Mma, int DEPTH, int LENGTH, int HEIGHT, int WIDTH, int STRIDE, int COUNT,
          int HALVES>
INLINE void sum_outer_halves(real *partials, long long apart, int job, int splits, long long strips,
                             Stack<HEIGHT, STRIDE, COUNT, HALVES> left,
                             Stack<WIDTH, STRIDE, COUNT, HALVES> right) {
    constexpr int DOWN = (HEIGHT + 127) / 128, ACROSS = (WIDTH + 127) / 128, SIDE = DEPTH * LENGTH;
    const int split = job / (DOWN * ACROSS), top = job / ACROSS % DOWN * 128,
              start = job % ACROSS * 128;
    const int each = (strips + DEPTH - 1) / DEPTH; // the slices of a member
    const long long slices = (long long)each * COUNT;
    const int first = slices * split / splits, end = slices * (split + 1) / splits;
    const unsigned warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    const WarpTile<16, 64> tile = {threadIdx.x, warp % 8 * 16, warp / 8 * 64};
    const bool has_panel = top + warp % 8 / 4 * 64 < HEIGHT && start + tile.start < WIDTH;
    real4 totals[8] = {};
    SliceFetcher<DEPTH, LENGTH, HEIGHT, STRIDE, COUNT, HALVES> lefts = {left, top};
    SliceFetcher<DEPTH, LENGTH, WIDTH, STRIDE, COUNT, HALVES> rights = {right, start};
    int strips_left = 0, stage = 0;
    const auto fetch = [&](int slice) {
        if (slice < end) {
            if (strips_left <= 0) {
                const int member = slice / each, strip = slice % each * DEPTH;
                lefts.seek(member, strip), rights.seek(member, strip);
                strips_left = strips - strip;
            }
            lefts.fetch(shared + stage * 2 * SIDE, strips_left);
            rights.fetch(shared + stage * 2 * SIDE + SIDE, strips_left);
        }
        end_copy_group();
        strips_left -= DEPTH;
        stage = stage == 2 ? 0 : stage + 1;
    };
    NOT_UNROLLED for (int slice = first - 2; slice < end; slice++) {
        await_copies();
        show_to_wgmma();
        __syncthreads();
        real *const own = shared + (stage == 2 ? 0 : stage + 1) * 2 * SIDE;
        if (slice < first || !has_panel)
            fetch(slice + 2);
        else
            add_strips<Mma, DEPTH, DEPTH>(totals, tile, 0, Stack<128, LENGTH, 1, HALVES>{{own}},
                                          Stack<128, LENGTH, 1, HALVES>{{own + SIDE}},
                                          [&] { fetch(slice + 2); });
    }
    admit_next_kernel();
    add_to_partial<IN_REGISTERS, HEIGHT, WIDTH, 128>(
        partials + split * apart, true,
        WarpTile<16, 64>{tile.thread, top + tile.top, start + tile.start}, [&](real4(&sums)[1][8]) {
            UNROLLED (n, 8)
                sums[0][n] = totals[n];
        });
}
