/* Where the elements of one row's values lie, and the expressions that reach them. */
#ifndef JF_EXPORT_VIEWS_H
#define JF_EXPORT_VIEWS_H

#include "codegen/names.h"
#include "export/helpers.h"
#include "export/routine.h"

typedef enum {
    IN_WORK,  /* among a strip's vecs or its ivecs */
    IN_ARRAY, /* the same for all rows: a constant, or an argument without rows */
    IN_NUMBER /* `name` is its one number */
} Location;

typedef struct {
    Location location;
    const char *name;
    bool is_integer;
    int64_t offset, strides[JF_MAX_RANK];
    RowShape shape;
} View;

typedef struct {
    int64_t start, end;
    int last_group;
} Slot;

/* A strip's memory for reals, or that for integers. */
typedef struct {
    LIST(Slot) slots; /* in use, by their start */
    int64_t length;
} Work;

typedef struct {
    const Routine *routine;
    const Helpers *helpers;
    Scope *scope;           /* of the file */
    Work work[2];           /* by `is_integer` */
    View *views;            /* by step, once it has one */
    const char **arrays[2]; /* by step: the name of its constant array, and of that transposed */
    Text constants;         /* their definitions */
} Views;

Views *views_create(const Routine *routine, const Helpers *helpers, Scope *scope);

/* An identifier like `wanted` that is new in the file, and means nothing else there. */
const char *views_claim(const Views *views, const char *wanted);

/* Room in the work for a value's elements, from `group` until `last_group` is done. */
View views_allocate(Views *views, Ref ref, int group, int last_group);

/* That of a constant defines its array. */
View view_of(Views *views, Ref ref);
void set_view(Views *views, Ref ref, View view);

/* A constant with its last two axes swapped. */
View transposed_constant(Views *views, Ref ref);

View dense_view(Location location, const char *name, bool is_integer, RowShape shape);
bool is_dense(const View *view);

/* The view repeated to fill a shape, by NumPy's rule. */
View broadcast_view(View view, RowShape shape);

/* An index for each axis, as a text; NULL stands for 0. */
typedef struct {
    const char *of[JF_MAX_RANK];
} Indices;

const char *view_position(Arena *arena, const View *view, Indices indices);

/* An element as a vec or an ivec, and as the number of one lane. */
const char *view_element(Arena *arena, const View *view, Indices indices);
const char *view_lane(Arena *arena, const View *view, Indices indices, const char *lane);

#endif
