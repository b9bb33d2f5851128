/* What a VTK file holds: an unstructured grid, with fields on its points. */
#ifndef JF_IO_VTK_DATASET_H
#define JF_IO_VTK_DATASET_H

#include "io/array.h"
#include "io/file.h"

#include <string.h>

/* The cells, one after another. */
typedef struct {
    size_t count, corner_count;
    int64_t *corners; /* indices of points */
    int64_t *ends;    /* of each cell's run of corners */
    uint8_t *types;
} Cells;

/* Lines, quadrilaterals or hexahedra where the points make a grid, and a vertex for each point that
 * is in none of those. `points` is [count, 3]. Free them whatever it returns. */
jf_status cells_find(Cells *cells, size_t count, const double *points);
void cells_free(Cells *cells);

/* The table is [tuples, given], and is written with `components` columns, the rest being 0. */
typedef struct {
    const char *name;
    const double *numbers;
    size_t tuples, given, components;
} Field;

static inline uint64_t field_bits(const Field *field, size_t index) {
    size_t tuple = index / field->components, component = index % field->components;
    uint64_t bits = 0;
    if (component < field->given)
        memcpy(&bits, &field->numbers[tuple * field->given + component], sizeof bits);
    return bits;
}

typedef struct {
    Field points;
    Cells cells;
    Field *fields; /* first those of the whole dataset, then those of its points */
    int whole_count, count;
} Dataset;

/* A failure is left in the stream's error flag. */
void vtk_write_xml(FILE *stream, const Dataset *dataset);
void vtk_write_legacy(FILE *stream, const Dataset *dataset);

#endif
