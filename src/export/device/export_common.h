// What exported routines share on every target. A strip is LANES rows. Its values lie in WORK vecs,
// and a routine takes up to STRIPS strips at once. The generator defines those two.

typedef int64_t integer;

typedef struct {
    int64_t lanes[LANES];
} ivec;

INLINE ivec integer_splat(int64_t number) {
    ivec x;
    UNROLLED (lane, LANES)
        x.lanes[lane] = number;
    return x;
}

// Lanes past the last row repeat it, so that they raise no exception of their own.
INLINE vec load_rows(const real *from, int64_t stride, int64_t row, int64_t rows) {
    vec x = splat(0);
    if (rows - row >= LANES) {
        UNROLLED (lane, LANES)
            LANE(x, lane) = from[(row + lane) * stride];
        return x;
    }
    for (int lane = 0; row < rows && lane < LANES; lane++)
        LANE(x, lane) = from[(row + lane < rows ? row + lane : rows - 1) * stride];
    return x;
}

INLINE void store_rows(real *to, int64_t stride, int64_t row, int64_t rows, vec x) {
    if (rows - row >= LANES) {
        UNROLLED (lane, LANES)
            to[(row + lane) * stride] = LANE(x, lane);
        return;
    }
    for (int lane = 0; row + lane < rows; lane++)
        to[(row + lane) * stride] = LANE(x, lane);
}

// Whole rows of `width` numbers, in squares of LANES where they can.
OUTLINED void load_wide_rows(vec *to, const real *from, int width, int64_t row, int64_t rows) {
    int column = 0;
    for (; rows - row >= LANES && column + LANES <= width; column += LANES)
        transpose((real *)(to + column), LANES, from + row * width + column, width);
    for (; column < width; column++)
        to[column] = load_rows(from + column, width, row, rows);
}

OUTLINED void store_wide_rows(real *to, vec *from, int width, int64_t row, int64_t rows) {
    int column = 0;
    for (; rows - row >= LANES && column + LANES <= width; column += LANES)
        transpose(to + row * width + column, width, (const real *)(from + column), LANES);
    for (; column < width; column++)
        store_rows(to + column, width, row, rows, from[column]);
}

INLINE ivec integer_load_rows(const int64_t *from, int64_t stride, int64_t row, int64_t rows) {
    ivec x = integer_splat(0);
    for (int lane = 0; row < rows && lane < LANES; lane++)
        x.lanes[lane] = from[(row + lane < rows ? row + lane : rows - 1) * stride];
    return x;
}

INLINE void integer_store_rows(int64_t *to, int64_t stride, int64_t row, int64_t rows, ivec x) {
    for (int lane = 0; lane < LANES && row + lane < rows; lane++)
        to[(row + lane) * stride] = x.lanes[lane];
}

// `strips` and `columns` are constants, so that the sums are registers.
INLINE void matmul_fragment(int strips, int columns, vec *to, vec *from, const real *weights,
                            int k_count) {
    vec sums[8][STRIPS];
    UNROLLED (j, columns)
        UNROLLED (i, strips)
            sums[j][i] = splat(0);
    LOOP for (int64_t k = 0; k < k_count; k++) {
        vec terms[STRIPS];
        UNROLLED (i, strips)
            terms[i] = from[i * WORK + k];
        UNROLLED (j, columns) {
            const vec factor = splat(weights[j * (int64_t)k_count + k]);
            UNROLLED (i, strips)
                sums[j][i] = vec_fma(terms[i], factor, sums[j][i]);
        }
    }
    UNROLLED (j, columns)
        UNROLLED (i, strips)
            to[i * WORK + j] = sums[j][i];
}

INLINE void matmul_strips(int strips, vec *to, vec *from, const real *weights, int k_count,
                          int columns) {
    const int wide = strips == 1 ? columns / 8 * 8 : 0, narrow = columns / 4 * 4;
    LOOP for (int j = 0; j < wide; j += 8)
        matmul_fragment(1, 8, to + j, from, weights + j * k_count, k_count);
    LOOP for (int j = wide; j < narrow; j += 4)
        matmul_fragment(strips, 4, to + j, from, weights + j * k_count, k_count);
    LOOP for (int j = narrow; j < columns; j++)
        matmul_fragment(strips, 1, to + j, from, weights + j * k_count, k_count);
}

// In each strip, to[j] is the sum of from[k] * weights[j][k].
OUTLINED void matmul_rows(int strips, vec *to, vec *from, const real *weights, int k_count,
                          int columns) {
    if (strips == STRIPS)
        matmul_strips(STRIPS, to, from, weights, k_count, columns);
    else
        for (int i = 0; i < strips; i++)
            matmul_strips(1, to + i * WORK, from + i * WORK, weights, k_count, columns);
}
