/* .vtk: lines of text, each followed by its numbers in big-endian binary. */
#include "io/vtk/dataset.h"

static void put_word(FILE *stream, uint64_t word, int bytes) {
    while (bytes--)
        putc_unlocked((int)(word >> 8 * bytes & 255), stream);
}

static void put_numbers(FILE *stream, const Field *field) {
    for (size_t i = 0; i < field->tuples * field->components; i++)
        put_word(stream, field_bits(field, i), sizeof(double));
    fputs("\n", stream);
}

static void put_fields(FILE *stream, const Field *fields, int count) {
    if (count)
        fprintf(stream, "FIELD FieldData %d\n", count);
    for (const Field *field = fields; field < fields + count; field++) {
        /* A name is one word, so VTK spells other bytes as in a URL. */
        for (const unsigned char *c = (const unsigned char *)field->name; *c; c++)
            fprintf(stream, *c <= ' ' || *c > '~' || *c == '%' || *c == '"' ? "%%%02X" : "%c", *c);
        fprintf(stream, " %zu %zu double\n", field->components, field->tuples);
        put_numbers(stream, field);
    }
}

static void put_cells(FILE *stream, const Cells *cells) {
    fprintf(stream, "CELLS %zu %zu\n", cells->count, cells->count + cells->corner_count);
    for (int64_t cell = 0, corner = 0; cell < (int64_t)cells->count; cell++) {
        put_word(stream, (uint64_t)(cells->ends[cell] - corner), sizeof(int32_t));
        for (; corner < cells->ends[cell]; corner++)
            put_word(stream, (uint64_t)cells->corners[corner], sizeof(int32_t));
    }
    fprintf(stream, "\nCELL_TYPES %zu\n", cells->count);
    for (size_t cell = 0; cell < cells->count; cell++)
        put_word(stream, cells->types[cell], sizeof(int32_t));
    fputs("\n", stream);
}

void vtk_write_legacy(FILE *stream, const Dataset *dataset) {
    fputs("# vtk DataFile Version 4.2\njetfuse\nBINARY\nDATASET UNSTRUCTURED_GRID\n", stream);
    put_fields(stream, dataset->fields, dataset->whole_count);
    fprintf(stream, "POINTS %zu double\n", dataset->points.tuples);
    put_numbers(stream, &dataset->points);
    put_cells(stream, &dataset->cells);
    if (dataset->count > dataset->whole_count)
        fprintf(stream, "POINT_DATA %zu\n", dataset->points.tuples);
    put_fields(stream, dataset->fields + dataset->whole_count,
               dataset->count - dataset->whole_count);
}
