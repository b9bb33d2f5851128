/* What an exported function takes and gives, and which axes count its rows. */
#ifndef JF_EXPORT_INTERFACE_H
#define JF_EXPORT_INTERFACE_H

#include "ir/axes.h"
#include "runtime/program.h"

#include <jetfuse/export.h>

/* An array among the function's parameters. */
typedef struct {
    const char *name; /* the graph's */
    Ref value;
    bool is_output;
} Port;

/* Everything here lives in the graph's scratch memory, so make it inside graph_try(). */
typedef struct {
    Graph *g;
    Arena *arena;
    jf_dtype dtype;
    jf_export_options options;
    LIST(Port) ports; /* the inputs first */
    const Function *function;
    const bool *is_argument; /* by variable */

    Lengths one_row;         /* the length of each size when there is one row */
    const bool *counts_rows; /* by Dim */
} Interface;

Interface *interface_create(jf_program *program, const jf_export_options *options);

/* The first axis of a value whose length depends on the number of rows, or NO_AXIS. */
int row_axis(const Interface *interface, Ref ref);

/* A value's shape when there is one row. */
typedef struct {
    int rank;
    int64_t lengths[JF_MAX_RANK], count;
} RowShape;

RowShape row_shape(const Interface *interface, Ref ref);

/* "float", "double" or "int64_t". */
const char *element_type(const Interface *interface, Ref ref);

/* Fails with the value's origin and operation, then the cause. */
_Noreturn void refuse_value(const Interface *interface, Ref ref, jf_status status,
                            const char *cause);

#endif
