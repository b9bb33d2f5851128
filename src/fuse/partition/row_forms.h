/* Which axes of each value number a tile's rows. The others, taken together, are its columns.
 *
 * A row belongs to a point. Where weights are stacked, as in an ensemble, it belongs to a group
 * too. And a point may have a row for each of several directions, as in a Laplacian or a
 * quadrature. */
#ifndef JF_FUSE_PARTITION_ROW_FORMS_H
#define JF_FUSE_PARTITION_ROW_FORMS_H

#include "fuse/request.h"
#include "ir/roles.h"

/* Each is one axis or none. The operand of a matmul has points and directions on the same one. */
typedef struct {
    AxisSet point, group, direction;
} RowAxes;

typedef struct {
    RowAxes axes;   /* all none if the value has no rows that a tile could hold */
    int directions; /* rows for each point */
    Extent points;
} RowForm;

static inline AxisSet all_row_axes(RowAxes axes) {
    return axes.point | axes.group | axes.direction;
}

static inline bool is_merged(RowAxes axes) { return axes.point & axes.direction; }

/* By node, with one row for each point. */
RowForm *find_row_forms(Arena *arena, const Source *source, Labels labels);

/* Gives directions to those values of networks that are summed over them, unless they are `barred`.
 */
void find_directions(Arena *arena, const Source *source, Labels labels, RowForm *forms,
                     const bool *barred);

/* Whether a node's rows are computed from the rows of the same point of its operand `i`. */
bool passes_rows(const Source *source, const RowForm *forms, Ref ref, int i);

/* Those axes of operand `i` that follow a node's row axes. */
RowAxes operand_row_axes(const Graph *g, const RowForm *forms, Ref ref, int i);

/* The elements of a value along all other axes than these, and how many of those are long. */
Extent column_count(const Source *source, Ref ref, RowAxes axes);
int column_axes(const Graph *g, Ref ref, RowAxes axes);

static inline int group_count(const Source *source, Ref ref, RowAxes axes) {
    return axes.group ? (int)axis_extent(source, ref, first_axis(axes.group)).bound : 1;
}

#endif
