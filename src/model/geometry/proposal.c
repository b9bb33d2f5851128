/* Each cell is a row of a table. A point picks its row, and then a place within the cell. */
#include "model/geometry/proposal.h"

#include "model/geometry/membership.h"
#include "support/integer.h"

enum { CELL_KINDS = CELL_ROUND + 1, PICKING_UNIFORMS = 2 };

/* Among so few cells a point chooses by comparisons, which fuse better than a gather. */
enum { MOST_COMPARED = 16 };

/* The columns of the table. All from NUMBERS on depend on the kind:
 *     a box      its lower corner, then its sides
 *     a facet    a vertex, then the edges from it
 *     a round    its centre, those of RoundColumn, and in three dimensions its frame */
enum { KIND, WANTED, NUMBERS };

typedef enum {
    OUTER_RADIUS,
    FILLED_SHARE, /* of the volume within the outer radius */
    ROOT,         /* of a volume, that gives a radius */
    FIRST_ANGLE,
    ANGLE_RANGE,
    FIRST_HEIGHT,
    HEIGHT_RANGE,
    IS_BALL,
    FRAME
} RoundColumn;

typedef struct {
    Graph *g;
    Solid *solid;
    const double *table;
    int count, width;
    Ref row;                      /* [rows, width], if there are many cells; */
    Ref is_before[MOST_COMPARED]; /* else whether the cell comes before each */
    Ref uniforms;                 /* those for the place in the cell */
} Picked;

static int numbers_of(CellKind kind, int dimension) {
    return kind == CELL_BOX     ? 2 * dimension
           : kind == CELL_FACET ? dimension * dimension
                                : dimension + FRAME + (dimension == 3 ? 9 : 0);
}

static int uniforms_of(CellKind kind, int dimension) {
    return kind != CELL_ROUND ? dimension : dimension <= 3 ? 3 : 1 + 2 * dimension;
}

static void write_round(const Solid *solid, const Cell *cell, double *numbers) {
    const Part *part = &solid->parts.items[cell->part];
    const Span *spans = cell->spans;
    int power = round_dimension(solid, part);
    double *own =
        (double *)memcpy(numbers, part->centre, (size_t)solid->dimension * sizeof *numbers) +
        solid->dimension;
    own[OUTER_RADIUS] = spans[RADIUS].high;
    own[FILLED_SHARE] = -expm1(power * log(spans[RADIUS].low / spans[RADIUS].high)) + 0.0;
    own[ROOT] = 1.0 / power;
    own[FIRST_ANGLE] = 2 * M_PI * spans[TURN].low;
    own[ANGLE_RANGE] = 2 * M_PI * span_length(spans[TURN]);
    own[FIRST_HEIGHT] = spans[HEIGHT].low;
    own[HEIGHT_RANGE] = span_length(spans[HEIGHT]);
    own[IS_BALL] = part->kind == PART_BALL;
    if (solid->dimension == 3)
        memcpy(own + FRAME, part->frame, sizeof part->frame);
}

static void write_cell(const Solid *solid, const Cell *cell, double *row) {
    int dimension = solid->dimension;
    double *numbers = row + NUMBERS;
    row[KIND] = cell->kind;
    row[WANTED] = cell->undecided == ALWAYS ? ALWAYS : cell->wanted;
    if (cell->kind == CELL_ROUND)
        write_round(solid, cell, numbers);
    for (int i = 0; cell->kind == CELL_BOX && i < dimension; i++) {
        numbers[i] = cell->spans[i].low;
        numbers[dimension + i] = span_length(cell->spans[i]);
    }
    for (int i = 0; cell->kind == CELL_FACET && i < dimension * dimension; i++)
        numbers[i] = cell->facet[i] - (i < dimension ? 0 : cell->facet[i % dimension]);
}

/* ---- Picking a cell ---- */

/* Walker's alias method: a slot is picked evenly, and then a chance decides between its own cell
 * and one other. Each row is that chance and the other cell. */
static double *alias_table(const Cover *cover, int slots) {
    Arena *arena = &cover->solid->g->scratch;
    double *table = ARENA_NEW(arena, double, 2 * slots), total = cover_log_measure(cover);
    IndexList light = {0}, heavy = {0};
    for (int i = 0; i < slots; i++) {
        if (i < cover->cells.count)
            table[2 * i] =
                slots * exp(cell_log_measure(cover->solid, &cover->cells.items[i]) - total);
        table[2 * i + 1] = min_int(i, cover->cells.count - 1);
        if (table[2 * i] < 1)
            PUSH(arena, light, i);
        else
            PUSH(arena, heavy, i);
    }
    while (light.count && heavy.count) {
        int taker = light.items[--light.count], giver = heavy.items[heavy.count - 1];
        table[2 * taker + 1] = giver;
        table[2 * giver] -= 1 - table[2 * taker];
        if (table[2 * giver] < 1)
            light.items[light.count++] = heavy.items[--heavy.count];
    }
    return table;
}

static Ref pick_by_alias(const Cover *cover, Ref uniforms) {
    Graph *g = cover->solid->g;
    int slots = 1; /* a power of two, so that each is equally likely */
    while (slots < cover->cells.count)
        slots *= 2;
    Ref slot = unary(g, OP_FLOOR, scale(g, slots, column_of(g, uniforms, 0)));
    Ref alias = take_rows(g, table_of(g, slots, 2, alias_table(cover, slots)), slot);
    Ref stays = less(g, column_of(g, uniforms, 1), column_of(g, alias, 0));
    return choose(g, stays, slot, column_of(g, alias, 1));
}

static void pick(Picked *p, const Cover *cover, Ref uniforms) {
    Graph *g = p->g;
    if (p->count > MOST_COMPARED) {
        Ref cell = pick_by_alias(cover, uniforms);
        p->row = take_rows(g, table_of(g, p->count, p->width, p->table), cell);
        return;
    }
    double total = cover_log_measure(cover), share = 0;
    for (int cell = 1; cell < p->count; cell++) {
        share += exp(cell_log_measure(p->solid, &cover->cells.items[cell - 1]) - total);
        p->is_before[cell] = less(g, column_of(g, uniforms, 0), constant(g, share));
    }
}

/* What is the same for all cells is not looked up. */
static Ref fields(const Picked *p, int first, int count) {
    const double *numbers = p->table + first;
    Ref chosen = row_of(p->g, count, numbers, 1);
    for (int cell = 1; cell < p->count; cell++) {
        numbers += p->width;
        bool differs = false;
        for (int i = 0; i < count; i++)
            differs |= numbers[i] != numbers[i - p->width];
        if (differs && p->row)
            return columns_of(p->g, p->row, first, count);
        if (differs)
            chosen = choose(p->g, p->is_before[cell], chosen, row_of(p->g, count, numbers, 1));
    }
    return chosen;
}

static Ref vector_field(const Picked *p, int index) {
    return fields(p, NUMBERS + index * p->solid->dimension, p->solid->dimension);
}

static Ref round_field(const Picked *p, RoundColumn column) {
    return fields(p, NUMBERS + p->solid->dimension + (int)column, 1);
}

/* ---- A place in it ---- */

static Ref stretched(Graph *g, Ref start, Ref share, Ref range) {
    return add(g, start, mul(g, share, range));
}

static Ref place_in_box(const Picked *p) {
    Ref low = vector_field(p, 0), sides = vector_field(p, 1);
    return stretched(p->g, low, columns_of(p->g, p->uniforms, 0, p->solid->dimension), sides);
}

static Ref place_in_facet(const Picked *p) {
    Graph *g = p->g;
    Ref point = vector_field(p, 0), shares = columns_of(g, p->uniforms, 0, p->solid->dimension - 1);
    if (p->solid->dimension == 3) { /* the far half of the parallelogram is folded back */
        Ref one = constant(g, 1), beyond = less(g, one, across(g, OP_SUM, shares));
        shares = choose(g, beyond, sub(g, one, shares), shares);
    }
    for (int edge = 1; edge < p->solid->dimension; edge++) {
        Ref share = column_of(g, shares, edge - 1);
        point = stretched(g, point, share, vector_field(p, edge));
    }
    return point;
}

static Ref radius_in_round(const Picked *p) {
    Graph *g = p->g;
    Ref outer = round_field(p, OUTER_RADIUS), filled_share = round_field(p, FILLED_SHARE);
    double number;
    if (is_filled(g, filled_share, &number) && number == 0)
        return outer;
    Ref depth = unary(g, OP_NEG, mul(g, filled_share, column_of(g, p->uniforms, RADIUS)));
    Ref logarithm = unary(g, OP_LOG1P, depth);
    return mul(g, outer, unary(g, OP_EXP, mul(g, logarithm, round_field(p, ROOT))));
}

/* Normal numbers, by Box and Muller's transform, point every way alike. */
static Ref any_direction(const Picked *p) {
    Graph *g = p->g;
    int dimension = p->solid->dimension;
    Ref squares = scale(g, -1, unary(g, OP_LOG, columns_of(g, p->uniforms, 1, dimension)));
    Ref angles = scale(g, 2 * M_PI, columns_of(g, p->uniforms, 1 + dimension, dimension));
    Ref sizes = unary(g, OP_SQRT, squares), normals = mul(g, sizes, unary(g, OP_COS, angles));
    return divide(g, normals, unary(g, OP_SQRT, across(g, OP_SUM, square(g, normals))));
}

static Ref place_in_round(const Picked *p) {
    Graph *g = p->g;
    int dimension = p->solid->dimension;
    Ref point = vector_field(p, 0), radius = radius_in_round(p);
    if (dimension > 3)
        return stretched(g, point, radius, any_direction(p));
    Ref first_angle = round_field(p, FIRST_ANGLE), angle_range = round_field(p, ANGLE_RANGE);
    Ref angle = stretched(g, first_angle, column_of(g, p->uniforms, TURN), angle_range);
    Ref cosine = unary(g, OP_COS, angle), sine = unary(g, OP_SIN, angle);
    if (dimension == 2)
        return stretched(g, point, radius, concat(g, cosine, sine, 1));

    Ref first_height = round_field(p, FIRST_HEIGHT), height_range = round_field(p, HEIGHT_RANGE);
    Ref height = stretched(g, first_height, column_of(g, p->uniforms, HEIGHT), height_range);
    Ref is_ball = round_field(p, IS_BALL), one = constant(g, 1);
    Ref narrowing = unary(g, OP_SQRT, unary(g, OP_RELU, sub(g, one, square(g, height))));
    Ref ring = choose(g, is_ball, mul(g, radius, narrowing), radius), local[3];
    local[0] = mul(g, ring, cosine);
    local[1] = mul(g, ring, sine);
    local[2] = choose(g, is_ball, mul(g, radius, height), height);
    for (int i = 0; i < 3; i++)
        point = stretched(g, point, local[i], fields(p, NUMBERS + 3 + FRAME + 3 * i, 3));
    return point;
}

static Ref field_equals(const Picked *p, int column, double number) {
    Ref field = fields(p, column, 1);
    return binary(p->g, OP_EQUAL, field, constant(p->g, number));
}

static Ref place_in_cell(const Picked *p, const bool *has_kind) {
    static Ref (*const place_in[])(const Picked *) = {place_in_box, place_in_facet, place_in_round};
    Ref point = NO_REF;
    for (int kind = 0; kind < CELL_KINDS; kind++) {
        Ref own = has_kind[kind] ? place_in[kind](p) : NO_REF;
        if (own)
            point = point ? choose(p->g, field_equals(p, KIND, kind), own, point) : own;
    }
    return point;
}

static Ref is_wanted(const Picked *p, Ref point) {
    Ref sum = NO_REF;
    Table seen = {0};
    for (int cell = 0; cell < p->count; cell++) {
        Condition wanted = (Condition)p->table[(ptrdiff_t)cell * p->width + WANTED];
        if (table_get(&seen, &wanted, sizeof wanted) != TABLE_MISSING)
            continue;
        table_set(&p->g->scratch, &seen, &wanted, sizeof wanted, cell);
        Ref applies = field_equals(p, WANTED, wanted);
        sum = add_present(p->g, sum, mul(p->g, applies, condition_at(p->solid, wanted, point)));
    }
    return sum;
}

Proposal proposal_of(const Cover *cover) {
    Solid *solid = cover->solid;
    Graph *g = solid->g;
    bool has_kind[CELL_KINDS] = {false}, needs_test = false;
    int width = 0, placing = 0, count = cover->cells.count;
    FOR_EACH (cell, cover->cells) {
        has_kind[cell->kind] = true;
        needs_test |= !cell->passes_test;
        width = max_int(width, NUMBERS + numbers_of(cell->kind, solid->dimension));
        placing = max_int(placing, uniforms_of(cell->kind, solid->dimension));
    }
    int64_t size = (int64_t)count * width;
    double *table = ARENA_NEW(&g->scratch, double, size);
    for (int i = 0; i < count; i++)
        write_cell(solid, &cover->cells.items[i], table + (ptrdiff_t)i * width);

    int used = PICKING_UNIFORMS + placing;
    Proposal proposal = {placeholder(g, used + solid->intervals.count)};
    Picked picked = {g, solid, table, count, width};
    picked.uniforms = columns_of(g, proposal.uniforms, PICKING_UNIFORMS, placing);
    pick(&picked, cover, proposal.uniforms);
    Ref point = place_in_cell(&picked, has_kind);
    proposal.accepted = is_wanted(&picked, point);
    proposal.point = scale(g, solid->unit, point);
    FOR_EACH (span, solid->intervals) {
        Ref offset = scale(g, span_length(*span), column_of(g, proposal.uniforms, used++));
        proposal.point = concat(g, proposal.point, add(g, offset, constant(g, span->low)), 1);
    }
    if (needs_test) {
        Ref test = rowwise_apply(g, cover->test, proposal.point);
        proposal.accepted =
            mul(g, proposal.accepted, binary(g, OP_NOT_EQUAL, test, constant(g, 0)));
    }
    return proposal;
}
