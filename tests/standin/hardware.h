/* Host versions of src/codegen/cuda/device/hardware.cuh. The products follow the fragment layouts
 * that the PTX manual gives; only a GPU can show that both read it right. */
#ifndef JF_STANDIN_HARDWARE_H
#define JF_STANDIN_HARDWARE_H

/* The kernel says what `real` is only later. */
#define shared static_cast<real *>(shim_shared_memory())

inline unsigned thread_number() { return threadIdx.x; }
template <class Index> inline Index opaque(Index offset) { return offset; }
inline void follow_previous_kernel() {}
inline void admit_next_kernel() {}

template <class Float> inline void add_in_cache(Float *to, Float x, Float y, Float z, Float w) {
    if ((size_t)to % 16)
        shim_machine->fault("a vector that the cache adds to is not aligned");
    to[0] += x, to[1] += y, to[2] += z, to[3] += w;
}

/* Copies land as late as they may, so that a missing wait reads NaN. */
struct PendingCopies {
    struct {
        void *to;
        const void *from;
        int bytes, group;
    } copies[512];
    int first, end, groups;
};

inline PendingCopies &pending_copies() {
    static PendingCopies of_thread[512];
    return of_thread[threadIdx.x];
}

inline void land_next_copy(PendingCopies &pending) {
    const auto &copy = pending.copies[pending.first++ % 512];
    __builtin_memcpy(copy.to, copy.from, copy.bytes);
}

template <int BYTES> inline void start_copy(void *to_chip, const void *from) {
    PendingCopies &pending = pending_copies();
    if ((size_t)to_chip % BYTES || (size_t)from % BYTES)
        shim_machine->fault("a copy to shared memory is not aligned");
    if (pending.end - pending.first == 512)
        land_next_copy(pending);
    pending.copies[pending.end++ % 512] = {to_chip, from, BYTES, pending.groups};
}

template <class T> inline void prefetch(const T *element) {
    [[maybe_unused]] volatile T copy = *element; // so that a sanitizer sees the address
}

inline void end_copy_group() { pending_copies().groups++; }

inline void await_copies() {
    PendingCopies &pending = pending_copies();
    while (pending.first < pending.end &&
           pending.copies[pending.first % 512].group < pending.groups - 1)
        land_next_copy(pending);
}

inline float rough_exp2(float x) { return exp2(x); }
inline float rough_reciprocal(float x) { return 1 / x; }
inline float rough_tanh(float x) { return tanh(x); }
inline float rough_sin(float x) { return sin(x); }
inline float rough_cos(float x) { return cos(x); }

inline float round_to_tf32(float x) {
    return x != x ? x : __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
}

inline float pack_halves(float low, float high) {
    return __uint_as_float(shim_to_half(low) | unsigned(shim_to_half(high)) << 16);
}

/* As tensor cores round their sums. */
inline float towards_zero(double sum) {
    const float near = float(sum);
    return fabs(double(near)) > fabs(sum) && isfinite(near)
               ? __uint_as_float(__float_as_uint(near) - 1)
               : near;
}

template <class T, int PER_WORD> struct Fragments { T a[4][PER_WORD], b[2][PER_WORD]; };

template <class T, int PER_WORD> inline void warp_product(T *c, Fragments<T, PER_WORD> mine) {
    const Fragments<T, PER_WORD> *lanes = shim_warp_view(mine);
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    for (int e = 0; e < 4; e++) {
        double sum = c[e];
        for (int k = 0; k < 8; k++)
            for (int i = 0; i < PER_WORD; i++)
                sum += double(lanes[4 * g + k % 4].a[e / 2 + k / 4 * 2][i]) *
                       lanes[4 * (2 * t + e % 2) + k % 4].b[k / 4][i];
        c[e] = sizeof(T) == 4 ? towards_zero(sum) : sum;
    }
}

template <class Four, class Two> inline void mma_tf32(Four &c, const Four &a, const Two &b) {
    const auto cut = [](float x) { return __uint_as_float(__float_as_uint(x) & ~0x1fffu); };
    warp_product<float, 1>(&c.x, {{cut(a.x), cut(a.y), cut(a.z), cut(a.w)}, {cut(b.x), cut(b.y)}});
}

template <class Four, class Two = struct real2>
inline void mma_f16(Four &c, const Four &a, const Two &b) {
    Fragments<float, 2> mine;
    for (int i = 0; i < 12; i++) {
        const float word = i < 8 ? (&a.x)[i / 2] : (&b.x)[i / 2 - 4];
        float *const pair = i < 8 ? &mine.a[i / 2][0] : &mine.b[i / 2 - 4][0];
        pair[i % 2] = float(shim_from_half(__float_as_uint(word) >> i % 2 * 16 & 0xffff));
    }
    warp_product(&c.x, mine);
}

template <class Four, class Two> inline void mma_f64(Four &c, const Four &a, const Two &b) {
    warp_product<double, 1>(&c.x, {{a.x, a.y, a.z, a.w}, {b.x, b.y}});
}

#endif
