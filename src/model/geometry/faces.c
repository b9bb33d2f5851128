#include "model/geometry/faces.h"

#include <jetfuse/geometry.h>

enum { MOST_PIECES = 2 * JF_MAX_FACETS };

/* How far from its own face a part is probed: past rounding, but within any real wall. */
static const double OWN_PROBE = 0x1p-14;

/* A facet of another part, or the endless plane of a half-space. */
typedef struct {
    const double *facet;
    bool endless;
} Cutter;

typedef LIST(Cutter) CutterList;

typedef struct {
    Solid *solid;
    Condition inside;
    bool *matters; /* by part */
    FaceList faces;
    int pieces;
    CutterList found; /* by the search in progress */
} Survey;

/* One side of a face. */
typedef struct {
    const Solid *solid;
    const Cell *cell;
    const Span *box;
    Side own;
    const double *point; /* just off a flat face; NULL for a round one */
} Probe;

static Side side_at_probe(int index, const void *context) {
    const Probe *probe = context;
    const Part *part = &probe->solid->parts.items[index];
    if (index == probe->cell->part)
        return probe->own;
    if (is_round(part) || !probe->point)
        return cell_side(probe->solid, probe->cell, probe->box, part);
    return part_contains(probe->solid, part, probe->point) ? SIDE_INSIDE : SIDE_OUTSIDE;
}

/* Adds a face for where the solid is only within the part, and one for where it is only beyond. */
static void add_faces(Survey *survey, Face face, const double *within, const double *beyond) {
    Solid *solid = survey->solid;
    Arena *arena = &solid->g->scratch;
    Span box[JF_MAX_SHAPE_DIMENSION];
    cell_bounds(solid, &face.cell, box);
    const Probe probes[] = {{solid, &face.cell, box, SIDE_INSIDE, within},
                            {solid, &face.cell, box, SIDE_OUTSIDE, beyond}};
    Condition sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] = condition_given(&solid->conditions, survey->inside, side_at_probe, &probes[i]);
    for (int i = 0; i < 2; i++) {
        Face added = face;
        added.inverted = i;
        added.cell.wanted = added.cell.undecided =
            condition_unless(&solid->conditions, sides[i], sides[!i]);
        if (added.cell.wanted == NEVER)
            continue;
        added.normal = face.normal ? ARENA_NEW(arena, double, solid->dimension) : NULL;
        for (int axis = 0; face.normal && axis < solid->dimension; axis++)
            added.normal[axis] = (i ? -face.normal[axis] : face.normal[axis]) + 0.0;
        PUSH(arena, survey->faces, added);
    }
}

/* Of faces that coincide, the earliest part's counts. Half-spaces come last, since their faces do
 * not fill their planes. */
static bool comes_before(const Solid *solid, int a, int b) {
    bool a_last = solid->parts.items[a].kind == PART_HALF_SPACE;
    bool b_last = solid->parts.items[b].kind == PART_HALF_SPACE;
    return a_last == b_last ? a < b : b_last;
}

/* `face.normal` may point either way. */
static void add_flat_piece(Survey *survey, Face face, const double *middle) {
    const Solid *solid = survey->solid;
    const Part *own = &solid->parts.items[face.cell.part];
    double reach = tolerance_along(solid, face.normal), probes[2][JF_MAX_SHAPE_DIMENSION];
    bool is_within[2];
    for (int i = 0; i < 2; i++) {
        double step = i ? reach : -reach;
        vector_step(solid->dimension, middle, OWN_PROBE * step, face.normal, probes[i]);
        is_within[i] = part_contains(solid, own, probes[i]);
        vector_step(solid->dimension, middle, step, face.normal, probes[i]);
    }
    if (is_within[0] == is_within[1]) /* two bodies of one mesh touch here */
        return;
    for (int i = 0; i < solid->parts.count; i++) {
        const Part *part = &solid->parts.items[i];
        if (survey->matters[i] && !is_round(part) && comes_before(solid, i, face.cell.part) &&
            part_contains(solid, part, probes[0]) != part_contains(solid, part, probes[1]))
            return;
    }
    if (is_within[1])
        vector_step(solid->dimension, face.normal, -2, face.normal, face.normal);
    add_faces(survey, face, probes[is_within[1]], probes[is_within[0]]);
}

static void count_piece(Survey *survey) {
    if (++survey->pieces > MOST_PIECES / (has_facets(survey->solid) ? 1 : survey->solid->dimension))
        graph_fail(survey->solid->g, JF_ERROR_LIMIT,
                   "%s: the parts of the shape cut one another into too many faces",
                   survey->solid->what);
}

/* ---- Facets, in two and three dimensions ---- */

/* Whether the cutter comes near the facet, anywhere but at its rim. */
static bool reaches(const Solid *solid, const double *facet, const double *cutter) {
    int dimension = solid->dimension;
    double direction[3];
    facet_normal(dimension, facet, direction);
    Span across = points_along(dimension, dimension, cutter, direction);
    double plane = vector_dot(dimension, direction, facet);
    double margin = tolerance_along(solid, direction);
    if (across.low > plane + margin || across.high < plane - margin)
        return false;
    for (int vertex = 0; vertex < dimension; vertex++) {
        facet_exit(dimension, facet, vertex, direction);
        if (points_along(dimension, dimension, cutter, direction).low >=
            points_along(dimension, dimension, facet, direction).high)
            return false;
    }
    return true;
}

/* Whether the cutter's plane passes between two vertices; if so, cuts the facet there. The halves
 * of a triangle may need a second cut. `halves` may be NULL. */
static bool cut_facet(const Solid *solid, const Cell *cell, Cutter cutter, Cell halves[2]) {
    int dimension = solid->dimension, lowest = 0, highest = 0;
    double normal[3], heights[3] = {0};
    facet_normal(dimension, cutter.facet, normal);
    for (int i = 0; i < dimension; i++) {
        heights[i] = vector_dot(dimension, normal, cell->facet + i * dimension) -
                     vector_dot(dimension, normal, cutter.facet);
        lowest = heights[i] < heights[lowest] ? i : lowest;
        highest = heights[i] > heights[highest] ? i : highest;
    }
    if (fmin(-heights[lowest], heights[highest]) <= tolerance_along(solid, normal) ||
        !(cutter.endless || reaches(solid, cell->facet, cutter.facet)))
        return false;
    if (halves)
        cell_cut_facet(solid, cell, lowest, highest,
                       heights[lowest] / (heights[lowest] - heights[highest]), halves);
    return true;
}

static bool note_cutter(const double *facet, void *context) {
    Survey *survey = context;
    PUSH(&survey->solid->g->scratch, survey->found, (Cutter){facet});
    return false;
}

/* Valid until the next search. */
static CutterList find_cutters(Survey *survey, const Cell *cell) {
    Solid *solid = survey->solid;
    Span box[3];
    cell_bounds(solid, cell, box);
    survey->found.count = 0;
    for (int i = 0; i < solid->parts.count; i++) {
        const Part *part = &solid->parts.items[i];
        if (i == cell->part || !survey->matters[i] || is_round(part))
            continue;
        if (part->kind == PART_HALF_SPACE)
            PUSH(&solid->g->scratch, survey->found, (Cutter){part->mesh.facets, true});
        else
            mesh_search(&part->mesh, box, 2 * tolerance_of(solid), note_cutter, survey);
    }
    return survey->found;
}

typedef struct {
    Cell cell;
    CutterList cutters; /* that may still cut it */
} Piece;

static void survey_facet(Survey *survey, Cell whole) {
    Solid *solid = survey->solid;
    Arena *arena = &solid->g->scratch;
    int dimension = solid->dimension;
    double normal[3];
    if (facet_normal(dimension, whole.facet, normal) == 0)
        return;
    LIST(Piece) pending = {0};
    for (Piece piece = {whole, find_cutters(survey, &whole)};;
         piece = pending.items[--pending.count]) {
        CutterList left = {0};
        FOR_EACH (cutter, piece.cutters)
            if (cut_facet(solid, &piece.cell, *cutter, NULL))
                PUSH(arena, left, *cutter);
        Cell halves[2];
        if (left.count && cut_facet(solid, &piece.cell, left.items[left.count / 2], halves)) {
            count_piece(survey);
            PUSH(arena, pending, (Piece){halves[0], left});
            PUSH(arena, pending, (Piece){halves[1], left});
            continue;
        }
        double middle[3] = {0};
        for (int i = 0; i < dimension * dimension; i++)
            middle[i % dimension] += piece.cell.facet[i] / dimension;
        Face face = {piece.cell, normal, .is_piece = piece.cell.facet != whole.facet};
        add_flat_piece(survey, face, middle);
        if (pending.count == 0)
            return;
    }
}

/* ---- The faces of boxes, in other dimensions ---- */

static void survey_box_face(Survey *survey, int part, int axis, double at) {
    Solid *solid = survey->solid;
    Cell whole = cell_of_box(solid, solid->parts.items[part].box);
    whole.part = part;
    whole.spans[axis] = (Span){at, at};
    whole.undecided = survey->inside;
    double normal[JF_MAX_SHAPE_DIMENSION] = {0}, middle[JF_MAX_SHAPE_DIMENSION];
    normal[axis] = 1;
    CellList pending = {0};
    for (PUSH(&solid->g->scratch, pending, whole); pending.count;) {
        Cell cell = pending.items[--pending.count], halves[2];
        if (cell_cut_exactly(solid, &cell, halves)) {
            count_piece(survey);
            PUSH(&solid->g->scratch, pending, halves[0]);
            PUSH(&solid->g->scratch, pending, halves[1]);
            continue;
        }
        for (int i = 0; i < solid->dimension; i++)
            middle[i] = span_middle(cell.spans[i]);
        add_flat_piece(survey, (Face){cell, normal, .is_piece = cell.spans != whole.spans}, middle);
    }
}

static void survey_part(Survey *survey, int index) {
    const Solid *solid = survey->solid;
    const Part *part = &solid->parts.items[index];
    if (is_round(part)) {
        /* A tube's face goes past its cylinders, so that their ends are what trims it. */
        double margin = span_length(part->length) / 64;
        Span length = {part->length.low - margin, part->length.high + margin};
        Cell cell = cell_of_round(solid, index, (Span){part->radius, part->radius}, length);
        add_faces(survey, (Face){cell}, NULL, NULL);
    } else if (has_facets(solid)) {
        for (int i = 0; i < part->mesh.count; i++)
            survey_facet(survey, (Cell){CELL_FACET, index, .facet = mesh_facet(&part->mesh, i)});
    } else {
        for (int axis = 0; axis < solid->dimension; axis++) {
            survey_box_face(survey, index, axis, part->box[axis].low);
            survey_box_face(survey, index, axis, part->box[axis].high);
        }
    }
}

FaceList faces_of(Solid *solid, Condition inside) {
    Survey survey = {solid, inside, ARENA_NEW(&solid->g->scratch, bool, solid->parts.count)};
    IndexList parts = condition_parts(&solid->conditions, inside);
    FOR_EACH (part, parts)
        survey.matters[*part] = true;
    for (int part = 0; part < solid->parts.count; part++)
        if (survey.matters[part])
            survey_part(&survey, part);
    return survey.faces;
}
