/* What the readers of MATLAB's two containers share. The fields of a struct s are the arrays s.x,
 * s.y and so on. */
#ifndef JF_IO_MATLAB_H
#define JF_IO_MATLAB_H

#include "io/formats.h"

enum { MAX_STRUCT_DEPTH = 8 };

typedef enum {
    MATLAB_NUMBERS,
    MATLAB_TEXT,
    MATLAB_SPARSE,
    MATLAB_CELLS,
    MATLAB_STRUCT,
    MATLAB_OBJECT
} MatlabKind;

/* The errors of a variable that gives no array. */
jf_status matlab_refuse(MatlabKind kind);
jf_status matlab_fail_damaged(void);

/* Whether a field of the struct of that name may be wanted. */
bool matlab_wants_fields(const Reading *reading, const char *name);

#endif
