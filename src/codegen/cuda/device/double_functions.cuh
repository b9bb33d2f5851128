// tanh, sine and cosine in f64. CUDA's are long, so each has one copy.

OUTLINED double jf_tanh(double x) { return tanh(x); }

OUTLINED double jf_sinpi(double x) { return sinpi(x); }

OUTLINED double jf_cospi(double x) { return cospi(x); }

OUTLINED real2 double_sine_cosine(double x) {
    real2 both;
    sincos(x, &both.x, &both.y);
    return both;
}

template <class Value> INLINE void sine_cosine(Value x, Value *sine, Value *cosine) {
    EACH_LANE(lane, Value) {
        const real2 both = double_sine_cosine(LANE(x, lane));
        LANE(*sine, lane) = both.x;
        LANE(*cosine, lane) = both.y;
    }
}
