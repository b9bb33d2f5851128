// How the body of a tile's task meets memory, a fragment at a time.

// A thread's elements of a fragment: two rows by two neighbouring columns, which a real4 holds with
// the rows running fastest. All derivatives of a point and a neuron thus meet in one thread. `down`
// and `across` lead from a warp's first fragment to this one, and are constants.
template <int WIDTH> struct Place { int row, other_row, column, down, across; };

enum { SINGLES, PAIRS }; // whether a row's two elements are neighbours in memory, and aligned

#define COLUMNS_AT(at) PAIR_COUNT(WIDTH, 16, at.column + at.across)

template <bool PACKED, int WIDTH, class Down, class Across>
INLINE real4 load(Place<WIDTH> at, const real *from, Down down, Across across) {
    from += at.down * down + at.across * across;
    const real2 a =
        load_pair<PACKED>(from + (at.row * down + at.column * across), across, COLUMNS_AT(at));
    const real2 b = load_pair<PACKED>(from + (at.other_row * down + at.column * across), across,
                                      COLUMNS_AT(at));
    return {a.x, b.x, a.y, b.y};
}

// Rows from `live_rows` on are past the end of the data, and read as 0.
template <bool PACKED, int WIDTH, class Down, class Across>
INLINE real4 load_live(Place<WIDTH> at, int live_rows, const real *from, Down down, Across across) {
    from += at.down * down + at.across * across;
    const real2 a = load_pair<PACKED>(from + (at.row * down + at.column * across), across,
                                      at.row + at.down < live_rows ? COLUMNS_AT(at) : 0);
    const real2 b = load_pair<PACKED>(from + (at.other_row * down + at.column * across), across,
                                      at.other_row + at.down < live_rows ? COLUMNS_AT(at) : 0);
    return {a.x, b.x, a.y, b.y};
}

template <bool PACKED> INLINE void store_pair(real *to, real first, real second, int count) {
    if (PACKED && count >= 2) {
        *(real2 *)to = {first, second};
    } else if (count > 0) {
        to[0] = first;
        if (count > 1)
            to[1] = second;
    }
}

template <bool PACKED, int WIDTH>
INLINE void store(Place<WIDTH> at, real *to, int stride, real4 v) {
    to += at.down * stride + at.across;
    store_pair<PACKED>(to + (at.row * stride + at.column), v.x, v.z, COLUMNS_AT(at));
    store_pair<PACKED>(to + (at.other_row * stride + at.column), v.y, v.w, COLUMNS_AT(at));
}

template <bool PACKED, int WIDTH>
INLINE void store_live(Place<WIDTH> at, int live_rows, real *to, int stride, real4 v) {
    to += at.down * stride + at.across;
    store_pair<PACKED>(to + (at.row * stride + at.column), v.x, v.z,
                       at.row + at.down < live_rows ? COLUMNS_AT(at) : 0);
    store_pair<PACKED>(to + (at.other_row * stride + at.column), v.y, v.w,
                       at.other_row + at.down < live_rows ? COLUMNS_AT(at) : 0);
}

// For a tile buffer that is summed over rows.
template <int WIDTH>
INLINE void clear_dead_rows(Place<WIDTH> at, int live_rows, real *to, int stride) {
    to += at.down * stride + at.across + at.column;
    if (at.row + at.down >= live_rows)
        store_pair<false>(to + at.row * stride, 0, 0, COLUMNS_AT(at));
    if (at.other_row + at.down >= live_rows)
        store_pair<false>(to + at.other_row * stride, 0, 0, COLUMNS_AT(at));
}

// For a tile buffer in registers, whose columns past its width must hold zeros.
template <int WIDTH> INLINE real4 within_width(Place<WIDTH> at, real4 v) {
    const int count = PAIR_COUNT(WIDTH, 8, at.column + at.across);
    return {count > 0 ? v.x : 0, count > 0 ? v.y : 0, count > 1 ? v.z : 0, count > 1 ? v.w : 0};
}

// Calls element(lane, row, column) for each of a thread's elements that is within the width.
template <int WIDTH, class Element> INLINE real4 collect(Place<WIDTH> at, Element element) {
    real4 v;
    UNROLLED (lane, 4) {
        const int row = (lane % 2 ? at.other_row : at.row) + at.down;
        LANE(v, lane) =
            lane / 2 < COLUMNS_AT(at) ? element(lane, row, at.column + at.across + lane / 2) : 0;
    }
    return v;
}

template <int WIDTH>
INLINE real4 count_fragment(Place<WIDTH> at, long long first, long long down, long long across) {
    return collect(at,
                   [=](int, int row, int j) { return (real)(first + row * down + j * across); });
}

// A load, moved on by `length` elements times `numbers`.
template <int WIDTH>
INLINE real4 gather_fragment(Place<WIDTH> at, int live_rows, const real *from, long long down,
                             long long across, real4 numbers, long long length) {
    return collect(at, [&](int lane, int row, int j) {
        return row < live_rows
                   ? from[row * down + j * across + (long long)LANE(numbers, lane) * length]
                   : 0;
    });
}

template <int WIDTH>
INLINE real4 pick_fragment(Place<WIDTH> at, const real *from, int stride, const short *sources) {
    return collect(at, [=](int, int row, int j) {
        return sources[j] < 0 ? 0 : from[row * stride + sources[j]];
    });
}

// Column j reduces COUNT columns of a tile buffer, from j * COUNT on.
template <class Reducer, int COUNT, int WIDTH>
INLINE real4 reduce_fragment(Place<WIDTH> at, const real *from, int stride) {
    return collect(at, [=](int, int row, int j) {
        return reduce_elements<Reducer, COUNT>(from + row * stride + j * COUNT, 1);
    });
}

// Where each point has DIRECTIONS rows: the same place, with offsets for rows. Those past the end
// repeat the last point.
template <int POINTS, int DIRECTIONS, int WIDTH>
INLINE Place<WIDTH> by_point(Place<WIDTH> at, int live_points, int point_stride,
                             int direction_stride) {
    const auto offset = [=](unsigned row) {
        if constexpr (POINTS == 1)
            return min((int)row, DIRECTIONS - 1) * direction_stride;
        else
            return min((int)(row / DIRECTIONS), live_points - 1) * point_stride +
                   (int)(row % DIRECTIONS) * direction_stride;
    };
    return {offset(at.row + at.down), offset(at.other_row + at.down), at.column, 0, at.across};
}

// Each row reduces the DIRECTIONS rows that its point has in a tile buffer. A tile has few points,
// so the four threads of a column take one point at a time together.
template <class Reducer, int DIRECTIONS, int WIDTH>
INLINE real4 reduce_fragment_directions(Place<WIDTH> at, int live_points, const real *from,
                                        int stride) {
    const int top = (at.row + at.down) & ~7, t = thread_number() % 4, columns = COLUMNS_AT(at);
    from += t * stride + at.column + at.across;
    real4 v = 0;
    NOT_UNROLLED for (int point = top; point < min(top + 8, live_points); point++) {
        real2 total = Reducer::none();
#pragma unroll(DIRECTIONS > 128 ? 16 : 32)
        for (int first = 0; first < DIRECTIONS; first += 4)
            if (DIRECTIONS % 4 == 0 || first + t < DIRECTIONS)
                accumulate<Reducer>(
                    total, load_pair<(WIDTH > 1)>(from + (point * DIRECTIONS + first) * stride, 1,
                                                  columns));
        total = reduce_threads<Reducer, 4, 1>(total);
        if (point == at.row + at.down)
            v.x = total.x, v.z = total.y;
        if (point == at.other_row + at.down)
            v.y = total.x, v.w = total.y;
    }
    return v;
}
