// ---- Tiles whose warps each take 16 rows through all stages, with no barrier between them.
//
// Rows are the left operand here. A thread's share of a result, two rows by two columns of every 8,
// is then just its share of the next product's operand, so values stay in registers.

constexpr int WARP_ROWS = 16;

constexpr __device__ int patches_of(int width) { return (width + 7) / 8; }

INLINE int warp_number() { return threadIdx.x / 32; }

// A slot in registers. Columns past its width hold zeros.
template <int WIDTH> struct Held { Vec<4> patches[patches_of(WIDTH)]; };

// DEPTH by WIDTH weights on chip: split, rounded or packed once, and in the order that lanes read.
template <Math MATH, int DEPTH, int WIDTH, int OFFSET> struct ReadyWeights {
    static constexpr int STEP_DEPTH = MATH == F16 ? 16 : 8, HALVES = MATH == SPLIT ? 2 : 1;
    static constexpr int STEPS = (DEPTH + STEP_DEPTH - 1) / STEP_DEPTH;
    static constexpr int FRAGMENTS = (STEPS + 1) / 2 * patches_of(WIDTH); // of two steps each

    template <int WARPS, class Down, class Across>
    INLINE void fill(const real *from, Down depth_stride, Across column_stride) const {
        const Lane lane = threadIdx.x;
#pragma unroll 4
        for (int number = warp_number(); number < FRAGMENTS; number += WARPS) {
            const int column = number % patches_of(WIDTH) * 8 + lane.g;
            const auto weight = [&](int depth) {
                depth += number / patches_of(WIDTH) * 2 * STEP_DEPTH + 2 * lane.t;
                return depth < DEPTH && column < WIDTH
                           ? from[depth * depth_stride + column * column_stride]
                           : 0;
            };
            Vec<2> steps[2];
            EACH(s, 2, EACH(w, 2, {
                     const int first = MATH == F16 ? 16 * s + 8 * w : 8 * s + w;
                     steps[s].v[w] = MATH == F16 ? pack_halves(weight(first), weight(first + 1))
                                                 : weight(first);
                 }));
            Prepared<MATH, 2> b;
            b.set(steps[0], steps[1]);
            store_packed(own(number, 0), {b.high[0][0], b.high[0][1], b.high[1][0], b.high[1][1]});
            if constexpr (MATH == SPLIT)
                store_packed(own(number, 1), {b.low[0][0], b.low[0][1], b.low[1][0], b.low[1][1]});
        }
    }

    INLINE Prepared<MATH, 2> fragment(int step, int patch) const {
        Prepared<MATH, 2> b;
        EACH(half, HALVES, {
            const Vec<4> x = Vec<4>::load(own(step / 2 * patches_of(WIDTH) + patch, half));
            EACH(e, 4, (half ? b.low : b.high)[e / 2][e % 2] = x.v[e]);
        });
        return b;
    }

  private:
    static INLINE real *own(int number, int half) {
        return chip + threadIdx.x % 32 * 4 + (OFFSET + (number * HALVES + half) * 128);
    }
};

// One step of a held slot as the left operand.
template <Math MATH, int WIDTH> INLINE Vec<4> left_step(const Held<WIDTH> &held, int step) {
    const auto patch = [&](int i) { return i < patches_of(WIDTH) ? held.patches[i] : Vec<4>(0); };
    if (MATH != F16)
        return patch(step);
    Vec<4> x;
    EACH(e, 4, {
        const Vec<4> square = patch(2 * step + e / 2);
        x.v[e] = pack_halves(square.v[e % 2], square.v[e % 2 + 2]);
    });
    return x;
}

// A loop over a warp's rows by WIDTH.
template <int WIDTH> struct WarpItem {
    static constexpr int PATCHES = patches_of(WIDTH);
    Lane lane = threadIdx.x;

    INLINE Place<WIDTH, 2> place(int patch, int live_rows) const {
        return {{lane.g, lane.g + 8}, 2 * lane.t, 0, 8 * patch, live_rows};
    }

    // Each slot times the same weights.
    template <Math MATH, int DEPTH, int OFFSET, class... Slots>
    INLINE auto multiply(ReadyWeights<MATH, DEPTH, WIDTH, OFFSET> weights,
                         const Slots &...slots) const {
        const Held<DEPTH> *const stack[] = {&slots...};
        constexpr int STACK = sizeof...(Slots), STEPS = weights.STEPS;
        Sums<MATH, STACK, PATCHES> sums;
        UNROLLED (pair, (STEPS + 1) / 2) {
            Prepared<MATH, 4> a[STACK];
            UNROLLED (i, STACK)
                a[i].set(left_step<MATH>(*stack[i], 2 * pair),
                         left_step<MATH>(*stack[i], 2 * pair + 1));
            UNROLLED (j, PATCHES) {
                const Prepared<MATH, 2> b = weights.fragment(2 * pair, j);
                UNROLLED (i, STACK) {
                    if (STEPS % 2 && pair == STEPS / 2)
                        sums.template add_to_patch<1>(i, j, a[i], b);
                    else
                        sums.template add_to_patch<2>(i, j, a[i], b);
                }
            }
        }
        Products<PATCHES, 1, STACK> products;
        UNROLLED (j, PATCHES)
            UNROLLED (i, STACK)
                EACH(e, 4, products.patches[j][i].v[e] = sums.at(i, j, e % 2 * 2 + e / 2));
        return products;
    }
};

// For a slot that lies on chip, because some of its columns pass between threads.
template <int WIDTH> INLINE Held<WIDTH> hold(const real *slot) {
    const WarpItem<WIDTH> item;
    Held<WIDTH> held;
    UNROLLED (patch, item.PATCHES)
        held.patches[patch] =
            item.place(patch, WARP_ROWS).template load<PAIRS>(slot, slot_pitch(WIDTH), 1);
    return held;
}
