// Outer products over all rows, of halves that a tile has kept in the workspace. A block of four
// warpgroups makes 128 by 128 of one partial sum. It takes the rows in slices of DEPTH strips, of
// which two are on their way to shared memory while a third is multiplied.

// Starts copying two panels of a slice, from column `start` on. Strips past the last are zeros.
template <int DEPTH, int LENGTH, int WIDTH, int STRIDE, int COUNT, int HALVES>
INLINE void fetch_slice(real *to, Stack<WIDTH, STRIDE, COUNT, HALVES> from, int slice, int start,
                        long long strips) {
    constexpr int THREADS = 512 / DEPTH, PANEL = 256 * HALVES;
    const int own = threadIdx.x % THREADS * 4;
    const int panels = (WIDTH + 63) / 64 % 2 && start + 64 >= WIDTH ? 1 : 2;
    const long long strip = (long long)(slice / COUNT) * DEPTH + threadIdx.x / THREADS;
    const real *const first = member_at(from, slice % COUNT) + strip * STRIDE;
    const auto copy = [=](real *near, const real *far) {
        if (strip < strips)
            start_copy_once(near, far);
        else
            *(real4 *)near = 0;
    };
    to += threadIdx.x / THREADS * LENGTH + own;
    UNROLLED (round, (2 * PANEL + 4 * THREADS - 1) / (4 * THREADS))
        if (const int at = round * 4 * THREADS; at + own < panels * PANEL)
            copy(to + at, first + (matrices_at<HALVES>(start) + own) + at);
    if (own < panels * 8)
        copy(to + 2 * PANEL, first + (unscales_at<WIDTH, HALVES>(start) + own));
}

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
    const long long slices = (strips + DEPTH - 1) / DEPTH * COUNT;
    const int first = slices * split / splits, end = slices * (split + 1) / splits;
    const unsigned warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
    const WarpTile<16, 64> tile = {threadIdx.x, warp % 8 * 16, warp / 8 * 64};
    const bool has_panel = top + warp % 8 / 4 * 64 < HEIGHT && start + tile.start < WIDTH;
    real4 totals[8] = {};
    NOT_UNROLLED for (int slice = first - 2; slice < end; slice++) {
        await_copies();
        show_to_wgmma();
        __syncthreads();
        if (real *const to = shared + (slice + 2) % 3 * 2 * SIDE; slice + 2 < end) {
            fetch_slice<DEPTH, LENGTH>(to, left, slice + 2, top, strips);
            fetch_slice<DEPTH, LENGTH>(to + SIDE, right, slice + 2, start, strips);
        }
        end_copy_group();
        if (slice < first || !has_panel)
            continue;
        real *const own = shared + slice % 3 * 2 * SIDE;
        add_strips<Mma, DEPTH, DEPTH>(totals, tile, 0, Stack<128, LENGTH, 1, HALVES>{{own}},
                                      Stack<128, LENGTH, 1, HALVES>{{own + SIDE}});
    }
    admit_next_kernel();
    add_to_partial<IN_REGISTERS, HEIGHT, WIDTH, 128>(
        partials + split * apart, true,
        WarpTile<16, 64>{tile.thread, top + tile.top, start + tile.start}, [&](real4(&sums)[1][8]) {
            UNROLLED (n, 8)
                sums[0][n] = totals[n];
        });
}
