// Matmuls, for tiles and matmul regions alike.
//
// One operand comes as strips: a strip is an array of vectors, one for each step of K. The
// other is read a number at a time, at any strides. The result is a strip again, with a vector for
// each column. A few strips by a few columns of it are summed in registers.

enum { MOST_STRIPS = REGISTERS >= 32 ? 4 : 3, MOST_COLUMNS = 8 };

// The operand that is read by numbers. Its K may lie in several pieces of equal length.
typedef struct {
    const real *const *pieces;
    int piece_count, k;
    index k_stride, column_stride;
} Factors;

// `strips` and `columns` are constants, so that the sums are registers.
INLINE void multiply_fragment(int strips, int columns, vec *const *out, const vec *const *in,
                              const Factors *factors, int column, bool adds) {
    const index k_stride = factors->k_stride, column_stride = factors->column_stride;
    vec sums[MOST_COLUMNS][MOST_STRIPS];
    UNROLLED (j, columns)
        UNROLLED (i, strips)
            sums[j][i] = splat(0);
    index k = 0;
    int piece = 0;
    do {
        const real *numbers = factors->pieces[piece] + column * column_stride;
        const index end = k + factors->k;
        do {
            vec terms[MOST_STRIPS];
            UNROLLED (i, strips)
                terms[i] = in[i][k];
            UNROLLED (j, columns) {
                const vec factor = splat(numbers[j * column_stride]);
                UNROLLED (i, strips)
                    sums[j][i] = vec_fma(terms[i], factor, sums[j][i]);
            }
            numbers += k_stride;
        } while (++k < end);
    } while (++piece < factors->piece_count);
    UNROLLED (i, strips) {
        vec *const to = out[i] + column;
        if (adds)
            UNROLLED (j, columns)
                sums[j][i] += to[j];
        UNROLLED (j, columns)
            to[j] = sums[j][i];
    }
}

// The columns whose sums fit beside the operands. On AArch64 gcc loads all the factors first.
#ifdef __aarch64__
#define ROOM(strips) ((REGISTERS - (strips)) / ((strips) + 1))
#else
#define ROOM(strips) ((REGISTERS - 1) / (strips)-1)
#endif

// Fragments as wide as the registers allow, then of 4 columns, then single ones. Eight columns go
// as two fours rather than leave single ones.
#define MULTIPLY_STRIPS(name, strips)                                                              \
    OUTLINED void name(vec *const *out, const vec *const *in, const Factors *factors, int columns, \
                       bool adds) {                                                                \
        enum { WIDE = ROOM(strips) < MOST_COLUMNS ? ROOM(strips) : MOST_COLUMNS };                 \
        int column = 0;                                                                            \
        for (; WIDE > 4 && columns - column >= WIDE && (WIDE == 8 || columns - column != 8);       \
             column += WIDE)                                                                       \
            multiply_fragment(strips, WIDE, out, in, factors, column, adds);                       \
        for (; columns - column >= 4; column += 4)                                                 \
            multiply_fragment(strips, 4, out, in, factors, column, adds);                          \
        for (; column < columns; column++)                                                         \
            multiply_fragment(strips, 1, out, in, factors, column, adds);                          \
    }
MULTIPLY_STRIPS(multiply_1, 1);

MULTIPLY_STRIPS(multiply_2, 2);

MULTIPLY_STRIPS(multiply_3, 3);

MULTIPLY_STRIPS(multiply_4, 4);

// Sets each strip of `out` to that of `in` times the factors, or adds that. K is not 0.
OUTLINED void multiply(vec *const *out, const vec *const *in, int strips, const Factors *factors,
                       int columns, bool adds) {
    for (int groups = (strips + MOST_STRIPS - 1) / MOST_STRIPS; groups > 0; groups--) {
        const int count = strips / groups;
        (count == 1                       ? multiply_1
         : count == 2                     ? multiply_2
         : count == 3 || MOST_STRIPS == 3 ? multiply_3
                                          : multiply_4)(out, in, factors, columns, adds);
        out += count;
        in += count;
        strips -= count;
    }
}

// The same, for strips that lie at even distances.
OUTLINED void multiply_evenly(vec *out, int out_stride, const vec *in, int in_stride, int strips,
                              const Factors *factors, int columns, bool adds) {
    vec *outs[strips];
    const vec *ins[strips];
    for (int i = 0; i < strips; i++) {
        outs[i] = out + i * out_stride;
        ins[i] = in + i * in_stride;
    }
    multiply(outs, ins, strips, factors, columns, adds);
}

// Transposing, which brings an operand into strips.

#define KEEP_LOW(lane, distance) ((lane) & (distance) ? LANES + (lane) - (distance) : (lane))

#define KEEP_HIGH(lane, distance) ((lane) & (distance) ? LANES + (lane) : (lane) + (distance))

#define SWAP_CORNERS(square, distance)                                      \
    UNROLLED (i, LANES)                                                     \
        if (!(i & distance)) {                                              \
            const vec low = square[i], high = square[i + distance];         \
            square[i] = SHUFFLE(low, high, KEEP_LOW, distance);             \
            square[i + distance] = SHUFFLE(low, high, KEEP_HIGH, distance); \
        }

// LANES vectors, which are `from_stride` and `to_stride` numbers apart.
OUTLINED void transpose(real *to, index to_stride, const real *from, index from_stride) {
    vec square[LANES];
    UNROLLED (i, LANES)
        square[i] = *(const LooseVec *)(from + i * from_stride);
    SWAP_CORNERS(square, 1);
#if LANES > 2
    SWAP_CORNERS(square, 2);
#endif
#if LANES > 4
    SWAP_CORNERS(square, 4);
#endif
#if LANES > 8
    SWAP_CORNERS(square, 8);
#endif
    UNROLLED (i, LANES)
        *(LooseVec *)(to + i * to_stride) = square[i];
}
