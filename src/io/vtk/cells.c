#include "io/fail.h"
#include "io/lattice.h"
#include "io/vtk/dataset.h"

#include <stdlib.h>

/* VTK's vertex, line, quadrilateral and hexahedron, by dimension; and the order of their corners,
 * with a bit for each axis. */
static const uint8_t CELL_TYPES[] = {1, 3, 9, 12};
static const int CORNER_ORDER[] = {0, 1, 3, 2, 4, 5, 7, 6};

static void add_cell(Cells *cells, int dimension, const int64_t *corners) {
    for (int i = 0; i < 1 << dimension; i++)
        cells->corners[cells->corner_count++] = corners[i];
    cells->ends[cells->count] = (int64_t)cells->corner_count;
    cells->types[cells->count++] = CELL_TYPES[dimension];
}

/* The axes along which a lattice extends: a slice of a volume has two. */
typedef struct {
    int count;
    size_t strides[3], lengths[3];
} Extent;

static Extent extent_of(const Lattice *lattice) {
    Extent extent = {0};
    size_t stride = 1;
    for (int axis = 0; axis < lattice->dimension; stride *= lattice->levels[axis++].count) {
        extent.strides[extent.count] = stride;
        extent.lengths[extent.count] = lattice->levels[axis].count;
        extent.count += lattice->levels[axis].count > 1;
    }
    return extent;
}

/* Whether the cell whose lowest corner is at a site has all its corners. */
static bool find_corners(const Lattice *lattice, const Extent *extent, size_t site,
                         int64_t *corners) {
    for (int axis = 0; axis < extent->count; axis++)
        if (site / extent->strides[axis] % extent->lengths[axis] == extent->lengths[axis] - 1)
            return false;
    for (int i = 0; i < 1 << extent->count; i++) {
        size_t corner = site;
        for (int axis = 0; axis < extent->count; axis++)
            corner += CORNER_ORDER[i] >> axis & 1 ? extent->strides[axis] : 0;
        if ((corners[i] = lattice->points[corner]) < 0)
            return false;
    }
    return true;
}

static jf_status fill_cells(Cells *cells, const Lattice *lattice, size_t count) {
    Extent extent = extent_of(lattice);
    /* A point is the lowest corner of one cell at most, and only otherwise a vertex. */
    cells->corners = calloc(count << extent.count, sizeof *cells->corners);
    cells->ends = calloc(count, sizeof *cells->ends);
    cells->types = calloc(count, sizeof *cells->types);
    bool *is_used = calloc(count, sizeof *is_used);
    if (cells->corners && cells->ends && cells->types && is_used) {
        int64_t corners[8] = {0};
        for (size_t site = 0; site < lattice->sites; site++)
            if (find_corners(lattice, &extent, site, corners))
                add_cell(cells, extent.count, corners);
        for (size_t i = 0; i < cells->corner_count; i++)
            is_used[cells->corners[i]] = true;
        for (size_t i = 0; i < count; i++)
            if (!is_used[i])
                add_cell(cells, 0, &(int64_t){(int64_t)i});
    }
    jf_status status =
        cells->corners && cells->ends && cells->types && is_used ? JF_OK : FAIL_MEMORY();
    free(is_used);
    return status;
}

jf_status cells_find(Cells *cells, size_t count, const double *points) {
    *cells = (Cells){0};
    Lattice lattice;
    TRY(lattice_find(&lattice, 3, count, (const double *[]){points, points + 1, points + 2}, 3));
    jf_status status = fill_cells(cells, &lattice, count);
    lattice_free(&lattice);
    return status;
}

void cells_free(Cells *cells) {
    free(cells->corners);
    free(cells->ends);
    free(cells->types);
}
