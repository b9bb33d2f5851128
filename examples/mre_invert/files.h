/* Between the arrays in files and the maps of a field. */
#ifndef MRE_FILES_H
#define MRE_FILES_H

#include "options.h"

/* How the wave's file arranges space. Maps are read and written in the same way. */
typedef struct {
    int rank;
    int64_t shape[JF_MAX_RANK];
    const char *nifti; /* the file, if it is NIfTI, whose axes are x, y, z and not z, y, x */
} Arrangement;

Field read_field(const Options *options, Arrangement *arrangement);
Map read_map(const char *source, const Grid *grid, const Arrangement *arrangement);

/* Makes the wave unknown outside the mask, in an empty background, and wherever one
 * component is. */
void mask_field(Field *field, const char *mask, const Arrangement *arrangement);

/* Fails before the work if a result could not be written, or would replace another file in use. */
void check_targets(const Options *options);

/* Prints that a file was written, or why it was not. Returns whether it was. */
bool report_written(jf_status status, const char *path);

/* Writes every map that it can, and returns whether that was all. */
bool write_maps(const Options *options, const Grid *grid, const Arrangement *arrangement,
                const double complex *modulus, const double complex *direct);

#endif
