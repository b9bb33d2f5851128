/* Host versions of the instructions for halves. Like hardware.h, it follows the PTX manual. */
#ifndef JF_STANDIN_HALVES_H
#define JF_STANDIN_HALVES_H

struct real2;
struct real4;

inline float half_at(const void *matrix, int index) {
    static float known[1 << 16];
    const unsigned short bits = static_cast<const unsigned short *>(matrix)[index];
    return known[bits] != 0 ? known[bits] : known[bits] = float(shim_from_half(bits));
}

inline float pack_finite_halves(float low, float high) {
    const auto finite = [](float x) { return x > 65504 ? 65504 : x < -65504 ? -65504 : x; };
    return pack_halves(finite(low), finite(high));
}

template <class Two = real2> inline Two unpack_halves(float packed) {
    unsigned short both[2];
    __builtin_memcpy(both, &packed, sizeof both);
    return {half_at(both, 0), half_at(both, 1)};
}

template <class Two = real2> inline float multiply_f16s(float a, float b) {
    const Two x = unpack_halves<Two>(a), y = unpack_halves<Two>(b);
    return pack_halves(x.x * y.x, x.y * y.y);
}

inline unsigned larger_bf16s(unsigned a, unsigned b) {
    const auto larger = [](unsigned x, unsigned y) {
        return __float_as_uint(max(__uint_as_float(x), __uint_as_float(y)));
    };
    return larger(a << 16, b << 16) >> 16 | larger(a & 0xffff0000u, b & 0xffff0000u);
}

inline unsigned word_of_group(unsigned word, int group) {
    return shim_warp_view(word)[4 * group + threadIdx.x % 4];
}

inline unsigned __cvta_generic_to_shared(const void *element) {
    const auto address = (const char *)element - (const char *)shim_shared_memory();
    if (address < 0 || address >= 1 << 18 || address % 16)
        shim_machine->fault("a matrix is not in shared memory, or not aligned");
    return address;
}

inline const char *shared_at(unsigned address) {
    return static_cast<const char *>(shim_shared_memory()) + address;
}

template <bool TRANSPOSED, class Four = real4> inline Four load_matrices(const float *line) {
    const unsigned *lines = shim_warp_view(__cvta_generic_to_shared(line));
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    unsigned short halves[8];
    for (int i = 0; i < 8; i++) {
        const int along = 2 * t + i % 2;
        const char *own = shared_at(lines[i / 2 * 8 + (TRANSPOSED ? along : g)]);
        __builtin_memcpy(&halves[i], own + 2 * (TRANSPOSED ? g : along), 2);
    }
    return __builtin_bit_cast(Four, halves);
}

template <class Four> inline void store_matrices(float *line, Four words) {
    const unsigned *lines = shim_warp_view(__cvta_generic_to_shared(line));
    for (int i = 0, lane = threadIdx.x % 32; i < 4; i++)
        __builtin_memcpy(const_cast<char *>(shared_at(lines[8 * i + lane / 4])) + lane % 4 * 4,
                         &words.x + i, 4);
}

inline void start_copy_once(void *to_shared, const void *from, bool exists = true) {
    alignas(16) static const char zeros[16] = {};
    start_copy<16>(to_shared, exists ? from : zeros);
}

inline void await_all_copies() {
    for (PendingCopies &pending = pending_copies(); pending.first < pending.end;)
        land_next_copy(pending);
}

inline void await_warpgroup(unsigned number) { shim_machine->synchronize_warpgroup(number); }
inline void show_to_wgmma() {}
inline void close_wgmmas() {}
template <int LEFT> inline void await_wgmmas() {}
template <class Four> inline void pin(Four &) {}
template <class Four> inline void pin_words(Four &) {}
template <class Four> inline void discard(Four &v) { v = __builtin_nanf(""); }

/* All four warps must take part. */
inline void open_wgmmas() { await_warpgroup(threadIdx.x / 128); }

/* With no swizzle, a descriptor has the address, the stride along K and that along N, in 16 bytes.
 */
template <int N_APART, bool TRANSPOSED, bool ADDS, class Four, int N>
inline void start_wgmma(Four (&c)[N], const Four &a, unsigned low) {
    const unsigned long long b = (unsigned long long)N_APART << 32 | low;
    struct Words {
        unsigned short halves[8];
        unsigned long long descriptor;
    } mine = {{}, b};
    __builtin_memcpy(mine.halves, &a, sizeof a);
    const Words *lanes = shim_warp_view(mine);
    if (lanes[0].descriptor != b || b & ~0x3fff3fff3fffull)
        shim_machine->fault("a descriptor differs between lanes, or has stray bits");
    const int g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    float left[2][16];
    for (int i = 0; i < 32; i++) {
        const int row = i / 16, k = i % 16;
        left[row][k] = half_at(lanes[4 * g + k % 8 / 2].halves, (k / 8 * 2 + row) * 2 + k % 2);
    }
    for (int i = 0; i < 2 * N; i++) {
        float *const own = &c[i / 2].x + i % 2;
        double sums[2] = {ADDS ? own[0] : 0, ADDS ? own[2] : 0};
        for (int k = 0, n = 2 * t + i % 2; k < 16; k++) {
            const unsigned matrix = (b & 0x3fff) + k / 8 * (b >> 16 & 0x3fff) + i / 2 * (b >> 32);
            const double right =
                half_at(shared_at(16 * matrix), TRANSPOSED ? k % 8 * 8 + n : n * 8 + k % 8);
            sums[0] += left[0][k] * right, sums[1] += left[1][k] * right;
        }
        own[0] = towards_zero(sums[0]), own[2] = towards_zero(sums[1]);
    }
}

#endif
