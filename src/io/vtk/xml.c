/* .vtu: XML, with each array in base 64 behind its size in bytes. */
#include "io/vtk/dataset.h"

#include <string.h>

typedef struct {
    FILE *stream;
    uint32_t bits;
    int held; /* bytes */
} Encoder;

static void flush_group(Encoder *e) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (int i = 0; e->held && i < 4; i++)
        putc_unlocked(i > e->held ? '=' : digits[e->bits >> (18 - 6 * i) & 63], e->stream);
    e->bits = 0;
    e->held = 0;
}

/* Little-endian. */
static void encode(Encoder *e, uint64_t word, size_t bytes) {
    for (size_t i = 0; i < bytes; i++) {
        e->bits |= (uint32_t)(word >> 8 * i & 255) << (16 - 8 * e->held);
        if (++e->held == 3)
            flush_group(e);
    }
}

/* A name stays text: bytes that XML reserves become references, and those it forbids, or that may
 * be no UTF-8, become '_'. */
static void put_name(FILE *stream, const char *name) {
    for (const unsigned char *c = (const unsigned char *)name; *c; c++)
        fprintf(stream, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c < ' ' || *c > '~' ? '_' : *c);
}

static Encoder open_array(FILE *stream, const char *type, const char *name, size_t tuples,
                          size_t components, size_t bytes_each) {
    fprintf(stream, "<DataArray type=\"%s\" Name=\"", type);
    put_name(stream, name);
    if (components > 1)
        fprintf(stream, "\" NumberOfComponents=\"%zu", components);
    fprintf(stream, "\" NumberOfTuples=\"%zu\" format=\"binary\">\n", tuples);
    Encoder encoder = {stream};
    encode(&encoder, tuples * components * bytes_each, sizeof(uint64_t));
    return encoder;
}

static void close_array(Encoder *encoder) {
    flush_group(encoder);
    fputs("\n</DataArray>\n", encoder->stream);
}

static void put_fields(FILE *stream, const char *element, const Field *fields, int count) {
    fprintf(stream, "<%s>\n", element);
    for (const Field *field = fields; field < fields + count; field++) {
        Encoder encoder = open_array(stream, "Float64", field->name, field->tuples,
                                     field->components, sizeof(double));
        for (size_t i = 0; i < field->tuples * field->components; i++)
            encode(&encoder, field_bits(field, i), sizeof(double));
        close_array(&encoder);
    }
    fprintf(stream, "</%s>\n", element);
}

static void put_indices(FILE *stream, const char *name, const int64_t *indices, size_t count) {
    Encoder encoder = open_array(stream, "Int64", name, count, 1, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        encode(&encoder, (uint64_t)indices[i], sizeof *indices);
    close_array(&encoder);
}

static void put_cells(FILE *stream, const Cells *cells) {
    fputs("<Cells>\n", stream);
    put_indices(stream, "connectivity", cells->corners, cells->corner_count);
    put_indices(stream, "offsets", cells->ends, cells->count);
    Encoder encoder = open_array(stream, "UInt8", "types", cells->count, 1, 1);
    for (size_t i = 0; i < cells->count; i++)
        encode(&encoder, cells->types[i], 1);
    close_array(&encoder);
    fputs("</Cells>\n", stream);
}

void vtk_write_xml(FILE *stream, const Dataset *dataset) {
    fputs("<?xml version=\"1.0\"?>\n"
          "<VTKFile type=\"UnstructuredGrid\" version=\"1.0\" byte_order=\"LittleEndian\" "
          "header_type=\"UInt64\">\n<UnstructuredGrid>\n",
          stream);
    put_fields(stream, "FieldData", dataset->fields, dataset->whole_count);
    fprintf(stream, "<Piece NumberOfPoints=\"%zu\" NumberOfCells=\"%zu\">\n",
            dataset->points.tuples, dataset->cells.count);
    put_fields(stream, "PointData", dataset->fields + dataset->whole_count,
               dataset->count - dataset->whole_count);
    put_fields(stream, "Points", &dataset->points, 1);
    put_cells(stream, &dataset->cells);
    fputs("</Piece>\n</UnstructuredGrid>\n</VTKFile>\n", stream);
}
