// Matmul regions. A job computes a block of the result. For each share of K it packs one operand as
// strips, whose lanes run `across` the block, and the other as plain numbers.

typedef struct {
    index first;
    int count;
} Span;

INLINE Span span_of(index length, index number, int size) {
    return (Span){number * size, least(length - number * size, size)};
}

OUTLINED void span_clear(vec *results, int stride, Span across, Span down) {
    for (int strip = 0; strip * LANES < across.count; strip++)
        for (int i = 0; i < down.count; i++)
            results[strip * stride + i] = splat(0);
}

INLINE void span_multiply(vec *results, int result_stride, const vec *strips, int strip_stride,
                          Span across, const vec *numbers, Span down, Span k, int k_stride,
                          int down_stride) {
    const real *const piece = (const real *)numbers;
    const Factors factors = {&piece, 1, k.count, k_stride, down_stride};
    multiply_evenly(results, result_stride, strips, strip_stride,
                    (across.count + LANES - 1) / LANES, &factors, down.count, true);
}

// For an operand that is contiguous along K, and so was packed by it: each square of LANES vectors
// holds LANES steps of K in each vector.
OUTLINED void span_turn(vec *strips, int stride, Span across, Span k) {
    for (int strip = 0; strip * LANES < across.count; strip++) {
        for (int step = 0; step < k.count; step += LANES) {
            vec *const square = strips + strip * stride + step;
            for (int i = across.count - strip * LANES; i < LANES; i++)
                square[i] = splat(0);
            transpose((real *)square, LANES, (const real *)square, LANES);
        }
    }
}
