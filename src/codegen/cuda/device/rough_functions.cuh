// tanh, sigmoid, sine and cosine as the hardware approximates them, for the precision f16.

INLINE float jf_tanh(float x) { return rough_tanh(x); }

INLINE float jf_sigmoid(float x) { return rough_reciprocal(1.0f + rough_exp2(-1.44269504f * x)); }

INLINE float jf_sinpi(float x) { return rough_sin(3.14159274f * x); }

INLINE float jf_cospi(float x) { return rough_cos(3.14159274f * x); }

template <class Value> INLINE void sine_cosine(Value x, Value *sine, Value *cosine) {
    EACH_LANE(lane, Value) {
        LANE(*sine, lane) = rough_sin(LANE(x, lane));
        LANE(*cosine, lane) = rough_cos(LANE(x, lane));
    }
}
