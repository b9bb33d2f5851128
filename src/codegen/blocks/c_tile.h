// ---- Tile regions.
//
// A lane is a row. A tile is a few strips of LANES rows, and a slot is vec[strips][PITCH(width)] in
// the thread's scratch memory. A block takes an even share of the tiles, and
// keeps its sums over rows in the scratch too, until it ends.

typedef struct {
    int room; // the strips that a slot has
    index all_rows, all_tiles;
    index next, end; // the block's tiles
    index first_row;
    int strips, rows; // those in use
} Tile;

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

#define TILE_LOOP(strip, column, tile, width)           \
    for (index strip = 0; strip < tile.strips; strip++) \
    _Pragma("GCC unroll 1") for (index column = 0; column < (width); column++)

INLINE vec tile_pick(const vec *strip, int column) { return column < 0 ? splat(0) : strip[column]; }

// For a slot that is summed over rows.
INLINE vec tile_live(const Tile *tile, int strip, vec x) {
    return fold_only(FOLD_ADD, tile->rows - strip * LANES, x);
}

// ---- Between rows in memory and strips.

// Fills `width` columns of strips that are `pitch` apart. `from` is the first row of all tiles.
SHARED void tile_load(const Tile *tile, vec *strip, int pitch, int width, const real *from,
                      index row_stride, index column_stride) {
    from += tile->first_row * row_stride;
    for (int left = tile->rows; left > 0;
         left -= LANES, strip += pitch, from += LANES * row_stride) {
        int column = 0;
        for (; left >= LANES && column_stride == 1 && column + LANES <= width; column += LANES)
            transpose((real *)(strip + column), LANES, from + column, row_stride);
        for (; column < width; column++)
            strip[column] =
                load_lanes(from + column * column_stride, row_stride, least(left, LANES));
    }
}

SHARED void tile_store(const Tile *tile, const vec *strip, int width, real *to, index row_stride) {
    to += tile->first_row * row_stride;
    for (int left = tile->rows; left > 0;
         left -= LANES, strip += PITCH(width), to += LANES * row_stride) {
        int column = 0;
        for (; left >= LANES && column + LANES <= width; column += LANES)
            transpose(to + column, row_stride, (const real *)(strip + column), LANES);
        for (; column < width; column++)
            store_lanes(to + column, row_stride, least(left, LANES), strip[column]);
    }
}

// ---- Products.

// Each of `count` slots times the same weights, into as many slots from `results` on.
SHARED void tile_multiply(const Tile *tile, vec *results, const vec *const *slots, int count,
                          int depth, int width, const real *weights, index depth_stride,
                          index column_stride) {
    const int strips = count * tile->strips;
    vec *out[strips];
    const vec *in[strips];
    for (int first = 0; first < depth; first += DEPTH_AT_ONCE) {
        for (int slot = 0, i = 0; slot < count; slot++) {
            for (int strip = 0; strip < tile->strips; strip++, i++) {
                out[i] = results + (slot * tile->room + strip) * PITCH(width);
                in[i] = slots[slot] + strip * PITCH(depth) + first;
            }
        }
        const real *const piece = weights + first * depth_stride;
        const Factors factors = {&piece, 1, least(depth - first, DEPTH_AT_ONCE), depth_stride,
                                 column_stride};
        multiply(out, in, strips, &factors, width, first > 0);
    }
}

typedef struct {
    const vec *left, *right;
} SlotPair;

// Turns `width` columns of a strip into strips of LANES vectors, in which a lane is a column.
INLINE void turn_strip(vec *turned, int pitch, const vec *strip, int width) {
    for (; width >= LANES; width -= LANES, strip += LANES, turned += pitch)
        transpose((real *)turned, LANES, (const real *)strip, LANES);
    if (width > 0) {
        UNROLLED (i, LANES)
            turned[i] = i < width ? strip[i] : splat(0);
        transpose((real *)turned, LANES, (const real *)turned, LANES);
    }
}

// Adds the sum over pairs of left^T right to totals[width / LANES][PITCH(height)]. Here the rows
// are the depth, so the right operands are turned, as much at a time as stays in the first cache.
SHARED void tile_add_outer(const Tile *tile, vec *totals, int height, int width,
                           const SlotPair *pairs, int count, vec *turned) {
    enum { PIECES = DEPTH_AT_ONCE / LANES, TURNED_PITCH = PITCH(DEPTH_AT_ONCE) };
    const real *pieces[PIECES];
    for (int column = 0; column < width; column += MOST_STRIPS * LANES) {
        const int columns = least(width - column, MOST_STRIPS * LANES);
        Factors factors = {pieces, 0, LANES, 1, LANES};
        for (int pair = 0; pair < count; pair++) {
            for (int strip = 0; strip < tile->strips; strip++) {
                turn_strip(turned + factors.piece_count * LANES, TURNED_PITCH,
                           pairs[pair].right + strip * PITCH(width) + column, columns);
                pieces[factors.piece_count++] =
                    (const real *)(pairs[pair].left + strip * PITCH(height));
                if (factors.piece_count < PIECES && (pair + 1 < count || strip + 1 < tile->strips))
                    continue;
                multiply_evenly(totals + column / LANES * PITCH(height), PITCH(height), turned,
                                TURNED_PITCH, (columns + LANES - 1) / LANES, &factors, height,
                                true);
                factors.piece_count = 0;
            }
        }
    }
}

SHARED void tile_finish_outer(real *part, const vec *totals, int height, int width) {
    for (int row = 0; row < height; row++)
        for (int i = 0; i * LANES < width; i++)
            store_lanes(part + (index)row * width + i * LANES, 1, span_lanes(width, i),
                        totals[i * PITCH(height) + row]);
}

// ---- Sums that keep a total for each lane: folds of a slot, and outer products too thin to turn.

SHARED void tile_start_totals(Fold fold, vec *totals, index count) {
    for (index i = 0; i < count; i++)
        totals[i] = fold_start(fold);
}

SHARED void tile_add_thin_outer(const Tile *tile, vec *totals, int height, int width,
                                const SlotPair *pairs, int count) {
    for (const SlotPair *pair = pairs; pair < pairs + count; pair++) {
        for (int strip = 0; strip < tile->strips; strip++) {
            const vec *const left = pair->left + strip * PITCH(height);
            const vec *const right = pair->right + strip * PITCH(width);
            // The inner loop is the longer side.
            for (int row = 0; height <= width && row < height; row++) {
                const vec factor = left[row];
                for (int column = 0; column < width; column++)
                    totals[row * width + column] =
                        vec_multiply_add(factor, right[column], totals[row * width + column]);
            }
            for (int column = 0; height > width && column < width; column++) {
                const vec factor = right[column];
                for (int row = 0; row < height; row++)
                    totals[row * width + column] =
                        vec_multiply_add(factor, left[row], totals[row * width + column]);
            }
        }
    }
}

SHARED void tile_fold_rows(const Tile *tile, Fold fold, vec *totals, const vec *slot, int width) {
    const int last = tile->strips - 1;
    for (int column = 0; column < width; column++) {
        vec total = fold_only(fold, tile->rows - last * LANES, slot[last * PITCH(width) + column]);
        for (int strip = 0; strip < last; strip++)
            total = fold_in(fold, total, slot[strip * PITCH(width) + column]);
        totals[column] = fold_in(fold, totals[column], total);
    }
}

SHARED void tile_finish_totals(Fold fold, real *part, const vec *totals, index count) {
    for (index i = 0; i < count; i++)
        part[i] = fold == FOLD_ADD ? fold_lanes(FOLD_ADD, totals[i]) : fold_lanes(fold, totals[i]);
}

INLINE vec fold_columns(Fold fold, const vec *first, int count) {
    return fold_loads(fold, (const real *)first, 1, LANES, count, LANES);
}
