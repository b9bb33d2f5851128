/* Solvers' files that are tables but for their dress. Both functions take a normalised text, and
 * leave any other table as it is. */
#ifndef JF_IO_TABLE_SOLVERS_H
#define JF_IO_TABLE_SOLVERS_H

#include "io/table/cells.h"

jf_status tecplot_to_table(Bytes *bytes, const char *path);

enum { MAX_FIELDS = 256 };

/* The numbers and vectors of a row, each of which a header may give one name. */
typedef struct {
    size_t count; /* 0 if there is no vector, or more than MAX_FIELDS */
    size_t widths[MAX_FIELDS];
} Fields;

/* Blanks the brackets in rows such as OpenFOAM's "0.1 (1 2 3)", and gives the last one's fields. */
void unwrap_vectors(Bytes *bytes, Fields *fields);

#endif
