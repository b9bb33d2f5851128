/* Writing the results. */
#ifndef MRE_FILES_H
#define MRE_FILES_H

#include "layout.h"
#include "result.h"

/* Fails before the work if a result could not be written, or would replace another file in use. */
void check_targets(const Options *options);

/* Prints that a file was written, or why it was not. Returns whether it was. */
bool report_written(jf_status status, const char *path);

/* Writes every map that it can, and returns whether that was all. */
bool write_maps(const Options *options, const Arrangement *arrangement, const Result *result);

#endif
