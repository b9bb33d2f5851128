// Instructions that CUDA C++ reaches only through headers, which NVRTC would need at run time. To
// run kernels on a host, tests replace every definition that has an `asm` with their own.

// Read anew each time. Otherwise every address that a tile's phases make of it is computed before
// the loop over tiles, and takes a register throughout.
INLINE unsigned thread_number() {
    unsigned number;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(number));
    return number;
}

// Hides how a thread's own offset was made. The compiler then leaves constants that are added to it
// for the instructions' offset fields, rather than folding them into a new address each.
template <class Index> INLINE Index opaque(Index offset) {
    if constexpr (sizeof(Index) == 4)
        asm("" : "+r"(offset));
    return offset;
}

// From sm_90 on. It sends the numbers and does not wait, but takes subnormal ones for zero.
template <class Float> INLINE void add_in_cache(Float *to, Float x, Float y, Float z, Float w) {
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ < 1201 // the vector form needs PTX 8.1
    asm volatile("red.global.add.f32 [%0], %1; red.global.add.f32 [%0+4], %2; "
                 "red.global.add.f32 [%0+8], %3; red.global.add.f32 [%0+12], %4;"
#else
    asm volatile("red.global.add.v4.f32 [%0], {%1,%2,%3,%4};"
#endif
                 :
                 : "l"(to), "f"(x), "f"(y), "f"(z), "f"(w)
                 : "memory");
}

INLINE void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900 // this kernel may have started before that one ended
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900 // its blocks may take their places, and wait there
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <int BYTES> INLINE void start_copy(real *to_shared, const real *from) {
#if __CUDA_ARCH__ >= 800
    const unsigned to = (unsigned)__cvta_generic_to_shared(to_shared);
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(from), "n"(BYTES)
                 : "memory");
#else
    for (int i = 0; i < BYTES / (int)sizeof(real); i++)
        to_shared[i] = from[i];
#endif
}

INLINE void prefetch(const real *element) {
    asm volatile("prefetch.global.L1 [%0];" ::"l"(element));
}

INLINE void end_copy_group() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but the latest group of this thread's copies.
INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group 1;" ::: "memory");
#endif
}

INLINE float rough_exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float rough_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float rough_tanh(float x) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float rough_sin(float x) {
    asm("sin.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

INLINE float rough_cos(float x) {
    asm("cos.approx.f32 %0, %0;" : "+f"(x));
    return x;
}

// The nearest number of 11 bits.
INLINE float round_to_tf32(float x) {
    unsigned bits;
#if __CUDA_ARCH__ >= 900
    asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#else
    asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
#endif
    return __uint_as_float(bits);
}

INLINE float pack_halves(float low, float high) {
    unsigned packed;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(packed) : "f"(high), "f"(low));
    return __uint_as_float(packed);
}

// c += a b for a 16 by 8 result, in the fragment layouts of mma.sync.
INLINE void mma_tf32(real4 &c, const real4 &a, const real2 &b) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
                 : "r"(__float_as_uint(a.x)), "r"(__float_as_uint(a.y)), "r"(__float_as_uint(a.z)),
                   "r"(__float_as_uint(a.w)), "r"(__float_as_uint(b.x)), "r"(__float_as_uint(b.y)));
}

// c += a b for a 16 by 8 result. Each element of a and b holds two of K.
INLINE void mma_f16(real4 &c, const real4 &a, const real2 &b) {
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(c.x), "+f"(c.y), "+f"(c.z), "+f"(c.w)
                 : "r"(__float_as_uint(a.x)), "r"(__float_as_uint(a.y)), "r"(__float_as_uint(a.z)),
                   "r"(__float_as_uint(a.w)), "r"(__float_as_uint(b.x)), "r"(__float_as_uint(b.y)));
}

// c += a b for a 16 by 8 result, in the fragment layouts of mma.sync.
INLINE void mma_f64(real4 &c, const real4 &a, const real2 &b) {
#if __CUDA_ARCH__ >= 900
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
#else
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%8}, {%0,%1};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%8}, {%2,%3};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%6}, {%9}, {%0,%1};"
                 "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%7}, {%9}, {%2,%3};"
#endif
                 : "+d"(c.x), "+d"(c.y), "+d"(c.z), "+d"(c.w)
                 : "d"(a.x), "d"(a.y), "d"(a.z), "d"(a.w), "d"(b.x), "d"(b.y));
}
