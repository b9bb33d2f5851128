/* The pointwise functions that are too long for a row of the table, for the interpreter and for
 * kernels alike. The includer defines the type `integer` and SCALAR, the qualifiers of a function.
 */

/* Random bits: three integers below 2^24 to one below 2^23, which every type holds exactly. */
SCALAR integer hash_bits(integer a, integer b, integer c) {
    unsigned long long bits = (unsigned long long)(unsigned)a << 24 | (unsigned)b;
    for (int round = 0; round < 3; round++) {
        bits = (bits ^ bits >> 31) * 0xd1342543de82ef95ULL + 0x9e3779b97f4a7c15ULL;
        bits += round == 0 ? (unsigned)c : 0;
    }
    return (integer)(unsigned)(bits >> 41);
}

/* The digits of an integer mirrored at the point, in units of 2^-23. */
SCALAR integer radical_inverse(integer number, integer base) {
    unsigned long long mirrored = 0, scale = 1;
    for (unsigned rest = (unsigned)number; rest; rest /= (unsigned)base) {
        mirrored = mirrored * (unsigned)base + rest % (unsigned)base;
        scale *= (unsigned)base;
    }
    return (integer)(unsigned)((mirrored << 23) / scale);
}
