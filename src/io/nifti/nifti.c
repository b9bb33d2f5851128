/* NIfTI-1 and NIfTI-2 images in one file. nifti_clib supplies the headers' layout and byte
 * swapping; its own readers print, and fill a file that is cut short with zeros. */
#include "io/elements.h"
#include "io/fail.h"
#include "io/formats.h"

#include <math.h>
#include <nifti2_io.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { MAX_AXES = 7, EXTENDER_SIZE = 4, MAX_TRANSFER = 1 << 30 };

typedef struct {
    int version;
    bool swapped;
    union {
        nifti_1_header one;
        nifti_2_header two;
    };
} Header;

#define GET(h, field) ((h)->version == 1 ? (double)(h)->one.field : (double)(h)->two.field)
#define SET(h, field, value)                                                          \
    ((h)->version == 1 ? (void)((h)->one.field = (__typeof__((h)->one.field))(value)) \
                       : (void)((h)->two.field = (__typeof__((h)->two.field))(value)))

static size_t header_size(int version) {
    return version == 1 ? sizeof(nifti_1_header) : sizeof(nifti_2_header);
}

static const struct {
    int code;
    NumberKind kind;
    size_t size;
    bool is_complex;
} types[] = {
    {DT_FLOAT32, NUMBER_FLOAT, 4},         {DT_FLOAT64, NUMBER_FLOAT, 8},
    {DT_COMPLEX64, NUMBER_FLOAT, 4, true}, {DT_COMPLEX128, NUMBER_FLOAT, 8, true},
    {DT_INT8, NUMBER_SIGNED, 1},           {DT_UINT8, NUMBER_UNSIGNED, 1},
    {DT_INT16, NUMBER_SIGNED, 2},          {DT_UINT16, NUMBER_UNSIGNED, 2},
    {DT_INT32, NUMBER_SIGNED, 4},          {DT_UINT32, NUMBER_UNSIGNED, 4},
    {DT_INT64, NUMBER_SIGNED, 8},          {DT_UINT64, NUMBER_UNSIGNED, 8},
};

/* zlib passes a file that is not compressed through. */
static int64_t read_gzip(void *file, void *to, size_t size) {
    int got = gzread(file, to, size < MAX_TRANSFER ? (unsigned)size : MAX_TRANSFER), code;
    gzerror(file, &code);
    if (code == Z_OK)
        return got;
    jf_set_error(JF_ERROR_IO, code == Z_MEM_ERROR ? "out of memory" : "it is cut short or damaged");
    return -1;
}

static jf_status load(const char *path, Bytes *bytes, size_t limit) {
    gzFile file = gzopen(path, "rbe");
    if (!file)
        return fail_errno();
    jf_status status = bytes_fill(bytes, read_gzip, file, limit);
    gzclose(file);
    return status;
}

static jf_status parse_header(const Bytes *bytes, Header *header) {
    uint32_t size = 0;
    memcpy(&size, bytes->data, bytes->size < sizeof size ? 0 : sizeof size);
    *header = (Header){.swapped = size >> 16 != 0};
    size = header->swapped ? __builtin_bswap32(size) : size;
    header->version = size == header_size(1) ? 1 : 2;
    if (size != header_size(header->version))
        return FAIL(JF_ERROR_SYNTAX, "it is no NIfTI image; only those are read gzipped");
    if (bytes->size < size)
        return FAIL(JF_ERROR_SYNTAX, "it is cut short inside its header");
    memcpy(&header->two, bytes->data, size);
    if (header->swapped)
        swap_nifti_header(&header->two, header->version);
    if ((header->version == 1 ? header->one.magic : header->two.magic)[1] != '+')
        return FAIL(JF_ERROR_SYNTAX, "it is the header of a .hdr and .img pair; save it as .nii");
    return JF_OK;
}

static jf_status read_header(const char *path, Header *header) {
    Bytes bytes = {0};
    jf_status status = load(path, &bytes, header_size(2));
    if (status == JF_OK)
        status = parse_header(&bytes, header);
    free(bytes.data);
    return within(path, status);
}

static void apply_scaling(const Header *header, jf_array *array) {
    double slope = GET(header, scl_slope), intercept = GET(header, scl_inter);
    intercept = isfinite(intercept) ? intercept : 0;
    if (!isfinite(slope) || slope == 0 || (slope == 1 && intercept == 0))
        return;
    for (size_t i = 0, count = jf_array_count(array); i < count; i++)
        array->data[i] = slope * array->data[i] + intercept;
    array->dtype = JF_F64;
}

static jf_status decode_image(const Bytes *bytes, jf_array *array) {
    Header header;
    TRY(parse_header(bytes, &header));
    size_t type = 0, elements;
    while (type < COUNT_OF(types) && types[type].code != GET(&header, datatype))
        type++;
    if (type == COUNT_OF(types))
        return FAIL(JF_ERROR_SYNTAX, "its voxels are of the type %s, which is not read",
                    nifti_datatype_string((int)GET(&header, datatype)));
    double rank = GET(&header, dim[0]), start = GET(&header, vox_offset);
    if (rank < 1 || rank > MAX_AXES)
        return FAIL(JF_ERROR_SYNTAX, "its header is damaged: it claims %.0f axes", rank);
    int64_t shape[JF_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = header.version == 1 ? header.one.dim[axis + 1] : header.two.dim[axis + 1];
    TRY(shape_elements((int)rank, shape, &elements));
    size_t needed = elements * types[type].size * (types[type].is_complex ? 2 : 1);
    start = fmax(start, (double)(header_size(header.version) + EXTENDER_SIZE));
    if (start + (double)needed > (double)bytes->size)
        return FAIL(JF_ERROR_SYNTAX,
                    "it is cut short: its shape %s needs %zu bytes, but it has %zu",
                    phrase_of_shape((int)rank, shape).chars, needed, bytes->size);
    TRY(jf_array_create(array, (int)rank, shape, types[type].is_complex));
    elements_decode(array, bytes->data + (size_t)start,
                    (Storage){types[type].kind, types[type].size, header.swapped, true});
    apply_scaling(&header, array);
    return JF_OK;
}

jf_status nifti_read(Reading *reading) {
    Header header;
    TRY(read_header(reading->path, &header));
    Bytes bytes = {0};
    jf_array array = {0};
    jf_status status = load(reading->path, &bytes, SIZE_MAX - 1);
    if (status == JF_OK)
        status = decode_image(&bytes, &array);
    free(bytes.data);
    return status == JF_OK ? reading_put_only(reading, &array) : within(reading->path, status);
}

/* 0 if none is stated. */
static double unit_in_metres(const Header *header) {
    int unit = XYZT_TO_SPACE((int)GET(header, xyzt_units));
    return unit == NIFTI_UNITS_METER    ? 1
           : unit == NIFTI_UNITS_MM     ? 1e-3
           : unit == NIFTI_UNITS_MICRON ? 1e-6
                                        : 0;
}

jf_status jf_nifti_spacing(const char *path, double metres[3]) {
    REQUIRE(path);
    REQUIRE(metres);
    Header header;
    TRY(read_header(path, &header));
    double scale = unit_in_metres(&header);
    for (int axis = 0; axis < 3; axis++)
        metres[axis] = scale * fabs(GET(&header, pixdim[axis + 1]));
    if (scale == 0)
        return FAIL(JF_ERROR_UNBOUND, "%s states no unit for its voxel size of %g x %g x %g", path,
                    GET(&header, pixdim[1]), GET(&header, pixdim[2]), GET(&header, pixdim[3]));
    return JF_OK;
}

jf_status jf_nifti_affine(const char *path, double affine[3][4]) {
    REQUIRE(path);
    REQUIRE(affine);
    Header header, *h = &header;
    TRY(read_header(path, h));
    if (GET(h, sform_code) <= 0 && GET(h, qform_code) <= 0)
        return FAIL(JF_ERROR_UNBOUND, "%s states no orientation", path);
    nifti_dmat44 qform = nifti_quatern_to_dmat44(
        GET(h, quatern_b), GET(h, quatern_c), GET(h, quatern_d), GET(h, qoffset_x),
        GET(h, qoffset_y), GET(h, qoffset_z), GET(h, pixdim[1]), GET(h, pixdim[2]),
        GET(h, pixdim[3]), GET(h, pixdim[0]));
    double scale = unit_in_metres(h) > 0 ? unit_in_metres(h) : 1e-3;
    for (int column = 0; column < 4; column++) {
        double sform[] = {GET(h, srow_x[column]), GET(h, srow_y[column]), GET(h, srow_z[column])};
        for (int row = 0; row < 3; row++)
            affine[row][column] =
                scale * (GET(h, sform_code) > 0 ? sform[row] : qform.m[row][column]);
    }
    return JF_OK;
}

static Header blank_header(int version) {
    Header header = {version};
    SET(&header, sizeof_hdr, header_size(version));
    SET(&header, vox_offset, header_size(version) + EXTENDER_SIZE);
    SET(&header, scl_slope, 1);
    for (int i = 0; i <= MAX_AXES; i++)
        SET(&header, pixdim[i], 1);
    if (version == 1)
        memcpy(header.one.magic, "n+1", sizeof header.one.magic);
    else
        memcpy(header.two.magic, "n+2\0\r\n\32\n", sizeof header.two.magic);
    return header;
}

static void copy_geometry(Header *to, const Header *from) {
#define COPY(field) SET(to, field, GET(from, field))
    SET(to, xyzt_units, XYZT_TO_SPACE((int)GET(from, xyzt_units)));
    COPY(qform_code), COPY(sform_code);
    COPY(quatern_b), COPY(quatern_c), COPY(quatern_d);
    COPY(qoffset_x), COPY(qoffset_y), COPY(qoffset_z);
    for (int i = 0; i < 4; i++)
        COPY(pixdim[i]), COPY(srow_x[i]), COPY(srow_y[i]), COPY(srow_z[i]);
    if (GET(to, dim[4]) > 1 && GET(from, dim[0]) >= 4 && GET(to, dim[4]) == GET(from, dim[4]))
        COPY(xyzt_units), COPY(pixdim[4]), COPY(toffset); /* the same series in time */
#undef COPY
}

static Header header_for(const jf_array *array, const Header *like) {
    int version = like ? like->version : 1;
    for (int axis = 0; axis < array->rank; axis++)
        version = array->shape[axis] > INT16_MAX ? 2 : version;
    Header header = blank_header(version);
    size_t type = (array->dtype != JF_F32) + (array->is_complex ? 2 : 0);
    SET(&header, datatype, types[type].code);
    SET(&header, bitpix, types[type].size * (array->is_complex ? 16 : 8));
    SET(&header, dim[0], array->rank ? array->rank : 1);
    for (int axis = 0; axis < MAX_AXES; axis++)
        SET(&header, dim[axis + 1], axis < array->rank ? array->shape[axis] : 1);
    if (like)
        copy_geometry(&header, like);
    return header;
}

static jf_status write_gzip(Draft *draft, const char *bytes, size_t size) {
    gzFile file = gzopen(draft->temporary, "wbe");
    if (!file)
        return fail_errno();
    jf_status status = gzfwrite(bytes, 1, size, file) == size ? JF_OK : fail_errno();
    return gzclose(file) == Z_OK || status != JF_OK ? status : fail_errno();
}

static jf_status write_image(Draft *draft, const jf_array *array, const Header *like) {
    if (array->rank > MAX_AXES)
        return FAIL(JF_ERROR_LIMIT, "a NIfTI image has at most %d axes", MAX_AXES);
    Header header = header_for(array, like);
    Storage storage = storage_of(array);
    storage.column_major = true;
    size_t start = header_size(header.version) + EXTENDER_SIZE;
    size_t size = start + jf_array_count(array) * storage.size;
    char *bytes = calloc(size, 1);
    if (!bytes)
        return FAIL_MEMORY();
    memcpy(bytes, &header.two, header_size(header.version));
    elements_encode(bytes + start, array, storage);
    jf_status status = has_extension(draft->path, ".gz") ? write_gzip(draft, bytes, size)
                                                         : draft_write(draft, bytes, size);
    free(bytes);
    return status;
}

jf_status nifti_write(Draft *draft, const jf_arrays *arrays) {
    return write_image(draft, &arrays->entries[0].array, NULL);
}

jf_status jf_nifti_write(const jf_array *array, const char *path, const char *like) {
    REQUIRE(array);
    REQUIRE(path);
    REQUIRE(like);
    if (!has_extension(path, ".nii") && !has_extension(path, ".nii.gz"))
        return FAIL(JF_ERROR_ARGUMENT, "cannot write %s: NIfTI ends in .nii or .nii.gz", path);
    Header header;
    Draft draft;
    TRY(array_check(array));
    TRY(read_header(like, &header));
    TRY(draft_open(&draft, path));
    return draft_finish(&draft, write_image(&draft, array, &header));
}
