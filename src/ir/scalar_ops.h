/* The pointwise functions that are too long for a row of the table, for the interpreter and for
 * kernels alike. The includer defines `real`, `integer` and SCALAR, the qualifiers of a function.
 */

/* As in NumPy, these two give 0 for a divisor of 0. */
SCALAR integer floored_remainder(integer a, integer b) {
    integer rest = b == 0 || b == -1 ? 0 : a % b;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

SCALAR integer floored_quotient(integer a, integer b) {
    if (b == 0 || b == -1) /* which may overflow */
        return (integer)((unsigned long long)a * (unsigned long long)b);
    return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

SCALAR bool is_stray(integer place, integer length) { return place < -length || place >= length; }

SCALAR unsigned cell_bits(real place) {
    return place > -2e9f && place < 2e9f ? (unsigned)(int)place : 0;
}

/* Below 2^24, with the primes of Mueller and others' hash grids. Neighbours along the first axis
 * stay close in memory. */
SCALAR real cell_hash(real x, real y, real z) {
    return (real)((cell_bits(x) ^ cell_bits(y) * 2654435761U ^ cell_bits(z) * 805459861U) &
                  0xffffff);
}

/* Random bits: three whole numbers below 2^24 to one below 2^23, which every type holds exactly. */
SCALAR real hash_bits(real a, real b, real c) {
    unsigned long long bits = (unsigned long long)(unsigned)a << 24 | (unsigned)b;
    for (int round = 0; round < 3; round++) {
        bits = (bits ^ bits >> 31) * 0xd1342543de82ef95ULL + 0x9e3779b97f4a7c15ULL;
        bits += round == 0 ? (unsigned)c : 0;
    }
    return (real)(unsigned)(bits >> 41);
}

SCALAR unsigned mix_bits(unsigned bits) {
    bits = (bits ^ bits >> 16) * 0x9e3779b1U;
    bits = (bits ^ bits >> 15) * 0xd1342543U;
    return bits ^ bits >> 16;
}

/* The place of `item` in a random order of the numbers up to `last`, for a key of well-mixed bits.
 * It permutes all numbers of that `width` in bits, again and again until one is in range. */
SCALAR unsigned permuted_item(unsigned item, unsigned last, unsigned width, unsigned key) {
    do {
        for (unsigned round = 0; round < 4; round++) {
            unsigned bits = key >> 6 * round;
            item = (item * (bits | 1) + (bits >> 3)) & ((1U << width) - 1);
            item ^= item >> (width + 1) / 2;
        }
    } while (item > last);
    return item;
}

/* A random order of all row numbers, in which any first n are a few runs of neighbours, and so as
 * evenly spread in Halton's sequence. The bits above each bit say whether it flips, but the top one
 * stays, and the lowest three are permuted together. */
SCALAR real shuffled_row(real number, real key) {
    unsigned row = (unsigned)number, salt = mix_bits((unsigned)key);
    unsigned result = (row & ~7U) | permuted_item(row & 7, 7, 3, mix_bits(salt + (row >> 3)));
    for (unsigned bit = 3; row >> (bit + 1); bit++)
        result ^= (mix_bits(salt + (row >> (bit + 1) << 5 | bit) * 0x9e3779b1U) & 1) << bit;
    return (real)result;
}

/* The digits of an integer mirrored at the point, in units of 2^-23. The key permutes all digits
 * but 0, without which large bases would climb in step. */
SCALAR real radical_inverse(real number, real base, real key) {
    unsigned long long mirrored = 0, scale = 1;
    unsigned radix = (unsigned)base, order = mix_bits((unsigned)key), width = 1;
    while ((radix - 2) >> width)
        width++;
    for (unsigned rest = (unsigned)number; rest; rest /= radix) {
        unsigned digit = rest % radix;
        if (radix > 3 && digit)
            digit = 1 + permuted_item(digit - 1, radix - 2, width, order);
        mirrored = mirrored * radix + digit;
        scale *= radix;
    }
    return (real)(unsigned)((mirrored << 23) / scale);
}
