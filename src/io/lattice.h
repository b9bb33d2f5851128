/* Recognising points that lie on a grid, which may have holes. */
#ifndef JF_IO_LATTICE_H
#define JF_IO_LATTICE_H

#include <jetfuse/base.h>

typedef struct {
    double *items;
    size_t count;
} Numbers;

/* All zeros is no lattice. */
typedef struct {
    int dimension;
    Numbers levels[3]; /* along each axis, rising */
    size_t sites;
    int64_t *points; /* the index of that at each site, or -1; the first axis runs fastest */
} Lattice;

/* Coordinate `axis` of point i is axes[axis][i * stride]. Finds none if they are scattered. */
jf_status lattice_find(Lattice *lattice, int dimension, size_t count, const double *const *axes,
                       size_t stride);
void lattice_free(Lattice *lattice);

#endif
