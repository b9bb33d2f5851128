// ---- Tile regions.
//
// A slot is a value for each of a tile's rows, in shared memory. Within a stage, warps take the
// items of each task in turn, starting from a given warp. An item is patches of 8 rows by 16
// columns, of which a thread holds two rows by two neighbouring columns: so all channels of a point
// and a neuron meet in one thread.

#define chip chip_memory() // slots are known by their offsets in it

constexpr __device__ int slot_pitch(int width) {
    return width == 1 ? 1 : (width + 7) / 16 * 16 + 8;
}

template <int ROWS> INLINE int live_among(long long left) { return left < ROWS ? (int)left : ROWS; }

// The first of these that a warp takes, and whether it has another.
template <int COUNT, int WARPS> struct Turns {
    unsigned thread = thread_number(), number;
    Lane lane = thread;
    bool started = false;
    INLINE Turns(int first_warp) : number((thread / 32 + WARPS - first_warp) % WARPS) {}
    INLINE bool next() {
        if (started && COUNT <= WARPS)
            return false;
        number += started ? WARPS : 0;
        started = true;
        return COUNT == WARPS || number < COUNT;
    }
};

constexpr bool SINGLES = false, PAIRS = true, LIVE_ROWS = true;

// A thread's elements of a loop: ROWS rows (1 or 2) by as many columns, the rows running fastest.
// Rows from `live_rows` on are past the end of the data; slots have room for them, buffers not.
template <int WIDTH, int ROWS> struct Place {
    using Value = Vec<ROWS * ROWS>;
    int first_rows[ROWS], first_column; // in the item's first patch
    int down, across, live_rows;        // the first two are constants

    INLINE int row(int i) const { return first_rows[i] + down; }
    INLINE int column() const { return first_column + across; }

    template <class T, class Row, class Column>
    INLINE T *address(T *corner, int i, Row row_stride, Column column_stride) const {
        return corner + opaque(first_rows[i] * row_stride + first_column * column_stride) +
               (down * row_stride + across * column_stride);
    }

    INLINE int columns() const { return ROWS == 1 ? 1 : pair_count<WIDTH, 16>(column()); }

    template <class Element> INLINE Value collect(Element element) const {
        Value x;
        EACH(j, ROWS,
             EACH(i, ROWS, x.v[j * ROWS + i] = j < columns() ? element(row(i), column() + j) : 0));
        return x;
    }

    template <bool PACKED = false, bool LIVE = false, class Row, class Column>
    INLINE Value load(const real *from, Row row_stride, Column column_stride) const {
        Value x;
        EACH(i, ROWS, {
            const int count = LIVE && row(i) >= live_rows ? 0 : columns();
            const Vec<2> pair = load_pair<PACKED>(address(from, i, row_stride, column_stride),
                                                  column_stride, count);
            EACH(j, ROWS, x.v[j * ROWS + i] = pair.v[j]);
        });
        return x;
    }

    template <bool PACKED = false, bool LIVE = false>
    INLINE void store(real *to, int row_stride, Value x) const {
        EACH(i, ROWS, {
            const int count = LIVE && row(i) >= live_rows ? 0 : columns();
            real *const first = address(to, i, row_stride, 1);
            const Vec<2> pair = Vec<2>::gather(x.v + i, ROWS == 2 ? 2 : 0);
            if (PACKED && count >= 2)
                pair.store(first);
            else
                EACH(j, ROWS, if (j < count) first[j] = pair.v[j]);
        });
    }

    INLINE Value within_width(Value x) const {
        EACH(e, ROWS * ROWS, x.v[e] = e / ROWS < columns() ? x.v[e] : 0);
        return x;
    }

    // For a slot that is summed over rows.
    INLINE Value live_only(Value x) const {
        EACH(e, ROWS * ROWS, x.v[e] = row(e % ROWS) < live_rows ? x.v[e] : 0);
        return x;
    }

    INLINE Value count_from(long long first, long long row_step, long long column_step) const {
        return collect(
            [&](int row, int j) { return (real)(first + row * row_step + j * column_step); });
    }

    // A load, moved on by `length` elements times `numbers`.
    INLINE Value take(const real *from, long long row_stride, long long column_stride,
                      Value numbers, long long length) const {
        Value x;
        EACH(e, ROWS * ROWS, {
            const long long at = row(e % ROWS) * row_stride + (column() + e / ROWS) * column_stride;
            x.v[e] = row(e % ROWS) < live_rows && e / ROWS < columns()
                         ? from[at + (long long)numbers.v[e] * length]
                         : 0;
        });
        return x;
    }

    INLINE Value pick(const real *slot, int pitch, const short *sources) const {
        return collect(
            [&](int row, int j) { return sources[j] < 0 ? 0 : slot[row * pitch + sources[j]]; });
    }

    template <Fold FOLD, int COUNT> INLINE Value fold(const real *slot, int pitch) const {
        return collect([&](int row, int j) {
            Vec<1> total(fold_start<FOLD>());
#pragma unroll 8
            for (int k = 0; k < COUNT; k++)
                total = fold_in<FOLD>(total, Vec<1>(slot[row * pitch + j * COUNT + k]));
            return total.v[0];
        });
    }
};

// A loop of width 1: a thread for each row.
template <int TILE_ROWS, int WARPS> struct EachRow : Turns<(TILE_ROWS + 31) / 32, WARPS> {
    using Turns<(TILE_ROWS + 31) / 32, WARPS>::Turns;
    INLINE int row() const { return this->number * 32 + this->thread % 32; }
    INLINE bool next_row() { return this->next() && row() < TILE_ROWS; }
    INLINE Place<1, 1> place(int live_rows) const { return {{row()}, 0, 0, 0, live_rows}; }
};

template <int ACROSS, int DOWN, int STACK> struct Products {
    Vec<4> patches[ACROSS][STACK * DOWN];
    INLINE Vec<4> at(int member, int patch) const {
        return patches[patch / DOWN][member * DOWN + patch % DOWN];
    }
};

// A loop over TILE_ROWS by WIDTH, in items of ROWS by COLUMNS.
template <int TILE_ROWS, int WIDTH, int ROWS, int COLUMNS, int WARPS>
struct Item : Turns<(WIDTH + COLUMNS - 1) / COLUMNS * TILE_ROWS / ROWS, WARPS> {
    static constexpr int ACROSS = COLUMNS / 16, DOWN = ROWS / 8, PATCHES = ACROSS * DOWN;
    static constexpr int PER_ROW = (WIDTH + COLUMNS - 1) / COLUMNS;
    using Turns<PER_ROW * TILE_ROWS / ROWS, WARPS>::Turns;

    INLINE int first_row() const { return this->number / PER_ROW * ROWS; }
    INLINE int first_column() const { return this->number % PER_ROW * COLUMNS; }

    INLINE Place<WIDTH, 2> place(int patch, int live_rows) const {
        const int row = first_row(), t = this->lane.t;
        return {{row + patch_row(2 * t), row + patch_row(2 * t + 1)},
                first_column() + 2 * this->lane.g,
                patch % DOWN * 8,
                patch / DOWN * 16,
                live_rows};
    }

    // Each slot times the same weights.
    template <Math MATH, int DEPTH, Packing PACKING, class Index, class... Slots>
    INLINE auto multiply(Weights<DEPTH, WIDTH, PACKING, Index> weights, Slots... slots) const {
        const int stack[] = {slots...};
        constexpr int STACK = sizeof...(Slots);
        Sums<MATH, ACROSS, STACK * DOWN> sums;
        sums.template add<(DEPTH + 7) / 8>(
            this->lane,
            [&](int step, int i, int g, int t) {
                return weights.fragment(first_column(), step, i, g, t);
            },
            [&](int step, int j, int g, int t) {
                constexpr int PITCH = slot_pitch(DEPTH);
                const real *const own = chip + opaque((first_row() + patch_row(g)) * PITCH + 2 * t);
                return load_pair<true>(own + (stack[j / DOWN] + j % DOWN * 8 * PITCH + 8 * step), 1,
                                       pair_count<DEPTH, 8>(8 * step + 2 * t));
            });
        Products<ACROSS, DOWN, STACK> products;
        UNROLLED (j, STACK * DOWN)
            EACH(i, ACROSS, products.patches[i][j] = sums.patch(i, j));
        return products;
    }
};

// A thread's two rows by two columns of a slot's patch, the columns running fastest.
template <int WIDTH>
INLINE Vec<4> slot_square(int slot, int down, int start, int across, int g, int t) {
    constexpr int PITCH = slot_pitch(WIDTH);
    const int columns = pair_count<WIDTH, 16>(start + 16 * across + 2 * g);
    Vec<4> x;
    EACH(i, 2, {
        const real *const own = chip + opaque(patch_row(2 * t + i) * PITCH + start + 2 * g);
        load_pair<true>(own + (slot + 8 * down * PITCH + 16 * across), 1, columns)
            .scatter(x.v + 2 * i, 1);
    });
    return x;
}

struct SlotPair {
    int left, right;
};

enum Adder { IN_REGISTERS, IN_CACHE }; // where a tile's sum meets those of earlier tiles

template <bool CACHE_ADDS, int N> INLINE void update_part(real *part, Vec<N> x, bool first_tile) {
    if constexpr (CACHE_ADDS) {
        if (!first_tile)
            return add_in_cache(part, x.v);
    }
    x.store(part);
}

// A team's blocks are neighbours.
template <int TEAM> INLINE int team_member() { return blockIdx.x % TEAM; }

// Adds the sum over pairs of left^T right to the team's part, HEIGHT by WIDTH, in items of ROWS
// by COLUMNS, which its blocks take in turn. A thread holds two rows of four neighbouring columns
// of every 16 by 16.
template <Math MATH, Adder ADDER, int TILE_ROWS, int HEIGHT, int WIDTH, int ROWS, int COLUMNS,
          int WARPS, int TEAM, class... Pairs>
INLINE void add_outer_products(int first_warp, real *part, bool first_tile, Pairs... pairs) {
    constexpr int ACROSS = ROWS / 16, DOWN = COLUMNS / 8, PER_ROW = (WIDTH + COLUMNS - 1) / COLUMNS;
    constexpr int STEPS_PER_PAIR = TILE_ROWS / 8;
    constexpr int VECTOR = WIDTH % 4 == 0 ? 16 / sizeof(real) : WIDTH % 2 ? 1 : 2;
    constexpr bool CACHE_ADDS = ADDER == IN_CACHE && VECTOR == 4;
    const SlotPair all[] = {pairs...};
    const auto pair_of = [&](int step) {
        SlotPair pair = all[0];
        UNROLLED (i, (int)sizeof...(Pairs))
            pair = step >= i * STEPS_PER_PAIR ? all[i] : pair;
        return pair;
    };

    constexpr int ITEMS = (HEIGHT + ROWS - 1) / ROWS * PER_ROW;
    for (Turns<(ITEMS + TEAM - 1) / TEAM, WARPS> turn(first_warp); turn.next();) {
        const unsigned item = turn.number * TEAM + team_member<TEAM>();
        if (ITEMS % TEAM && item >= ITEMS)
            break;
        const int top = item / PER_ROW * ROWS, start = item % PER_ROW * COLUMNS;
        const int row = top + 2 * turn.lane.g, column = start + 4 * turn.lane.t;
        real *const own = part + opaque(row * WIDTH + column);
        const auto spread = [](int n, int together) { return n / together * 16 + n % together; };
        const auto exists = [&](int i, int n) {
            return (HEIGHT % 16 == 0 || row + spread(i, 2) < HEIGHT) &&
                   (WIDTH % 16 == 0 || column + spread(n, 4) < WIDTH);
        };
        Vec<VECTOR> earlier[2 * ACROSS][2 * DOWN / VECTOR]; // loaded first, to arrive meanwhile
        UNROLLED (i, 2 * ACROSS)
            UNROLLED (j, 2 * DOWN / VECTOR) {
                const real *const from = own + (spread(i, 2) * WIDTH + spread(j * VECTOR, 4));
                earlier[i][j] = !CACHE_ADDS && !first_tile && exists(i, j * VECTOR)
                                    ? Vec<VECTOR>::load(from)
                                    : Vec<VECTOR>(-0.0f); // adding this takes no instruction
            }

        Sums<MATH, ACROSS, DOWN> sums;
        sums.template add<STEPS_PER_PAIR * sizeof...(Pairs)>(
            turn.lane,
            [&](int step, int i, int g, int t) {
                return slot_square<HEIGHT>(pair_of(step).left, (unsigned)step % STEPS_PER_PAIR, top,
                                           i, g, t);
            },
            [&](int step, int j, int g, int t) {
                const Vec<4> square = slot_square<WIDTH>(
                    pair_of(step).right, (unsigned)step % STEPS_PER_PAIR, start, j / 2, g, t);
                return Vec<2>::gather(square.v + j % 2, 2);
            });
        UNROLLED (i, 2 * ACROSS)
            UNROLLED (j, 2 * DOWN / VECTOR) {
                EACH(e, VECTOR, {
                    const int n = j * VECTOR + e;
                    earlier[i][j].v[e] +=
                        sums.final_at(i / 2, n / 4 * 2 + n % 2, i % 2 * 2 + n % 4 / 2);
                });
                if (exists(i, j * VECTOR))
                    update_part<CACHE_ADDS>(own + (spread(i, 2) * WIDTH + spread(j * VECTOR, 4)),
                                            earlier[i][j], first_tile);
            }
    }
}

// Folds a slot's live rows into running totals, a thread for each column. After the block's last
// tile they go to its part.
template <Fold FOLD, int TILE_ROWS, int WIDTH, int WARPS>
INLINE void fold_rows(int first_warp, const real *slot, real *totals, real *part, int live_rows,
                      bool first_tile, bool last_tile) {
    for (Turns<(WIDTH + 31) / 32, WARPS> turn(first_warp); turn.next();) {
        const int column = turn.number * 32 + turn.thread % 32;
        if (column >= WIDTH)
            continue;
        Vec<4> sums(fold_start<FOLD>());
#pragma unroll 4
        for (int row = 0; row < TILE_ROWS; row += 4) {
            Vec<4> terms =
                Vec<4>::gather(slot + row * slot_pitch(WIDTH) + column, slot_pitch(WIDTH));
            EACH(i, 4, terms.v[i] = row + i < live_rows ? terms.v[i] : fold_start<FOLD>());
            sums = fold_in<FOLD>(sums, terms);
        }
        Vec<1> total = fold_in<FOLD>(fold_in<FOLD, 1>(sums.v[0], sums.v[1]),
                                     fold_in<FOLD, 1>(sums.v[2], sums.v[3]));
        total = first_tile ? total : fold_in<FOLD, 1>(totals[column], total);
        if (last_tile)
            part[column] = total.v[0];
        else
            totals[column] = total.v[0];
    }
}

// Starts copying ROWS rows of LENGTH elements on chip, PITCH apart, VECTOR elements at a time. The
// block's last THREADS threads do it, since in a small tile they have least else to do.
template <int ROWS, int LENGTH, int PITCH, int VECTOR, int THREADS, int WARPS>
INLINE void start_resident(real *to, const real *from) {
    constexpr unsigned PER_ROW = LENGTH / VECTOR, COUNT = ROWS * PER_ROW;
    const unsigned own = (thread_number() + THREADS) % (32 * WARPS);
    if (own >= THREADS)
        return;
    constexpr unsigned ROUNDS = (COUNT + THREADS - 1) / THREADS;
#pragma unroll(ROUNDS > 4 ? 4 : ROUNDS)
    for (unsigned round = 0; round < ROUNDS; round++) {
        const unsigned i = round * THREADS + own;
        if (COUNT % THREADS == 0 || i < COUNT)
            start_copy<VECTOR * sizeof(real)>(to + i * VECTOR + i / PER_ROW * (PITCH - LENGTH),
                                              from + i * VECTOR);
    }
}
