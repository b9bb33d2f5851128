#include "model/geometry/cover.h"

#include "model/geometry/enclosure.h"
#include "model/geometry/faces.h"
#include "support/integer.h"

#include <jetfuse/geometry.h>

static void write_corners(const Solid *solid, const Cell *cell, double *corners) {
    Span box[JF_MAX_SHAPE_DIMENSION];
    int columns = solid_columns(solid);
    cell_bounds(solid, cell, box);
    for (int i = 0; i < columns; i++) {
        Span span = i < solid->dimension
                        ? (Span){solid->unit * box[i].low, solid->unit * box[i].high}
                        : solid->intervals.items[i - solid->dimension];
        corners[i] = span.low;
        corners[columns + i] = span.high;
    }
}

/* Adds those of the cells that may have points which count. */
static void add_cells(Cover *cover, CellList cells) {
    Solid *solid = cover->solid;
    for (int first = 0; first < cells.count; first += PLACEHOLDER_ROWS) {
        int count = min_int(PLACEHOLDER_ROWS, cells.count - first);
        Cell *batch = cells.items + first;
        for (int i = 0; cover->enclosure.argument && i < count; i++)
            write_corners(solid, &batch[i],
                          cover->enclosure.argument + 2 * i * solid_columns(solid));
        if (cover->test)
            host_formula_run(solid->g, &cover->enclosure);
        for (int i = 0; i < count; i++) {
            const double *test = cover->test ? cover->enclosure.result + 2 * i : (double[]){1, 1};
            batch[i].passes_test = test[0] > 0 || test[1] < 0;
            if (!(test[0] == 0 && test[1] == 0) && cell_decide(solid, &batch[i]))
                PUSH(&solid->g->scratch, cover->cells, batch[i]);
        }
    }
}

static Cover cover_of(Solid *solid, Ref test, CellList cells) {
    Cover cover = {solid, test};
    if (test)
        cover.enclosure =
            host_formula(solid->g, enclosure_of(solid->g, test, solid_columns(solid)));
    add_cells(&cover, cells);
    return cover;
}

static bool cell_of_primitive(const Solid *solid, Primitive primitive, Cell *cell) {
    const Part *part = &solid->parts.items[primitive.part];
    if (is_round(part)) {
        *cell = cell_of_round(solid, primitive.part, (Span){0, part->radius}, primitive.length);
        return true;
    }
    *cell = cell_of_box(solid, part->kind == PART_BOX ? part->box : part->mesh.box);
    for (int i = 0; i < solid->dimension; i++) {
        Span *span = &cell->spans[i];
        *span =
            (Span){fmax(span->low, solid->bounds[i].low), fmin(span->high, solid->bounds[i].high)};
        if (span_length(*span) <= 0)
            return false;
    }
    return true;
}

Cover cover_by_primitives(Solid *solid, Ref test) {
    CellList cells = {0};
    Condition unclaimed = solid->inside;
    FOR_EACH (primitive, solid->covering) {
        Cell cell;
        if (!cell_of_primitive(solid, *primitive, &cell))
            continue;
        cell.undecided = condition_and(&solid->conditions, unclaimed, primitive->condition);
        unclaimed = condition_unless(&solid->conditions, unclaimed, primitive->condition);
        cell_decide(solid, &cell);
        cell.wanted = cell.undecided;
        PUSH(&solid->g->scratch, cells, cell);
    }
    return cover_of(solid, test, cells);
}

Cover cover_by_bounds(Solid *solid, Ref test) {
    Cell cell = cell_of_box(solid, solid->bounds);
    cell.wanted = cell.undecided = solid->inside;
    return cover_of(solid, test, (CellList){&cell, 1});
}

Cover cover_of_boundary(Solid *solid, Ref test) {
    FaceList faces = faces_of(solid, solid->inside);
    CellList cells = {0};
    FOR_EACH (face, faces)
        PUSH(&solid->g->scratch, cells, face->cell);
    return cover_of(solid, test, cells);
}

static bool is_settled(const Cell *cell) {
    return cell->is_final || (cell->undecided == ALWAYS && cell->passes_test);
}

/* Returns whether any cell was left to try. */
static bool refine_once(Cover *cover, int most, bool may_halve, CellList *made) {
    Solid *solid = cover->solid;
    double largest = -INFINITY;
    FOR_EACH (cell, cover->cells)
        largest = is_settled(cell) ? largest : fmax(largest, cell_log_measure(solid, cell));
    int kept = 0, count = cover->cells.count;
    made->count = 0;
    FOR_EACH (cell, cover->cells) {
        Cell halves[2];
        bool is_due = !is_settled(cell) && count < most &&
                      cell_log_measure(solid, cell) >= largest - 2 * M_LN2;
        if (is_due && (cell_cut_exactly(solid, cell, halves) ||
                       (may_halve && cell_halve(solid, cell, halves)))) {
            PUSH(&solid->g->scratch, *made, halves[0]);
            PUSH(&solid->g->scratch, *made, halves[1]);
            count++;
        } else {
            cell->is_final |= is_due;
            cover->cells.items[kept++] = *cell;
        }
    }
    cover->cells.count = kept;
    add_cells(cover, *made);
    return largest > -INFINITY;
}

void cover_refine(Cover *cover, int most, bool may_halve) {
    CellList made = {0};
    FOR_EACH (cell, cover->cells)
        cell->is_final = false;
    /* Stopping a little short saves many rounds that each drop a few cells and cut a few more. */
    while (cover->cells.count < most - most / 8 && refine_once(cover, most, may_halve, &made)) {
    }
}

double cover_log_measure(const Cover *cover) {
    double sum = -INFINITY;
    FOR_EACH (cell, cover->cells)
        sum = log_sum(sum, cell_log_measure(cover->solid, cell));
    return sum;
}
