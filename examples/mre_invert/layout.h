/* Where the voxels, offsets, components and frequencies of a scan lie in its file's array. */
#ifndef MRE_LAYOUT_H
#define MRE_LAYOUT_H

#include "options.h"

/* How the wave's file arranges space. Maps are read and written in the same way. */
typedef struct {
    int rank;
    int64_t shape[JF_MAX_RANK];
    int position[3];   /* of each of the grid's axes in `shape`; -1 for the z of a plane */
    const char *nifti; /* the file, if it is NIfTI */
} Arrangement;

typedef struct {
    Grid grid;
    Arrangement arrangement;
    /* By AxisKind, in elements. The first three are the grid's axes. */
    size_t length[AXIS_KINDS], stride[AXIS_KINDS];
    int component[3]; /* the file's component along each of the grid's axes */
} Layout;

/* From --axes, or else from the shape. An array that could be misread ends the program. */
Layout find_layout(const jf_array *array, const Options *options);

/* The element at a voxel, with 0 along the other axes. */
size_t layout_element(const Layout *layout, size_t voxel);

/* A voxel's index along each axis of a map's array, and its element there. */
void arrangement_index(const Arrangement *arrangement, const Grid *grid, size_t voxel,
                       int64_t index[JF_MAX_RANK]);
size_t arrangement_element(const Arrangement *arrangement, const Grid *grid, size_t voxel);

double complex array_value(const jf_array *array, size_t element);

#endif
