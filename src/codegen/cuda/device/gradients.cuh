// Outer products over all rows, of halves that a tile has kept in the workspace. A block of two
// warpgroups makes 128 by 128 of one partial sum. It takes the rows in slices of DEPTH strips, of
// which two are on their way to shared memory while a third is multiplied.

// A thread's share of the copying of two panels, from column `start` on, a slice after another.
template <int DEPTH, int LENGTH, int WIDTH, int STRIDE, int COUNT, int HALVES> struct SliceFetcher {
    static constexpr int THREADS = 256 / DEPTH, PANEL = 256 * HALVES;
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
    const unsigned warp = warp_number();
    const unsigned lane = threadIdx.x % 32, own_top = warp * 16;
    const bool has_panels = top + warp / 4 * 64 < HEIGHT;
    real4 totals[2][8] = {};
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
        if (slice < first || !has_panels) {
            fetch(slice + 2);
            continue;
        }
        // While one panel is multiplied, the other is scaled or summed.
        const Strips<DEPTH, DEPTH, 128, LENGTH, 1, HALVES> a = {{{own}}}, b = {{{own + SIDE}}};
        const real2 unscales[] = {a.unscales(lane, own_top), b.unscales(lane, 0),
                                  b.unscales(lane, 64)};
        real4 words[DEPTH], sums[2][8];
        a.read(words, lane, own_top);
        ScaledStrips scaled[2] = {scale_strips(words, unscales[0], unscales[1])};
        multiply_strips<Mma>(sums[0], scaled[0], b, lane, 0, [&] {
            scaled[1] = scale_strips(words, unscales[0], unscales[2]);
            fetch(slice + 2);
        });
        if constexpr (WIDTH > 64) {
            multiply_strips<Mma>(sums[1], scaled[1], b, lane, 64,
                                 [&] { add_unscaled(totals[0], sums[0], scaled[0].unscale); });
            add_unscaled(totals[1], sums[1], scaled[1].unscale);
        } else {
            add_unscaled(totals[0], sums[0], scaled[0].unscale);
        }
    }
    admit_next_kernel();
    add_to_partial<IN_REGISTERS, HEIGHT, WIDTH, 128>(
        partials + split * apart, true,
        WarpTile<16, 128>{threadIdx.x, top + own_top, (unsigned)start}, [&](real4(&sums)[1][16]) {
            UNROLLED (n, 16)
                sums[0][n] = totals[n / 8][n % 8];
        });
}
