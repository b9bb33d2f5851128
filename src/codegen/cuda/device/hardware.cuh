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

// An infinity becomes the largest f16.
INLINE float pack_finite_halves(float low, float high) {
    unsigned packed;
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ < 1201 // saturating needs PTX 8.1
    asm("{.reg .b32 end; cvt.rn.f16x2.f32 %0, %1, %2; mov.b32 end, 0x7bff7bff; "
        "min.f16x2 %0, %0, end; mov.b32 end, 0xfbfffbff; max.f16x2 %0, %0, end;}"
#else
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;"
#endif
        : "=r"(packed)
        : "f"(high), "f"(low));
    return __uint_as_float(packed);
}

INLINE real2 unpack_halves(float packed) {
    real2 both;
    asm("{.reg .f16 low, high; mov.b32 {low, high}, %2; cvt.f32.f16 %0, low; cvt.f32.f16 %1, high;}"
        : "=f"(both.x), "=f"(both.y)
        : "r"(__float_as_uint(packed)));
    return both;
}

// Of two pairs.
INLINE float multiply_f16s(float a, float b) {
    unsigned product;
    asm("mul.rn.f16x2 %0, %1, %2;"
        : "=r"(product)
        : "r"(__float_as_uint(a)), "r"(__float_as_uint(b)));
    return __uint_as_float(product);
}

// Of two pairs. A NaN loses.
INLINE unsigned larger_bf16s(unsigned a, unsigned b) {
    asm("max.bf16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

// Lane 4 g + t gets the word of lane 4 * group + t.
INLINE unsigned word_of_group(unsigned word, int group) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 0x31f, -1;" : "+r"(word) : "r"(4 * group));
    return word;
}

INLINE unsigned shared_address(const real *element) {
    return (unsigned)__cvta_generic_to_shared(element);
}

// Four 8 by 8 matrices of f16 in shared memory. Lane 8 i + j gives line j of matrix i.
template <bool TRANSPOSED> INLINE real4 load_matrices(const real *line) {
    unsigned x, y, z, w;
    if constexpr (TRANSPOSED)
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(shared_address(line))
                     : "memory");
    else
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(x), "=r"(y), "=r"(z), "=r"(w)
                     : "r"(shared_address(line))
                     : "memory");
    return {__uint_as_float(x), __uint_as_float(y), __uint_as_float(z), __uint_as_float(w)};
}

INLINE void store_matrices(real *line, real4 words) {
#if __CUDA_ARCH__ >= 900
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};"
                 :
                 : "r"(shared_address(line)), "r"(__float_as_uint(words.x)),
                   "r"(__float_as_uint(words.y)), "r"(__float_as_uint(words.z)),
                   "r"(__float_as_uint(words.w))
                 : "memory");
#endif
}

// 16 bytes, which pass the first-level cache by. Zeros stand in for those that do not exist.
INLINE void start_copy_once(real *to_shared, const real *from, bool exists = true) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(shared_address(to_shared)), "l"(from), "r"(exists ? 16 : 0)
                 : "memory");
}

INLINE void await_all_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

// A barrier for the four warps of that number.
INLINE void await_warpgroup(unsigned number) {
    asm volatile("bar.sync %0, 128;" ::"r"(number + 1) : "memory");
}

// wgmma reads shared memory by a path of its own. This goes between a store and the next barrier.
INLINE void show_to_wgmma() {
#if __CUDA_ARCH__ == 900
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

INLINE void open_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

INLINE void close_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Until only so many groups are LEFT.
template <int LEFT> INLINE void await_wgmmas() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LEFT) : "memory");
}

// Tells the compiler that the old value is not needed.
INLINE void discard(real4 &v) { asm volatile("" : "=f"(v.x), "=f"(v.y), "=f"(v.z), "=f"(v.w)); }

// Keeps the compiler from reading a value before this point.
INLINE void pin(real4 &v) {
    asm volatile("" : "+f"(v.x), "+f"(v.y), "+f"(v.z), "+f"(v.w)::"memory");
}

// Likewise, from computing one later.
INLINE void pin_words(real4 &v) {
    unsigned x = __float_as_uint(v.x), y = __float_as_uint(v.y), z = __float_as_uint(v.z),
             w = __float_as_uint(v.w);
    asm volatile("" : "+r"(x), "+r"(y), "+r"(z), "+r"(w)::"memory");
    v = {__uint_as_float(x), __uint_as_float(y), __uint_as_float(z), __uint_as_float(w)};
}
