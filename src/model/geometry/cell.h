/* Cells: pieces of space or of a surface that are simple enough to draw evenly from. */
#ifndef JF_MODEL_GEOMETRY_CELL_H
#define JF_MODEL_GEOMETRY_CELL_H

#include "model/geometry/solid.h"

typedef enum {
    CELL_BOX, /* which is a face if one of its spans has no length */
    CELL_FACET,
    CELL_ROUND /* of a ball or a tube; a face if its radius is fixed */
} CellKind;

/* The spans of a round cell, in which points are even but for the radius. The turn is in whole
 * turns. The height is along a tube, or the cosine of the angle from a ball's pole. Past three
 * dimensions only the radius counts. */
enum { RADIUS, TURN, HEIGHT, ROUND_SPANS };

typedef struct {
    CellKind kind;
    int part; /* of a round cell, and of any face */
    Span *spans;
    const double *facet;
    Condition wanted;    /* which of its points count */
    Condition undecided; /* the same, without the parts whose side is known throughout the cell */
    bool passes_test;    /* known to, throughout */
    bool is_final;       /* it cannot be cut */
} Cell;

typedef LIST(Cell) CellList;

Cell cell_of_box(const Solid *solid, const Span *box);
Cell cell_of_round(const Solid *solid, int part, Span radius, Span length);

/* The logarithm of its volume, or of its area if it is a face. */
double cell_log_measure(const Solid *solid, const Cell *cell);
void cell_bounds(const Solid *solid, const Cell *cell, Span *box);

/* The side that all of the cell is on, but for what only touches the part. `box` is its bounds. */
Side cell_side(const Solid *solid, const Cell *cell, const Span *box, const Part *part);

/* Renews `undecided`. Returns whether any of the cell may count. */
bool cell_decide(Solid *solid, Cell *cell);

/* These give two cells, or return false. The first cuts along the surface of a part that is
 * undecided, where that leaves cells of the same kind. The second halves any that is not tiny. */
bool cell_cut_exactly(Solid *solid, const Cell *cell, Cell halves[2]);
bool cell_halve(const Solid *solid, const Cell *cell, Cell halves[2]);

/* Cuts a facet from the point that lies a `share` of the way from vertex `a` to vertex `b`. */
void cell_cut_facet(const Solid *solid, const Cell *cell, int a, int b, double share,
                    Cell halves[2]);

#endif
