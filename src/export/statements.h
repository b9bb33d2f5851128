/* The routine as statements, which are the same in C and in CUDA. */
#ifndef JF_EXPORT_STATEMENTS_H
#define JF_EXPORT_STATEMENTS_H

#include "export/views.h"

typedef struct {
    Helpers *helpers;
    const char **port_names; /* by port */
    const char *constants;   /* the arrays that are built in */

    /* For `strips` strips from row `first` of `rows`, in the arrays `work` and `integer_work`. */
    const char *code;
    int64_t work, integer_work; /* the vecs and the ivecs that a strip needs */
    int64_t operations;         /* roughly, for one row */
} Statements;

Statements statements_create(const Routine *routine);

#endif
