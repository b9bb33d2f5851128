/* The table of a result's quartiles in each region of a label image. */
#ifndef MRE_REGIONS_H
#define MRE_REGIONS_H

#include "layout.h"
#include "result.h"

/* A new map of whole numbers. 0 is no region. */
Map read_labels(const char *source, const Grid *grid, const Arrangement *arrangement);

/* Prints the table, and writes it unless `path` is NULL. With NULL `labels`, all is region 1.
 * Returns false if the writing failed. */
bool tabulate_regions(const Result *result, const double complex *labels, const char *path);

#endif
