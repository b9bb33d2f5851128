#include "io/coordinates.h"

#include "io/fail.h"

#include <stdio.h>
#include <stdlib.h>

void name_column(char *text, size_t size, const char *array, size_t column, size_t columns) {
    snprintf(text, size, columns > 1 ? "%.90s[%zu]" : "%.90s", array, column);
}

void coordinates_keep_varying(Coordinates *found) {
    int kept = 0;
    for (int i = 0; i < found->count; i++) {
        if (found->columns[i].varies)
            found->columns[kept++] = found->columns[i];
        else
            free(found->columns[i].numbers);
    }
    found->count = kept;
}

static jf_status add_columns(Coordinates *found, const jf_array *source, const char *name) {
    size_t rows = (size_t)source->shape[0], columns = jf_array_count(source) / rows;
    for (size_t column = 0; column < columns; column++) {
        Coordinate added = {.varies = false};
        for (size_t row = 0; row < rows; row++)
            added.varies |= source->data[row * columns + column] != source->data[column];
        found->varying += added.varies;
        if (found->count == MOST_COORDINATES)
            coordinates_keep_varying(found);
        if (found->count == MOST_COORDINATES)
            continue;
        added.numbers = malloc(rows * sizeof *added.numbers);
        if (!added.numbers)
            return FAIL_MEMORY();
        for (size_t row = 0; row < rows; row++)
            added.numbers[row] = source->data[row * columns + column];
        name_column(added.name, sizeof added.name, name, column, columns);
        found->columns[found->count++] = added;
    }
    return JF_OK;
}

static jf_status add_sources(Coordinates *found, jf_program *program, const char *output,
                             int64_t rows, jf_role role) {
    const jf_graph *g = jf_program_graph(program);
    const char *name;
    for (int i = 0; (name = jf_graph_name(g, role, i)); i++) {
        bool used;
        jf_array source;
        TRY(jf_depends(g, jf_find(g, output), jf_find(g, name), &used));
        if (!used)
            continue;
        jf_status status = jf_program_get_array(program, name, &source);
        if (status == JF_OK && source.rank > 0 && source.shape[0] == rows)
            status = add_columns(found, &source, name);
        jf_array_free(&source);
        if (role == JF_DRAWS && status == JF_ERROR_ARGUMENT)
            found->unknown = name;
        else
            TRY(status);
    }
    return JF_OK;
}

jf_status coordinates_find(Coordinates *found, jf_program *program, const char *output,
                           int64_t rows) {
    *found = (Coordinates){0};
    if (rows == 0)
        return JF_OK;
    TRY(add_sources(found, program, output, rows, JF_INPUTS));
    return add_sources(found, program, output, rows, JF_DRAWS);
}

void coordinates_free(Coordinates *found) {
    for (int i = 0; i < found->count; i++)
        free(found->columns[i].numbers);
    found->count = 0;
}

static jf_status join_coordinates(Coordinates *found, const char *output, int64_t rows,
                                  jf_array *points) {
    if (found->count > 3)
        coordinates_keep_varying(found);
    if (found->unknown)
        return FAIL(JF_ERROR_UNBOUND, "%s lies on the draw %s, which is no output", output,
                    found->unknown);
    if (found->count == 0)
        return FAIL(JF_ERROR_UNBOUND, "%s is not computed from points, row by row", output);
    TRY(jf_array_create(points, 2, (int64_t[]){rows, found->count}, false));
    for (int64_t row = 0; row < rows; row++)
        for (int i = 0; i < found->count; i++)
            points->data[row * found->count + i] = found->columns[i].numbers[row];
    return JF_OK;
}

jf_status jf_program_get_points(jf_program *program, const char *output, jf_array *points) {
    REQUIRE(points);
    *points = (jf_array){0};
    jf_buffer *buffer;
    TRY(jf_program_buffer(program, output, &buffer));
    int64_t rows = jf_buffer_rank(buffer) ? jf_buffer_shape(buffer)[0] : 0;
    Coordinates found;
    jf_status status = coordinates_find(&found, program, output, rows);
    if (status == JF_OK)
        status = join_coordinates(&found, output, rows, points);
    coordinates_free(&found);
    return status;
}
