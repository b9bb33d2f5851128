// Tile regions.

// A lane is a row, and a tile is a few strips of LANES rows. A block takes an even share of the
// tiles, and keeps its sums over rows in the thread's scratch memory until it ends.
typedef struct {
    int room; // the strips that a tile buffer has
    index all_rows, all_tiles;
    index next, end; // the block's tiles
    index first_row;
    int strips, rows; // those in use
} Tile;

// `count` tile buffers, whose strips are `width` vectors long and `stride` apart.
typedef struct {
    vec *const *members;
    int count, width, stride;
} Stack;

INLINE Tile tile_walk(index rows, int room, index block, index blocks) {
    const index fewest = (rows + room * LANES - 1) / (room * LANES);
    const index tiles = fewest > blocks ? fewest : blocks;
    return (Tile){room, rows, tiles, span_start(tiles, block, blocks),
                  span_start(tiles, block + 1, blocks)};
}

// Tiles are as equal as can be, since a last one with a single strip would multiply slowly.
INLINE bool tile_next(Tile *tile) {
    const index strips = (tile->all_rows + LANES - 1) / LANES, number = tile->next++;
    const index first = span_start(strips, number, tile->all_tiles);
    tile->strips = span_start(strips, number + 1, tile->all_tiles) - first;
    tile->first_row = first * LANES;
    tile->rows = least(tile->all_rows - tile->first_row, tile->strips * LANES);
    return number < tile->end && tile->strips > 0;
}

// A tile of one strip as the strips of its directions.
#define BY_DIRECTION(count) ((Tile){.room = (count), .strips = (count)})

#define TILE_LOOP(strip, column, tile, width)           \
    for (index strip = 0; strip < tile.strips; strip++) \
    NOT_UNROLLED for (index column = 0; column < (width); column++)

INLINE vec tile_pick(const vec *strip, int column) { return column < 0 ? splat(0) : strip[column]; }

// For a tile buffer that is summed over rows.
INLINE vec tile_live(const Tile *tile, int strip, vec x) {
    return first_lanes_only(Add, tile->rows - strip * LANES, x);
}

// Fills `width` columns of strips that are `stride` apart. `from` is the first row of all tiles.
OUTLINED void tile_load(const Tile *tile, vec *strip, int stride, int width, const real *from,
                        index down, index across) {
    from += tile->first_row * down;
    for (int left = tile->rows; left > 0; left -= LANES, strip += stride, from += LANES * down) {
        int column = 0;
        for (; left >= LANES && across == 1 && column + LANES <= width; column += LANES)
            transpose((real *)(strip + column), LANES, from + column, down);
        for (; column < width; column++)
            strip[column] = load_lanes(from + column * across, down, least(left, LANES));
    }
}

OUTLINED void tile_store(const Tile *tile, const vec *strip, int stride, int width, real *to,
                         index down, index across) {
    to += tile->first_row * down;
    for (int left = tile->rows; left > 0; left -= LANES, strip += stride, to += LANES * down) {
        int column = 0;
        for (; left >= LANES && across == 1 && column + LANES <= width; column += LANES)
            transpose(to + column, down, (const real *)(strip + column), LANES);
        for (; column < width; column++)
            store_lanes(to + column * across, down, least(left, LANES), strip[column]);
    }
}

// Each member of a stack times the same weights, into as many tile buffers from `results` on.
OUTLINED void tile_multiply(const Tile *tile, vec *results, int stride, int width, Stack stack,
                            const real *weights, index k_stride, index column_stride) {
    const int strips = stack.count * tile->strips;
    vec *out[strips];
    const vec *in[strips];
    for (int first = 0; first < stack.width; first += K_AT_ONCE) {
        for (int member = 0, i = 0; member < stack.count; member++) {
            for (int strip = 0; strip < tile->strips; strip++, i++) {
                out[i] = results + (member * tile->room + strip) * stride;
                in[i] = stack.members[member] + strip * stack.stride + first;
            }
        }
        const real *const piece = weights + first * k_stride;
        const Factors factors = {&piece, 1, least(stack.width - first, K_AT_ONCE), k_stride,
                                 column_stride};
        multiply(out, in, strips, &factors, width, first > 0);
    }
}

// Turns `width` columns of a strip into strips of LANES vectors, in which a lane is a column.
INLINE void turn_strip(vec *turned, int stride, const vec *strip, int width) {
    for (; width >= LANES; width -= LANES, strip += LANES, turned += stride)
        transpose((real *)turned, LANES, (const real *)strip, LANES);
    if (width > 0) {
        UNROLLED (i, LANES)
            turned[i] = i < width ? strip[i] : splat(0);
        transpose((real *)turned, LANES, (const real *)turned, LANES);
    }
}

// Adds the sum over members of left^T right to totals, a strip for each LANES columns. Here the
// rows are K, so the right operands are turned, as much at a time as stays in the first cache.
OUTLINED void tile_add_outer(const Tile *tile, vec *totals, int stride, vec *turned,
                             int turned_stride, Stack left, Stack right) {
    enum { PIECES = K_AT_ONCE / LANES };
    const real *pieces[PIECES];
    for (int column = 0; column < right.width; column += MOST_STRIPS * LANES) {
        const int columns = least(right.width - column, MOST_STRIPS * LANES);
        Factors factors = {pieces, 0, LANES, 1, LANES};
        for (int member = 0; member < left.count; member++) {
            for (int strip = 0; strip < tile->strips; strip++) {
                turn_strip(turned + factors.piece_count * LANES, turned_stride,
                           right.members[member] + strip * right.stride + column, columns);
                pieces[factors.piece_count++] =
                    (const real *)(left.members[member] + strip * left.stride);
                if (factors.piece_count < PIECES &&
                    (member + 1 < left.count || strip + 1 < tile->strips))
                    continue;
                multiply_evenly(totals + column / LANES * stride, stride, turned, turned_stride,
                                (columns + LANES - 1) / LANES, &factors, left.width, true);
                factors.piece_count = 0;
            }
        }
    }
}

OUTLINED void tile_finish_outer(real *partial, const vec *totals, int stride, int height,
                                int width) {
    for (int row = 0; row < height; row++)
        for (int i = 0; i * LANES < width; i++)
            store_lanes(partial + (index)row * width + i * LANES, 1, span_lanes(width, i),
                        totals[i * stride + row]);
}

OUTLINED void tile_start_totals(Reducer reducer, vec *totals, index count) {
    for (index i = 0; i < count; i++)
        totals[i] = identity(reducer);
}

// An outer product too thin to turn keeps a total for each lane. The inner loop is the longer side.
OUTLINED void tile_add_thin_outer(const Tile *tile, vec *totals, Stack left, Stack right) {
    const int height = left.width, width = right.width;
    for (int member = 0; member < left.count; member++) {
        for (int strip = 0; strip < tile->strips; strip++) {
            const vec *const a = left.members[member] + strip * left.stride;
            const vec *const b = right.members[member] + strip * right.stride;
            for (int row = 0; height <= width && row < height; row++) {
                const vec factor = a[row];
                for (int j = 0; j < width; j++)
                    totals[row * width + j] = vec_fma(factor, b[j], totals[row * width + j]);
            }
            for (int j = 0; height > width && j < width; j++) {
                const vec factor = b[j];
                for (int row = 0; row < height; row++)
                    totals[row * width + j] = vec_fma(factor, a[row], totals[row * width + j]);
            }
        }
    }
}

// The totals of each direction follow those of the one before.
OUTLINED void tile_reduce_rows(const Tile *tile, Reducer reducer, vec *totals, int directions,
                               Stack terms) {
    const int last = tile->strips - 1;
    for (int direction = 0; direction < directions; direction++, totals += terms.width) {
        for (int column = 0; column < terms.width; column++) {
            const vec *const own = terms.members[0] + direction * terms.stride + column;
            vec total =
                first_lanes_only(reducer, tile->rows - last * LANES, own[last * terms.stride]);
            for (int strip = 0; strip < last; strip++)
                total = combine(reducer, total, own[strip * terms.stride]);
            totals[column] = combine(reducer, totals[column], total);
        }
    }
}

OUTLINED void tile_finish_totals(Reducer reducer, real *partial, const vec *totals, index count) {
    for (index i = 0; i < count; i++)
        partial[i] =
            reducer == Add ? reduce_lanes(Add, totals[i]) : reduce_lanes(reducer, totals[i]);
}

INLINE vec reduce_columns(Reducer reducer, const vec *first, int count) {
    return reduce_loads(reducer, (const real *)first, 1, LANES, count, LANES);
}

INLINE vec reduce_directions(Reducer reducer, const vec *first, int count, int stride) {
    return reduce_loads(reducer, (const real *)first, 1, LANES, count, (index)stride * LANES);
}
