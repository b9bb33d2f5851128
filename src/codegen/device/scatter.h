// Sums that many threads add to, for any target. fuse/patterns/scatters.c explains them.

typedef union {
    real number;
    Pattern bits;
} RealBits;

// The power of two at or below the size of a finite number, and at least the least normal one.
INLINE real binade(real number) {
    const Pattern least = (Pattern)1 << (sizeof(real) == 4 ? 23 : 52);
    RealBits own = {number};
    own.bits &= (Pattern)-1 / 2 & -least;
    own.bits = own.bits ? own.bits : least;
    return own.number;
}

// The greatest binade so far or, once a term is not finite, the sum of such terms.
INLINE void raise_peak(real *peak, real term) {
    const bool finite = term - term == 0;
    term = finite ? binade(term) : term;
    for (RealBits old = {0};;) {
        old.bits = atomic_load_bits((Pattern *)peak);
        const RealBits raised = {!finite                                ? old.number + term
                                 : term > old.number && old.number >= 0 ? term
                                                                        : old.number};
        if (raised.bits == old.bits || old.number != old.number ||
            atomic_swap_bits((Pattern *)peak, old.bits, raised.bits))
            return;
    }
}

// Adds the first digit of term / peak in that base or, with `second`, the one after it.
INLINE void add_digit(integer *sum, real term, real peak, real base, bool second) {
    const real scaled = term / peak * base, digit = rint(scaled);
    const real wanted = second ? (real)rint((scaled - digit) * base) : digit;
    if (wanted - wanted == 0 && wanted != 0)
        atomic_add_integer(sum, (integer)wanted);
}
