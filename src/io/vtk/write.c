#include "io/fail.h"
#include "io/vtk/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

/* The legacy format counts the corners of all cells in 32 bits. */
enum { MOST_POINTS = 1 << 27 };

bool jf_is_vtk(const char *path) {
    return path && (has_extension(path, ".vtu") || has_extension(path, ".vtk"));
}

static Field field_of(const char *name, const jf_array *array, size_t tuples) {
    size_t given = jf_array_count(array) / tuples;
    return (Field){name, array->data, tuples, given, given};
}

static jf_status list_fields(Dataset *dataset, const jf_array *points, const jf_arrays *arrays) {
    Field place = field_of("point", points, (size_t)points->shape[0]);
    for (int on_points = 0; on_points < 2; on_points++) {
        dataset->whole_count = dataset->count;
        for (const Entry *entry = arrays->entries; entry < arrays->entries + arrays->count;
             entry++) {
            TRY(entry_status(entry));
            const jf_array *array = &entry->array;
            bool has_rows = array->rank > 0 && array->shape[0] == points->shape[0];
            if (!*entry->name || jf_array_count(array) == 0 ||
                (!has_rows && jf_array_count(array) > 1))
                return FAIL(JF_ERROR_SHAPE,
                            "a field needs a name, and one number or a row for each of the %" PRId64
                            " points, but '%s' is %s",
                            points->shape[0], entry->name,
                            phrase_of_shape(array->rank, array->shape).chars);
            Field field = field_of(entry->name, array, has_rows ? place.tuples : 1);
            if (field.given == 2 && place.given == 2 && !array->is_complex)
                field.components = 3; /* as vectors must have */
            if (has_rows == on_points)
                dataset->fields[dataset->count++] = field;
        }
    }
    if (place.given > 3 && !jf_arrays_has(arrays, place.name))
        dataset->fields[dataset->count++] = place;
    return JF_OK;
}

static jf_status write_dataset(Draft *draft, const jf_array *points, const jf_arrays *arrays) {
    size_t count = (size_t)points->shape[0], columns = jf_array_count(points) / count;
    double *places = calloc(3 * count, sizeof *places);
    Dataset dataset = {{"Points", places, count, 3, 3}};
    dataset.fields = calloc((size_t)arrays->count + 1, sizeof *dataset.fields);
    jf_status status =
        places && dataset.fields ? list_fields(&dataset, points, arrays) : FAIL_MEMORY();
    for (size_t i = 0; status == JF_OK && i < 3 * count; i++)
        places[i] = i % 3 < columns ? points->data[i / 3 * columns + i % 3] : 0;
    if (status == JF_OK)
        status = cells_find(&dataset.cells, count, places);
    if (status == JF_OK) {
        (has_extension(draft->path, ".vtu") ? vtk_write_xml : vtk_write_legacy)(draft->stream,
                                                                                &dataset);
        status = ferror(draft->stream) ? fail_errno() : JF_OK;
    }
    cells_free(&dataset.cells);
    free(dataset.fields);
    free(places);
    return status;
}

jf_status jf_vtk_write(const jf_array *points, const jf_arrays *fields, const char *path) {
    REQUIRE(points);
    REQUIRE(fields);
    REQUIRE(path);
    TRY(within("points", array_check(points)));
    if (!jf_is_vtk(path))
        return FAIL(JF_ERROR_ARGUMENT, "cannot write %s: a VTK file ends in .vtu or .vtk", path);
    if (points->rank < 1 || points->rank > 2 || jf_array_count(points) == 0)
        return FAIL(JF_ERROR_SHAPE, "cannot write %s: the points must be [N, D], not %s", path,
                    phrase_of_shape(points->rank, points->shape).chars);
    if (points->shape[0] > MOST_POINTS)
        return FAIL(JF_ERROR_LIMIT, "cannot write %s: it has more than %d points", path,
                    MOST_POINTS);
    Draft draft;
    TRY(draft_open(&draft, path));
    return draft_finish(&draft, write_dataset(&draft, points, fields));
}
