// Outer products of halves, left^T right. The sum runs over rows, so these must share a scale: the
// left operand gives up what each row has less than the largest.

// The exponent of a product of two powers of two, plus 254; or 0 if either is zero.
INLINE int joint_exponent(real a, real b) {
    return a != 0 && b != 0 ? (__float_as_uint(a) + __float_as_uint(b)) >> 23 : 0;
}

INLINE real power_of_two(int biased_exponent) {
    return __int_as_float(max(biased_exponent, 0) << 23);
}

// COUNT strips of a stack in shared memory, from number `first` on. Its members have DOWN each.
template <int COUNT, int DOWN, int WIDTH, int STRIDE, int MEMBERS, int HALVES> struct Strips {
    Stack<WIDTH, STRIDE, MEMBERS, HALVES> stack;
    int first;
    INLINE const real *at(unsigned i) const {
        return member_at(stack, (first + i) / DOWN) + (first + i) % DOWN * STRIDE;
    }
    // Lane 4 g + t has those of rows 2 t and 2 t + 1 of strip g.
    INLINE real2 unscales(unsigned lane, unsigned column) const {
        return *(const real2 *)(at(min((int)lane / 4, COUNT - 1)) +
                                (unscales_at<WIDTH, HALVES>(column) + lane % 4 * 2));
    }
    INLINE void read(real4 (&words)[COUNT], unsigned lane, unsigned column) const {
        UNROLLED (i, COUNT)
            words[i] = read_fragment<IN_SHARED, HALVES>(at(i), 0, lane, column);
    }
};

struct ScaledStrips {
    Halves<real4> steps[4];
    real unscale;
};

// The left operand's words, for the unscales that it and a panel of the right one have.
template <int COUNT>
INLINE ScaledStrips scale_strips(const real4 (&words)[COUNT], real2 left, real2 right) {
    const int upper = joint_exponent(left.x, right.x), lower = joint_exponent(left.y, right.y);
    const int largest = __reduce_max_sync(~0u, max(upper, lower));
    const unsigned factors = __float_as_uint(
        pack_halves(power_of_two(upper - largest + 127), power_of_two(lower - largest + 127)));
    ScaledStrips own = {{}, power_of_two(largest / 2) * power_of_two(largest - largest / 2)};
    UNROLLED (i, COUNT) {
        const real factor = __uint_as_float(word_of_group(factors, i));
        Halves<real4> &step = own.steps[i / 2];
        LANE(step.high, i % 2 * 2) = multiply_f16s(words[i].x, factor);
        LANE(step.high, i % 2 * 2 + 1) = multiply_f16s(words[i].y, factor);
        LANE(step.low, i % 2 * 2) = multiply_f16s(words[i].z, factor);
        LANE(step.low, i % 2 * 2 + 1) = multiply_f16s(words[i].w, factor);
    }
    return own;
}

// By the panel that starts at `column`.
template <class Mma, int COUNT, int DOWN, int WIDTH, int STRIDE, int MEMBERS, int HALVES,
          class Work>
INLINE void multiply_strips(real4 (&sums)[8], ScaledStrips &left,
                            Strips<COUNT, DOWN, WIDTH, STRIDE, MEMBERS, HALVES> right,
                            unsigned lane, unsigned column, Work meanwhile) {
    Mma::template multiply<(COUNT + 1) / 2, 32, false>(
        sums, left.steps,
        [=](int step) {
            const real *const strip = right.at(2 * step);
            return StepMatrices{strip + matrices_at<HALVES>(column), 0,
                                (int)(right.at(min(2 * step + 1, COUNT - 1)) - strip)};
        },
        lane, meanwhile, [] {});
}

INLINE void add_unscaled(real4 (&totals)[8], const real4 (&sums)[8], real unscale) {
    UNROLLED (n, 8)
        totals[n] = {fma(sums[n].x, unscale, totals[n].x), fma(sums[n].y, unscale, totals[n].y),
                     fma(sums[n].z, unscale, totals[n].z), fma(sums[n].w, unscale, totals[n].w)};
}

template <class Mma, int COUNT, int DOWN, int HEIGHT, int LEFT_STRIDE, int WIDTH, int RIGHT_STRIDE,
          int MEMBERS, int HALVES>
INLINE void add_strips(real4 (&totals)[8], WarpTile<16, 64> tile, int first,
                       Stack<HEIGHT, LEFT_STRIDE, MEMBERS, HALVES> left,
                       Stack<WIDTH, RIGHT_STRIDE, MEMBERS, HALVES> right) {
    const unsigned lane = tile.thread % 32;
    const Strips<COUNT, DOWN, HEIGHT, LEFT_STRIDE, MEMBERS, HALVES> lefts = {left, first};
    const Strips<COUNT, DOWN, WIDTH, RIGHT_STRIDE, MEMBERS, HALVES> rights = {right, first};
    const real2 a = lefts.unscales(lane, tile.top), b = rights.unscales(lane, tile.start);
    real4 words[COUNT], sums[8];
    lefts.read(words, lane, tile.top);
    ScaledStrips scaled = scale_strips(words, a, b);
    multiply_strips<Mma>(sums, scaled, rights, lane, tile.start, [] {});
    add_unscaled(totals, sums, scaled.unscale);
}

// Like add_outer_products(). The members of `right` lie in rising order.
template <class Mma, int TILE_ROWS, Adder ADDER, int HEIGHT, int LEFT_STRIDE, int WIDTH,
          int RIGHT_STRIDE, int COUNT, int HALVES>
INLINE void add_outer_halves(real *partial, bool first_tile, WarpTile<16, 64> tile,
                             Stack<HEIGHT, LEFT_STRIDE, COUNT, HALVES> left,
                             Stack<WIDTH, RIGHT_STRIDE, COUNT, HALVES> right) {
    constexpr int DOWN = TILE_ROWS / 8, STRIPS = COUNT * DOWN;
    add_to_partial<ADDER, HEIGHT, WIDTH, 64>(partial, first_tile, tile, [&](real4(&totals)[1][8]) {
        UNROLLED (i, STRIPS / 8)
            add_strips<Mma, 8, DOWN>(totals[0], tile, 8 * i, left, right);
        if constexpr (STRIPS % 8)
            add_strips<Mma, STRIPS % 8, DOWN>(totals[0], tile, STRIPS / 8 * 8, left, right);
    });
}
