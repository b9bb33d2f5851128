#include "export/views.h"

#include "support/integer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { LINE_LENGTH = 100 };

Views *views_create(const Routine *routine, const Helpers *helpers, Scope *scope) {
    Arena *arena = routine->interface->arena;
    int count = routine->interface->function->nodes.count;
    Views *views = ARENA_NEW(arena, Views, 1);
    *views = (Views){routine, helpers, scope, .views = ARENA_NEW(arena, View, count),
                     .constants = {arena}};
    for (int i = 0; i < COUNT_OF(views->arrays); i++)
        views->arrays[i] = ARENA_NEW(arena, const char *, count);
    return views;
}

const char *views_claim(const Views *views, const char *wanted) {
    const Library *common = &views->helpers->common;
    bool is_taken = helpers_define(views->helpers, wanted) || strncmp(wanted, "lanes_", 6) == 0;
    return claim_name(common, views->scope,
                      is_taken ? arena_printf(common->arena, "v_%s", wanted) : wanted);
}

View dense_view(Location location, const char *name, bool is_integer, RowShape shape) {
    View view = {location, name, is_integer, .shape = shape};
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        view.strides[axis] = stride;
        stride *= shape.lengths[axis];
    }
    return view;
}

bool is_dense(const View *view) {
    View dense = dense_view(view->location, NULL, false, view->shape);
    for (int axis = 0; view->location != IN_NUMBER && axis < view->shape.rank; axis++)
        if (view->shape.lengths[axis] > 1 && view->strides[axis] != dense.strides[axis])
            return false;
    return true;
}

View broadcast_view(View view, RowShape shape) {
    View whole = {view.location, view.name, view.is_integer, view.offset, .shape = shape};
    for (int axis = 0; axis < view.shape.rank; axis++)
        if (view.shape.lengths[axis] != 1)
            whole.strides[axis + shape.rank - view.shape.rank] = view.strides[axis];
    return whole;
}

/* ---- The work ---- */

static int64_t first_fit(Arena *arena, Work *work, int64_t count, int group, int last_group) {
    int kept = 0, place = 0;
    FOR_EACH (slot, work->slots)
        if (slot->last_group >= group)
            work->slots.items[kept++] = *slot;
    work->slots.count = kept;
    int64_t start = 0;
    while (place < kept && work->slots.items[place].start < start + count)
        start = work->slots.items[place++].end;
    PUSH(arena, work->slots, (Slot){0});
    Slot *own = &work->slots.items[place];
    memmove(own + 1, own, (size_t)(kept - place) * sizeof *own);
    *own = (Slot){start, start + count, last_group};
    work->length = max64(work->length, own->end);
    return start;
}

View views_allocate(Views *views, Ref ref, int group, int last_group) {
    const Interface *interface = views->routine->interface;
    bool is_integer = type_of(interface->g, ref) == TYPE_INTEGER;
    View view = dense_view(IN_WORK, is_integer ? "integer_at" : "at", is_integer,
                           row_shape(interface, ref));
    view.offset = first_fit(interface->arena, &views->work[is_integer], max64(view.shape.count, 1),
                            group, last_group);
    int64_t bytes = views->work[false].length * (int64_t)jf_dtype_size(interface->dtype) +
                    views->work[true].length * (int64_t)sizeof(int64_t);
    if (bytes > JF_MAX_EXPORT_ROW_BYTES)
        refuse_value(interface, ref, JF_ERROR_LIMIT,
                     arena_printf(interface->arena, "one row would need over %d KiB of stack",
                                  JF_MAX_EXPORT_ROW_BYTES >> 10));
    return view;
}

/* ---- Constants ---- */

typedef struct {
    char chars[40];
} Literal;

static Literal literal(const Interface *interface, const Step *step, int64_t at) {
    Literal text;
    if (type_of(interface->g, step->ref) == TYPE_INTEGER) {
        int64_t integer = ((const int64_t *)step->numbers)[at];
        snprintf(text.chars, sizeof text.chars, integer == INT64_MIN ? "INT64_MIN" : "%" PRId64,
                 integer);
        return text;
    }
    bool is_single = interface->dtype == JF_F32;
    double number =
        is_single ? ((const float *)step->numbers)[at] : ((const double *)step->numbers)[at];
    NumberText digits = number_text(number, interface->dtype);
    if (isfinite(number))
        snprintf(text.chars, sizeof text.chars, "%s%s%s", digits.chars,
                 strpbrk(digits.chars, ".e") ? "" : ".0", is_single ? "f" : "");
    else
        snprintf(text.chars, sizeof text.chars, "%s",
                 isnan(number) ? "NAN"
                 : number < 0  ? "-INFINITY"
                               : "INFINITY");
    return text;
}

static const char *define_array(Views *views, const Step *step, bool transposed) {
    const Interface *interface = views->routine->interface;
    const Graph *g = interface->g;
    Ref named = step->ref;
    while (!g->notes.items[named].name && op_is_view(op_of(g, named)))
        named = operand_of(g, named, 0);
    const char *label = g->notes.items[named].name;
    const char *name =
        views_claim(views, arena_printf(interface->arena, "%s_%s", label ? label : "constant",
                                        transposed ? "transposed" : "numbers"));
    RowShape shape = row_shape(interface, step->ref);
    int64_t rows = transposed ? shape.lengths[shape.rank - 2] : 1;
    int64_t size = transposed ? rows * shape.lengths[shape.rank - 1] : 1;
    Text *text = &views->constants;
    text_printf(text, "static %sconst %s %s[%" PRId64 "] = {",
                interface->options.target == JF_EXPORT_CUDA ? "__device__ __align__(16) " : "",
                type_of(g, step->ref) == TYPE_INTEGER ? "int64_t" : "real", name,
                max64(shape.count, 1));
    size_t column = LINE_LENGTH;
    for (int64_t i = 0; i < max64(shape.count, 1); i++) {
        int64_t at = size ? i - i % size + i % rows * (size / rows) + i % size / rows : 0;
        Literal number = literal(interface, step, at);
        bool breaks = column + strlen(number.chars) + 2 > LINE_LENGTH;
        column = (breaks ? 3 : column) + strlen(number.chars) + 2;
        text_printf(text, "%s %s,", breaks ? "\n   " : "", number.chars);
    }
    text_printf(text, "\n};\n\n");
    return name;
}

static View constant_view(Views *views, const Step *step, bool transposed) {
    const Interface *interface = views->routine->interface;
    const char **name = &views->arrays[transposed][step - views->routine->steps];
    *name = *name ? *name : define_array(views, step, transposed);
    RowShape shape = row_shape(interface, step->ref), own = shape;
    for (int i = 1; transposed && i <= 2; i++)
        own.lengths[shape.rank - i] = shape.lengths[shape.rank - 3 + i];
    return dense_view(IN_ARRAY, *name, type_of(interface->g, step->ref) == TYPE_INTEGER, own);
}

View transposed_constant(Views *views, Ref ref) {
    return constant_view(views, step_of(views->routine, ref), true);
}

View view_of(Views *views, Ref ref) {
    const Interface *interface = views->routine->interface;
    const Step *step = step_of(views->routine, ref);
    RowShape shape = row_shape(interface, ref);
    if (step->varies)
        return views->views[step - views->routine->steps];
    if (shape.count != 1)
        return constant_view(views, step, false);
    return dense_view(IN_NUMBER,
                      arena_printf(interface->arena, "%s", literal(interface, step, 0).chars),
                      type_of(interface->g, ref) == TYPE_INTEGER, shape);
}

void set_view(Views *views, Ref ref, View view) {
    views->views[step_of(views->routine, ref) - views->routine->steps] = view;
}

/* ---- Expressions ---- */

const char *view_position(Arena *arena, const View *view, Indices indices) {
    Text text = {arena};
    if (view->offset)
        text_printf(&text, "%" PRId64, view->offset);
    for (int axis = 0; axis < view->shape.rank; axis++) {
        if (!indices.of[axis] || !view->strides[axis])
            continue;
        text_printf(&text, "%s%s", text.length ? " + " : "", indices.of[axis]);
        if (view->strides[axis] != 1)
            text_printf(&text, " * %" PRId64, view->strides[axis]);
    }
    return text.length ? text_chars(&text) : "0";
}

static const char *stored(Arena *arena, const View *view, Indices indices) {
    return view->location == IN_NUMBER
               ? view->name
               : arena_printf(arena, "%s[%s]", view->name, view_position(arena, view, indices));
}

const char *view_element(Arena *arena, const View *view, Indices indices) {
    const char *own = stored(arena, view, indices);
    return view->location == IN_WORK
               ? own
               : arena_printf(arena, "%ssplat(%s)", view->is_integer ? "integer_" : "", own);
}

const char *view_lane(Arena *arena, const View *view, Indices indices, const char *lane) {
    const char *own = stored(arena, view, indices);
    return view->location != IN_WORK ? own
           : view->is_integer        ? arena_printf(arena, "%s.lanes[%s]", own, lane)
                                     : arena_printf(arena, "LANE(%s, %s)", own, lane);
}
