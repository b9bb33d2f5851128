#include "fuse/tile/row_sums.h"

enum { MOST_PRODUCTS = 32 }; /* for each wide element; tensor cores do more in less time */

static bool is_wide(const TileValues *values, int index) {
    const TileValue *value = &values->values.items[index];
    return value->width > NARROW && value->kind != VALUE_JOIN && !value->directions;
}

static void add_sum(TileValues *values, const TileResult *whole, int terms, int first, int step) {
    Access access = {SPACE_MEMORY, whole->buffer, fixed(first), {[COLUMN_AXIS] = fixed(step)}};
    PUSH(values->arena, values->results,
         (TileResult){TASK_MAP, whole->buffer, terms, access, whole->pairs, .sums_rows = true});
}

static int column_of(TileValues *values, int index, int column) {
    const int *part = values->values.items[index].parts;
    for (; part && column >= values->values.items[*part].width; part++)
        column -= values->values.items[*part].width;
    index = part ? *part : index;
    Pieces single = {0};
    append_columns(values, &single, (Piece){index, values->values.items[index].width}, column, 1,
                   1);
    return single.items->value;
}

static bool fuse_outer_product(TileValues *values, const TileResult *result, int wide_side) {
    int narrow = values->values.items[side_of(result->pairs.items, !wide_side)].width;
    int wide = values->values.items[side_of(result->pairs.items, wide_side)].width;
    bool suits = narrow <= NARROW && narrow * result->pairs.count <= MOST_PRODUCTS;
    FOR_EACH (pair, result->pairs)
        suits &= is_wide(values, side_of(pair, wide_side));
    for (int column = 0; suits && column < narrow; column++) {
        int terms = ABSENT;
        FOR_EACH (pair, result->pairs)
            terms = tile_op(values, OP_FMA, side_of(pair, wide_side),
                            column_of(values, side_of(pair, !wide_side), column), terms);
        add_sum(values, result, terms, wide_side ? column * wide : column, wide_side ? 1 : narrow);
    }
    return suits;
}

/* A sum of all columns too has a step of 0. */
static bool fuse_reduction(TileValues *values, const TileResult *result) {
    const TileValue *value = &values->values.items[result->value];
    bool sums_all = value->kind == VALUE_REDUCE && value->op == OP_ADD && value->width == 1;
    int terms = sums_all ? value->operands[0] : result->value;
    bool suits = is_wide(values, terms) &&
                 values->partition->buffers.items[result->buffer].reduce == OP_ADD &&
                 (!sums_all || value->step == values->values.items[terms].width);
    if (suits)
        add_sum(values, result, terms, 0, !sums_all);
    return suits;
}

static bool fuse_result(TileValues *values, const TileResult *result) {
    if (result->kind == TASK_OUTER)
        return fuse_outer_product(values, result, 0) || fuse_outer_product(values, result, 1);
    return result->kind == TASK_REDUCE && fuse_reduction(values, result);
}

bool fuse_row_sums(TileValues *values) {
    TileResults before = values->results;
    bool any = false;
    values->results = (TileResults){0};
    FOR_EACH (result, before) {
        bool fused = fuse_result(values, result);
        if (!fused)
            PUSH(values->arena, values->results, *result);
        any |= fused;
    }
    return any;
}
