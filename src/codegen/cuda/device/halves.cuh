// Tile buffers as halves: each number is scaled into the range of f16, and held as the f16 nearest
// to it and, if HALVES is 2, the f16 nearest to what is left.
//
// A buffer is strips of 8 rows, and a strip is panels of 64 columns followed by their scales. A
// panel is eight 8 by 8 matrices of high halves, then those of the low ones. Every 16 columns make
// two matrices, the even columns and the odd, so each is one word from every lane of a warp. Tensor
// cores read such matrices either way round.
//
// Each row of each panel has its own scale, a power of two that brings its largest number to 2^14.
// So no row depends on another, nor on an earlier step.

// `column` is a multiple of 16.
template <int HALVES> INLINE int matrices_at(unsigned column) {
    return column / 64 * 256 * HALVES + column % 64 * 4;
}

// Of the 8 factors that undo the scales of a panel.
template <int WIDTH, int HALVES> INLINE int unscales_at(unsigned column) {
    return (WIDTH + 63) / 64 * 256 * HALVES + column / 64 * 8;
}

enum Where { ANYWHERE, IN_SHARED };

// For an offset that differs between lanes, from an address that does not. An instruction can add
// the two itself, if they come to it apart and in bytes.
template <class Real> INLINE Real *lane_address(Real *common, unsigned offset) {
    return (Real *)((const char *)common + opaque(4 * offset));
}

// Of a lane's words of the fragment at `column`, or of the line that it gives for all.
template <bool BY_LINE, int HALVES>
INLINE unsigned fragment_offset(unsigned lane, unsigned column) {
    return matrices_at<HALVES>(column) + (BY_LINE ? lane / 16 * 256 + lane % 16 * 4 : lane);
}

// A lane's words of a fragment: the high halves of its even and odd column, then the low ones.
template <Where WHERE, int HALVES>
INLINE real4 read_fragment(const real *first, int skipped, unsigned lane, unsigned column) {
    constexpr bool BY_LINE = WHERE == IN_SHARED && HALVES == 2;
    const real *const own =
        lane_address(first, fragment_offset<BY_LINE, HALVES>(lane, column)) + skipped;
    if constexpr (BY_LINE)
        return load_matrices<false>(own);
    else
        return {own[0], own[32], HALVES == 2 ? own[256] : 0, HALVES == 2 ? own[288] : 0};
}

// Two scaled numbers as a word of high halves and a word of low ones, to which `extra` of each
// number is added. An infinity goes to the low half, which meets only the other operand's high one.
template <int HALVES> INLINE real2 split_pair(real first, real second, real extra = 0) {
    if constexpr (HALVES == 1)
        return {pack_halves(first, second), 0};
    const real high = pack_finite_halves(first, second);
    const real2 kept = unpack_halves(high);
    real2 rest = {first - kept.x, second - kept.y};
    if (extra != 0)
        rest = {fma(first, extra, rest.x), fma(second, extra, rest.y)};
    return {high, pack_halves(rest.x, rest.y)};
}

// For two largest magnitudes, in the bits of bf16 like the result. Below 2^-112 all counts as zero.
INLINE unsigned scales_for(unsigned largest) {
    return 0x86008600u - larger_bf16s(largest & 0x7f807f80u, 0x07000700u);
}

INLINE unsigned pack_bf16s(real first, real second) {
    return __byte_perm(__float_as_uint(first), __float_as_uint(second), 0x7632);
}

INLINE real2 unpack_bf16s(unsigned both) {
    return {__uint_as_float(both << 16), __uint_as_float(both & 0xffff0000u)};
}

INLINE real2 unscales_of(unsigned scales) { return unpack_bf16s(0x7f007f00u - scales); }

template <Where WHERE, int WIDTH, int STRIDE, int HALVES>
INLINE real4 load_fragment(Stack<WIDTH, STRIDE, 1, HALVES> from, unsigned lane, int strip,
                           unsigned column) {
    const real *const first = from.members[0];
    const real4 words = read_fragment<WHERE, HALVES>(first, strip * STRIDE, lane, column);
    const real2 unscale =
        *(const real2 *)(lane_address(first, unscales_at<WIDTH, HALVES>(column) + lane % 4 * 2) +
                         strip * STRIDE);
    real2 even = unpack_halves(words.x), odd = unpack_halves(words.y);
    if constexpr (HALVES == 2) {
        const real2 even_low = unpack_halves(words.z), odd_low = unpack_halves(words.w);
        even = {even.x + even_low.x, even.y + even_low.y};
        odd = {odd.x + odd_low.x, odd.y + odd_low.y};
    }
    return {even.x * unscale.x, even.y * unscale.y, odd.x * unscale.x, odd.y * unscale.y};
}

// A fragment of a warp tile, `skipped` columns further on.
template <Where WHERE, int ROWS, int COLUMNS, class Buffer>
INLINE real4 load_halves(WarpTile<ROWS, COLUMNS> tile, int fragment, Buffer from, int skipped) {
    return load_fragment<WHERE>(from, tile.thread % 32, tile.top / 8 + fragment % (ROWS / 8),
                                tile.start + skipped + fragment / (ROWS / 8) * 16);
}

// Asks for a warp tile ahead of its use, a sector at a time.
template <int ROWS, int WIDTH, int STRIDE, int HALVES>
INLINE void prefetch_halves(WarpTile<ROWS, 16> tile, Stack<WIDTH, STRIDE, 1, HALVES> from,
                            int skipped) {
    const unsigned lane = tile.thread % 32, column = tile.start + skipped;
    const int own = lane < 8 * HALVES ? matrices_at<HALVES>(column) + lane / 8 * 256 + lane % 8 * 8
                                      : unscales_at<WIDTH, HALVES>(column);
    UNROLLED (strip, ROWS / 8)
        prefetch(lane_address(from.members[0], own) + strip * STRIDE);
}

// Where the four warps that share a panel meet. It has two copies, so one barrier each time will
// do.
struct Exchange {
    real *copy;
    int to_other;
    unsigned warpgroup;
};

// Lane 4 g + t has the scales of rows 2 t and 2 t + 1 of fragment g, g + 8, and so on.
template <int FRAGMENTS> struct RowScales { unsigned words[(FRAGMENTS + 7) / 8]; };

template <int WIDTH, int ROWS, int COUNT>
INLINE void clear_padding(real4 (&values)[COUNT][ROWS / 8], WarpTile<ROWS, 16> tile,
                          int live_rows) {
    if (live_rows == ROWS && (WIDTH % 16 == 0 || tile.start + 16 <= WIDTH))
        return;
    UNROLLED (strip, ROWS / 8) {
        const Place<WIDTH> at = place<WIDTH>(tile, strip);
        const bool upper = at.row + at.down < live_rows, lower = at.other_row + at.down < live_rows;
        const bool even = WIDTH % 16 == 0 || at.column < WIDTH;
        const bool odd = WIDTH % 16 == 0 || at.column + 1 < WIDTH;
        UNROLLED (i, COUNT) {
            real4 &v = values[i][strip];
            v = {upper && even ? v.x : 0, lower && even ? v.y : 0, upper && odd ? v.z : 0,
                 lower && odd ? v.w : 0};
        }
    }
}

// The scales of a panel of COUNT values. What lies past the last row or column becomes zero.
template <int WIDTH, int ROWS, int COUNT>
INLINE RowScales<COUNT * ROWS / 8> agree_on_scales(real4 (&values)[COUNT][ROWS / 8],
                                                   WarpTile<ROWS, 16> tile, int live_rows,
                                                   Exchange &exchange) {
    constexpr int DOWN = ROWS / 8, BATCHES = (COUNT * DOWN + 7) / 8;
    real *const own = exchange.copy + tile.thread % 32 * 4;
    exchange.copy += exchange.to_other, exchange.to_other = -exchange.to_other;
    clear_padding<WIDTH>(values, tile, live_rows);
    UNROLLED (batch, BATCHES) {
        unsigned largest[8] = {};
        UNROLLED (i, min(8, COUNT * DOWN - 8 * batch)) {
            const real4 v = values[(8 * batch + i) / DOWN][(8 * batch + i) % DOWN];
            largest[i] = pack_bf16s(fmaxf(fabsf(v.x), fabsf(v.z)), fmaxf(fabsf(v.y), fabsf(v.w)));
        }
        // Each round halves the fragments that a lane still answers for.
        UNROLLED (round, 3) {
            const int apart = 4 >> round;
            const bool later = tile.thread & 4 * apart;
            UNROLLED (i, apart) {
                const unsigned a = largest[i], b = largest[i + apart];
                largest[i] =
                    larger_bf16s(later ? b : a, __shfl_xor_sync(~0u, later ? a : b, 4 * apart));
            }
        }
        own[128 * batch + tile.start / 16 % 4] = __uint_as_float(largest[0]);
    }
    await_warpgroup(exchange.warpgroup);
    RowScales<COUNT * DOWN> scales;
    UNROLLED (batch, BATCHES) {
        const real4 v = *(const real4 *)(own + 128 * batch);
        scales.words[batch] =
            scales_for(larger_bf16s(larger_bf16s(__float_as_uint(v.x), __float_as_uint(v.y)),
                                    larger_bf16s(__float_as_uint(v.z), __float_as_uint(v.w))));
    }
    return scales;
}

template <Where WHERE, int ROWS, int WIDTH, int STRIDE, int HALVES>
INLINE void write_fragments(Stack<WIDTH, STRIDE, 1, HALVES> to, unsigned lane, unsigned column,
                            const real4 (&words)[ROWS / 8]) {
#if __CUDA_ARCH__ >= 900
    constexpr bool BY_LINE = WHERE == IN_SHARED && HALVES == 2;
#else
    constexpr bool BY_LINE = false;
#endif
    real *own = lane_address(to.members[0], fragment_offset<BY_LINE, HALVES>(lane, column));
    for (const real4 &v : words) {
        if constexpr (BY_LINE)
            store_matrices(own, v);
        else
            own[0] = v.x, own[32] = v.y;
        if constexpr (!BY_LINE && HALVES == 2)
            own[256] = v.z, own[288] = v.w;
        own += STRIDE;
    }
}

// Those of fragments FIRST and on. All four warps have them, and take turns to write.
template <int FIRST, int ROWS, int FRAGMENTS, int WIDTH, int STRIDE, int HALVES>
INLINE void write_unscales(Stack<WIDTH, STRIDE, 1, HALVES> to, unsigned lane, unsigned column,
                           const RowScales<FRAGMENTS> &scales) {
    constexpr int DOWN = ROWS / 8;
    real *const own = lane_address(to.members[0], unscales_at<WIDTH, HALVES>(column) +
                                                      lane / 4 * STRIDE + lane % 4 * 2);
    const unsigned place = opaque(column / 16 % 4 * 256 + lane / 4);
    UNROLLED (i, (FIRST + DOWN - 1) / 8 - FIRST / 8 + 1) {
        const int skipped = 8 * i - FIRST % 8;
        const real2 unscales = unscales_of(scales.words[FIRST / 8 + i]);
        if (place + (skipped - FIRST / DOWN % 4 * 256) < DOWN)
            *(real2 *)(own + skipped * STRIDE) = unscales;
    }
}

// Stores value number INDEX of those, `skipped` columns further on. `copies` are in shared memory.
template <Where WHERE, int INDEX, int ROWS, int COUNT, int WIDTH, int STRIDE, int HALVES,
          class... Copies>
INLINE void store_halves(const real4 (&values)[COUNT][ROWS / 8],
                         const RowScales<COUNT * ROWS / 8> &scales, WarpTile<ROWS, 16> tile,
                         Stack<WIDTH, STRIDE, 1, HALVES> to, int skipped, Copies... copies) {
    constexpr int DOWN = ROWS / 8, FIRST = INDEX * DOWN;
    const unsigned lane = tile.thread % 32, column = tile.start + skipped;
    real4 words[DOWN];
    UNROLLED (strip, DOWN) {
        const int n = FIRST + strip;
        const real2 scale = unpack_bf16s(word_of_group(scales.words[n / 8], n % 8));
        const real4 v = values[INDEX][strip];
        const real2 even = split_pair<HALVES>(v.x * scale.x, v.y * scale.y);
        const real2 odd = split_pair<HALVES>(v.z * scale.x, v.w * scale.y);
        words[strip] = {even.x, odd.x, even.y, odd.y};
    }
    (write_fragments<IN_SHARED, ROWS>(copies, lane, column, words), ...);
    (write_unscales<FIRST, ROWS>(copies, lane, column, scales), ...);
    write_fragments<WHERE, ROWS>(to, lane, column, words);
    write_unscales<FIRST, ROWS>(to, lane, column, scales);
}

// Starts copying a tile buffer to shared memory, where its strips are LENGTH apart.
template <int ROWS, int LENGTH, int WARPS, int WIDTH, int STRIDE, int HALVES>
INLINE void fetch_halves(real *to, Stack<WIDTH, STRIDE, 1, HALVES> from) {
    constexpr int PANELS = (WIDTH + 63) / 64, USED = PANELS * (256 * HALVES + 8);
    const unsigned own = 4 * thread_number();
    const real *const source = lane_address(from.members[0], own);
    to = lane_address(to, own);
    UNROLLED (strip, ROWS / 8)
        UNROLLED (round, (USED + 128 * WARPS - 1) / (128 * WARPS))
            if (const int at = round * 128 * WARPS; at + own < USED)
                start_copy_once(to + (strip * LENGTH + at), source + (strip * STRIDE + at));
}

// Like ColumnFragments, for an outer product whose other operand is too narrow for halves.
template <int WIDTH, int STRIDE, int COUNT, int HALVES, bool EVERY, bool RIGHT>
struct HalfColumnFragments {
    Stack<WIDTH, STRIDE, COUNT, HALVES> stack;
    int member, start, lane;
    INLINE void seek(int g, int t) { lane = 4 * g + t; }
    INLINE void advance() {}
    INLINE auto at(int step, int, int n) const {
        const Stack<WIDTH, STRIDE, 1, HALVES> from = {{member_at(stack, EVERY ? step : member)}};
        const real4 v =
            load_fragment<ANYWHERE>(from, lane, EVERY ? 0 : step, start + 16 * (RIGHT ? n / 2 : n));
        if constexpr (RIGHT)
            return n % 2 ? real2(v.z, v.w) : real2(v.x, v.y);
        else
            return real4(v.x, v.z, v.y, v.w);
    }
};

struct HalfColumns {
    template <bool EVERY, bool RIGHT, int WIDTH, int STRIDE, int COUNT, int HALVES>
    static INLINE auto of(Stack<WIDTH, STRIDE, COUNT, HALVES> stack, int member, int start) {
        return HalfColumnFragments<WIDTH, STRIDE, COUNT, HALVES, EVERY, RIGHT>{stack, member,
                                                                               start};
    }
};
