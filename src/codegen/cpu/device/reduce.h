// Sums, minima and maxima. Their order is fixed, so the same run gives the same bits.

typedef enum { Add, Minimum, Maximum } Reducer;

INLINE vec identity(Reducer reducer) {
    return splat(reducer == Add ? 0 : reducer == Minimum ? REAL_INFINITY : -REAL_INFINITY);
}

INLINE vec combine(Reducer reducer, vec a, vec b) {
    return reducer == Add ? a + b : reducer == Minimum ? vec_minimum(a, b) : vec_maximum(a, b);
}

// Makes the lanes from `lanes` on count for nothing.
INLINE vec first_lanes_only(Reducer reducer, int lanes, vec x) {
    return vec_select(vec_first_lanes(lanes), x, identity(reducer));
}

#define ACROSS(lane, distance) (((lane) ^ (distance)) % LANES)

INLINE real reduce_lanes(Reducer reducer, vec x) {
    x = LANES > 8 ? combine(reducer, x, SHUFFLE(x, x, ACROSS, 8)) : x;
    x = LANES > 4 ? combine(reducer, x, SHUFFLE(x, x, ACROSS, 4)) : x;
    x = LANES > 2 ? combine(reducer, x, SHUFFLE(x, x, ACROSS, 2)) : x;
    return combine(reducer, x, SHUFFLE(x, x, ACROSS, 1))[0];
}

// Reduces `count` loads that are `step` apart, in groups, which keeps rounding errors small.
INLINE vec reduce_loads(Reducer reducer, const real *from, index stride, int lanes, index count,
                        index step) {
    enum { GROUP = 16 };
    vec total = identity(reducer);
    for (index first = 0; first < count; first += GROUP) {
        vec group = identity(reducer);
        for (index i = first; i < least(first + GROUP, count); i++)
            group = combine(reducer, group, load_lanes(from + i * step, stride, lanes));
        total = combine(reducer, total, group);
    }
    return total;
}

OUTLINED vec reduce_partials(Reducer reducer, const real *from, index stride, int lanes,
                             index partials, index partial_stride) {
    if (reducer == Add && stride == 1 && lanes == LANES)
        return reduce_loads(Add, from, 1, LANES, partials, partial_stride);
    return reduce_loads(reducer, from, stride, lanes, partials, partial_stride);
}

INLINE void start_columns(Reducer reducer, real *totals, index count) {
    for (index i = 0; i < count; i++)
        totals[i] = identity(reducer)[0];
}

// With a stride of 0 the lanes are rows of one column.
INLINE void accumulate_columns(Reducer reducer, real *totals, index stride, int lanes, vec x) {
    if (stride == 0)
        *totals = combine(reducer, splat(*totals), splat(reduce_lanes(reducer, x)))[0];
    else
        store_lanes(totals, stride, lanes, combine(reducer, load_lanes(totals, stride, lanes), x));
}

// A reduction reduces short runs of terms in registers, and the runs into one of these, so that a
// sum's error does not grow with its length.
typedef struct {
    double lanes[LANES];
} Total;

INLINE Total total_start(Reducer reducer) {
    Total total;
    for (int lane = 0; lane < LANES; lane++)
        total.lanes[lane] = identity(reducer)[0];
    return total;
}

INLINE vec total_result(const Total *total) { return BY_LANE((real)total->lanes[lane]); }

INLINE void total_add(Reducer reducer, Total *total, vec run) {
    if (reducer != Add)
        run = combine(reducer, total_result(total), run);
    for (int lane = 0; lane < LANES; lane++)
        total->lanes[lane] = reducer == Add ? total->lanes[lane] + run[lane] : run[lane];
}
