// ---- Pointwise functions on scalars. Integers are held as reals.

typedef real integer;

SCALAR real to_real(real a) { return a; }
SCALAR real less(real a, real b) { return a < b ? 1 : 0; }
SCALAR real less_equal(real a, real b) { return a <= b ? 1 : 0; }
SCALAR real equal(real a, real b) { return a == b ? 1 : 0; }
SCALAR real not_equal(real a, real b) { return a != b ? 1 : 0; }
SCALAR real where(real condition, real a, real b) { return condition != 0 ? a : b; }
SCALAR real minimum(real a, real b) { return a < b || a != a ? a : b; }
SCALAR real maximum(real a, real b) { return a > b || a != a ? a : b; }
SCALAR real relu(real a) { return a <= 0 ? 0 : a; }
SCALAR real sign(real a) { return a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a; }
SCALAR real finite_part(real a) { return a - a == 0 ? a : 0; }

/* A product in which a zero on the left silences even a NaN on the right. */
SCALAR real gate(real a, real b) { return a == 0 ? 0 : a * b; }

SCALAR real multiply_add(real a, real b, real c) { return fma(a, b, c); }
SCALAR real multiply_subtract(real a, real b, real c) { return fma(a, b, -c); }
SCALAR real subtract_product(real a, real b, real c) { return fma(-a, b, c); }

SCALAR real sigmoid(real a) {
    real small = exp(-fabs(a));
    return (a < 0 ? small : 1) / (1 + small);
}

SCALAR real softplus(real a) { return relu(a) + log1p(exp(-fabs(a))); }
