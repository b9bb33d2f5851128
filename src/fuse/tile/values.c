/* The algebra of pieces: splitting, selecting, combining and joining ranges of columns. */
#include "fuse/tile/values.h"

enum { NARROWEST_SPLIT_MATMUL = 2 * NARROW + 1 };

int tile_value(TileValues *values, TileValue value) {
    Arena *arena = values->arena;
    int index = table_get(&values->value_index, &value, sizeof value);
    if (index == TABLE_MISSING) {
        index = PUSH(arena, values->values, value);
        PUSH(arena, values->nodes, NO_REF);
        table_set(arena, &values->value_index, &value, sizeof value, index);
    }
    return index;
}

static int width_of(const TileValues *values, int value) {
    return value == ABSENT ? 1 : values->values.items[value].width;
}

static int present(TileValues *values, int value) {
    return value != ABSENT ? value : tile_value(values, (TileValue){VALUE_NUMBER, .width = 1});
}

static int directions_of(const TileValues *values, int value) {
    return values->values.items[value].directions;
}

/* A body for any direction can have these as they are. */
static bool is_leaf(const TileValues *values, int value) {
    return values->values.items[value].kind <= VALUE_OUTSIDE;
}

int for_each_direction(TileValues *values, int value, int directions) {
    if (!directions || directions_of(values, value))
        return value;
    TileValue repeated = is_leaf(values, value) ? (TileValue){VALUE_OP, OP_STOP_GRADIENT}
                                                : (TileValue){VALUE_PICK, .step = 1};
    repeated.width = width_of(values, value);
    repeated.operands[0] = value;
    repeated.directions = directions;
    return tile_value(values, repeated);
}

int tile_op(TileValues *values, Op op, int a, int b, int c) {
    if (op == OP_ADD && (a == ABSENT || b == ABSENT))
        return a == ABSENT ? b : a;
    if (op == OP_SUB && b == ABSENT)
        return a;
    op = (op == OP_FMA || op == OP_FMS) && c == ABSENT ? OP_MUL : op;
    TileValue value = {VALUE_OP, op, 1, {a, b, c}};
    for (int i = 0; i < 3; i++) {
        value.operands[i] = i < op_info[op].arity ? present(values, value.operands[i]) : 0;
        if (i < op_info[op].arity) {
            value.width = max_int(value.width, width_of(values, value.operands[i]));
            value.directions |= directions_of(values, value.operands[i]);
        }
    }
    for (int i = 0; i < op_info[op].arity; i++)
        if (!is_leaf(values, value.operands[i]))
            value.operands[i] = for_each_direction(values, value.operands[i], value.directions);
    return tile_value(values, value);
}

/* `count` columns of a value as one value. */
static int narrowed(TileValues *values, int index, int first, int count, int step) {
    if (width_of(values, index) == 1 || (count == width_of(values, index) && step == 1))
        return index;
    TileValue value = values->values.items[index];
    if (value.kind == VALUE_OUTSIDE || (value.kind == VALUE_PICK && !value.columns)) {
        value.first += first * value.step;
        value.step = count > 1 ? value.step * step : 1;
    } else if (value.kind == VALUE_MATMUL && step == 1 && value.width >= NARROWEST_SPLIT_MATMUL) {
        value.first += first; /* a matmul with fewer of the weights' columns */
    } else {
        value = (TileValue){VALUE_PICK, .operands = {index}, .directions = value.directions,
                            .first = first, .step = count > 1 ? step : 1};
    }
    value.width = count;
    return tile_value(values, value);
}

void append_columns(TileValues *values, Pieces *pieces, Piece piece, int first, int count,
                    int step) {
    int value = narrowed(values, piece.value, first, count, step);
    if (count > values->most_scalars) {
        PUSH(values->arena, *pieces, (Piece){value, count});
        return;
    }
    for (int column = 0; column < count; column++) {
        Piece single = {narrowed(values, value, column, 1, 1), 1};
        PUSH(values->arena, *pieces, single);
    }
}

int piece_value(TileValues *values, Piece piece) {
    int value = present(values, piece.value);
    if (width_of(values, value) == piece.width)
        return value;
    return tile_value(values, (TileValue){VALUE_OP,
                                          OP_STOP_GRADIENT,
                                          piece.width,
                                          {value},
                                          .directions = directions_of(values, value)});
}

int join_pieces(TileValues *values, Pieces pieces) {
    if (pieces.count == 1)
        return piece_value(values, pieces.items[0]);
    Arena *arena = values->arena;
    int *parts = ARENA_NEW(arena, int, pieces.count + 1), width = 0, directions = 0;
    for (int i = 0; i < pieces.count; i++) {
        parts[i] = piece_value(values, pieces.items[i]);
        width += pieces.items[i].width;
        directions |= directions_of(values, parts[i]);
    }
    for (int i = 0; i < pieces.count; i++)
        parts[i] = for_each_direction(values, parts[i], directions);
    parts[pieces.count] = -1;
    size_t length = (size_t)(pieces.count + 1) * sizeof *parts;
    int index = table_get(&values->join_index, parts, length);
    if (index == TABLE_MISSING) {
        index = tile_value(values, (TileValue){VALUE_JOIN, .width = width, .directions = directions,
                                               .parts = parts});
        table_set(arena, &values->join_index, parts, length, index);
    }
    return index;
}

/* The piece that holds a column, and the column's place in it. */
static const Piece *locate(Pieces pieces, int *column) {
    const Piece *piece = pieces.items;
    for (; *column >= piece->width; piece++)
        *column -= piece->width;
    return piece;
}

/* Takes the longest run of columns that is evenly spaced within one piece; returns its length. */
static int select_run(TileValues *values, Pieces *result, Pieces source, const int *columns,
                      int count) {
    int length = 1, first = columns[0];
    if (first < 0) {
        while (length < count && columns[length] < 0)
            length++;
        append_columns(values, result, (Piece){ABSENT, length}, 0, length, 1);
        return length;
    }
    const Piece *piece = locate(source, &first);
    int step = count > 1 ? columns[1] - columns[0] : 1;
    while (length < count && columns[length] == columns[0] + length * step &&
           first + length * step >= 0 && first + length * step < piece->width)
        length++;
    Piece from = *piece;
    if (step == 0)
        from.value = narrowed(values, piece->value, first, 1, 1);
    append_columns(values, result, from, first, length, length > 1 ? step : 1);
    return length;
}

Pieces select_columns(TileValues *values, Pieces source, const int *columns, int count) {
    Pieces result = {0};
    int most_pieces = 3 * values->most_scalars;
    for (int done = 0; done < count && result.count <= most_pieces;)
        done += select_run(values, &result, source, columns + done, count - done);
    if (result.count <= most_pieces)
        return result;
    TileValue pick = {VALUE_PICK, .width = count, .columns = columns};
    pick.operands[0] = join_pieces(values, source);
    pick.directions = directions_of(values, pick.operands[0]);
    result.count = 1;
    result.items[0] = (Piece){tile_value(values, pick), count};
    return result;
}

/* Several wide pieces as one, which is loaded from where they are joined. */
static Pieces as_one_piece(TileValues *values, Pieces pieces, bool if_joined_already) {
    Indices parts = {0};
    FOR_EACH (piece, pieces) {
        if (pieces.count == 1 || width_of(values, piece->value) <= values->most_scalars)
            return pieces;
        PUSH(values->arena, parts, piece->value);
    }
    PUSH(values->arena, parts, -1);
    size_t length = (size_t)parts.count * sizeof *parts.items;
    if (if_joined_already && table_get(&values->join_index, parts.items, length) == TABLE_MISSING)
        return pieces;
    TileValue pick = {VALUE_PICK, .operands = {join_pieces(values, pieces)}, .step = 1};
    pick.width = width_of(values, pick.operands[0]);
    pick.directions = directions_of(values, pick.operands[0]);
    Pieces whole = {0};
    PUSH(values->arena, whole, (Piece){tile_value(values, pick), pick.width});
    return whole;
}

Pieces combine_pieces(TileValues *values, Op op, const Pieces *given) {
    int arity = op_info[op].arity, at[3] = {0}, used[3] = {0};

    /* To split a computed value takes a tile buffer, as joining does, and leaves more pieces. */
    bool joins = false;
    for (int i = 0; i < arity; i++)
        joins |= given[i].count == 1 && width_of(values, given[i].items->value) > 1 &&
                 values->values.items[given[i].items->value].kind == VALUE_OP;
    Pieces operands[3] = {{0}}, result = {0};
    for (int i = 0; i < arity; i++)
        operands[i] = as_one_piece(values, given[i], !joins);
    while (at[0] < operands[0].count) {
        int width = INT32_MAX;
        for (int i = 0; i < arity; i++)
            width = min_int(width, operands[i].items[at[i]].width - used[i]);
        Pieces ranges[3] = {{0}};
        for (int i = 0; i < arity; i++) {
            Piece piece = operands[i].items[at[i]];
            append_columns(values, &ranges[i], piece, used[i], width, 1);
            used[i] = (used[i] + width) % piece.width;
            at[i] += used[i] == 0;
        }
        for (int k = 0; k < ranges[0].count; k++) {
            int of[3] = {0};
            for (int i = 0; i < arity; i++)
                of[i] = ranges[i].items[k].value;
            Piece piece = {tile_op(values, op, of[0], of[1], of[2]), ranges[0].items[k].width};
            PUSH(values->arena, result, piece);
        }
    }
    return result;
}
