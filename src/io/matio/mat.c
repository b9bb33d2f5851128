/* MATLAB files: versions 4 to 7 are read, and version 5 is written. */
#include "io/elements.h"
#include "io/fail.h"
#include "io/matio/verify.h"
#include "io/matlab.h"

#include <matio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_MATLAB_NAME = 63 };

static jf_status refuse_class(const matvar_t *variable) {
    enum matio_classes class = variable->class_type;
    return matlab_refuse(class == MAT_C_CHAR     ? MATLAB_TEXT
                         : class == MAT_C_SPARSE ? MATLAB_SPARSE
                         : class == MAT_C_CELL   ? MATLAB_CELLS
                         : class == MAT_C_STRUCT ? MATLAB_STRUCT
                                                 : MATLAB_OBJECT);
}

static bool is_numeric(const matvar_t *variable) {
    return variable->class_type >= MAT_C_DOUBLE && variable->class_type <= MAT_C_UINT64;
}

static Storage storage_in(const matvar_t *variable) {
    enum matio_types type = variable->data_type;
    bool is_signed =
        type == MAT_T_INT8 || type == MAT_T_INT16 || type == MAT_T_INT32 || type == MAT_T_INT64;
    NumberKind kind = type == MAT_T_DOUBLE || type == MAT_T_SINGLE ? NUMBER_FLOAT
                      : is_signed                                  ? NUMBER_SIGNED
                                                                   : NUMBER_UNSIGNED;
    return (Storage){kind, Mat_SizeOf(type), .column_major = true, .planar = true};
}

/* matio keeps real and imaginary parts in two blocks. */
static jf_status decode_parts(jf_array *array, const mat_complex_split_t *parts, Storage storage) {
    size_t size = jf_array_count(array) / 2 * storage.size;
    char *both = parts->Re && parts->Im ? malloc(2 * size) : NULL;
    if (!both)
        return FAIL_MEMORY();
    memcpy(both, parts->Re, size);
    memcpy(both + size, parts->Im, size);
    elements_decode(array, both, storage);
    free(both);
    return JF_OK;
}

static jf_status decode_variable(const matvar_t *variable, jf_array *array) {
    if (!is_numeric(variable))
        return refuse_class(variable);
    int64_t shape[JF_MAX_RANK] = {0};
    size_t elements;
    for (int axis = 0; axis < variable->rank && axis < JF_MAX_RANK; axis++)
        shape[axis] = (int64_t)variable->dims[axis];
    TRY(shape_elements(variable->rank, shape, &elements));
    Storage storage = storage_in(variable);
    if (elements && (!variable->data || !storage_is_supported(storage) ||
                     variable->nbytes < elements * storage.size))
        return matlab_fail_damaged();
    TRY(jf_array_create(array, variable->rank, shape, variable->isComplex));
    if (elements && variable->isComplex)
        return decode_parts(array, variable->data, storage);
    elements_decode(array, variable->data, storage);
    return elements_keep_digits(array, variable->data, storage);
}

/* NOLINTNEXTLINE(misc-no-recursion): bounded by MAX_STRUCT_DEPTH */
static jf_status put_variable(Reading *reading, const char *name, matvar_t *variable, int depth) {
    if (variable->class_type != MAT_C_STRUCT || variable->rank != 2 || variable->dims[0] != 1 ||
        variable->dims[1] != 1 || depth == MAX_STRUCT_DEPTH || !variable->data) {
        jf_array array = {0};
        jf_status status = reading_wants(reading, name) ? decode_variable(variable, &array) : JF_OK;
        return reading_put(reading, name, status, &array);
    }
    char *const *fields = Mat_VarGetStructFieldnames(variable);
    for (unsigned i = 0; fields && i < Mat_VarGetNumberOfFields(variable); i++) {
        matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
        char path[JF_MAX_ARRAY_NAME_LENGTH + 1];
        snprintf(path, sizeof path, "%s.%s", name, fields[i] ? fields[i] : "");
        if (field)
            TRY(put_variable(reading, path, field, depth + 1));
    }
    return JF_OK;
}

static bool needs_data(const Reading *reading, const matvar_t *variable) {
    if (variable->class_type != MAT_C_STRUCT)
        return is_numeric(variable) && reading_wants(reading, variable->name);
    return matlab_wants_fields(reading, variable->name);
}

/* Version 4 is not compressed, so each element takes a byte of the file or more. */
static bool claims_too_much(const Reading *reading, mat_t *file, const matvar_t *variable) {
    struct stat facts;
    return Mat_GetVersion(file) == MAT_FT_MAT4 && fstat(fileno(reading->stream), &facts) == 0 &&
           (double)variable->dims[0] * (double)variable->dims[1] > (double)facts.st_size;
}

static jf_status read_variable(Reading *reading, mat_t *file, matvar_t *variable) {
    if (!variable->name || !*variable->name) /* MATLAB's own store for objects */
        return JF_OK;
    if (!needs_data(reading, variable) ||
        (!claims_too_much(reading, file, variable) && Mat_VarReadDataAll(file, variable) == 0))
        return put_variable(reading, variable->name, variable, 0);
    return reading_put(reading, variable->name, matlab_fail_damaged(), &(jf_array){0});
}

/* matio tells the end of a file from a failure by nothing, so the variables are counted. */
static jf_status read_variables(Reading *reading, size_t expected) {
    mat_t *file = Mat_Open(reading->path, MAT_ACC_RDONLY);
    if (!file)
        return FAIL(JF_ERROR_SYNTAX,
                    "%s: it is cut short, or no binary MATLAB file (in Octave, save with -v7)",
                    reading->path);
    jf_status status = JF_OK;
    size_t count = 0;
    for (matvar_t *variable; status == JF_OK && (variable = Mat_VarReadNextInfo(file)); count++) {
        status = read_variable(reading, file, variable);
        Mat_VarFree(variable);
    }
    Mat_Close(file);
    if (status == JF_OK && count < expected)
        return FAIL(JF_ERROR_SYNTAX, "%s: variable %zu of %zu cannot be parsed; before it come: %s",
                    reading->path, count + 1, expected, arrays_names(reading->arrays).chars);
    return status;
}

jf_status mat_read(Reading *reading) {
    size_t count = 0;
    if (mat_is_version_5(&reading->bytes)) {
        TRY(reading_load(reading));
        TRY(within(reading->path, mat_verify(reading, &count)));
        free(reading->bytes.data);
        reading->bytes = (Bytes){0};
    }
    return read_variables(reading, count);
}

static jf_status check_name(const char *name) {
    static const char allowed[] = "_0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (name[strspn(name, allowed)] || strchr("_0123456789", *name) ||
        strlen(name) > MAX_MATLAB_NAME)
        return FAIL(JF_ERROR_ARGUMENT,
                    "MATLAB allows no name '%s': use a letter and up to 62 letters, digits or "
                    "underscores",
                    name);
    return JF_OK;
}

/* A vector becomes a column. */
static jf_status write_variable(mat_t *file, const Entry *entry) {
    const jf_array *array = &entry->array;
    Storage storage = storage_of(array);
    storage.column_major = storage.planar = true;
    size_t dims[JF_MAX_RANK] = {1, 1}, size = jf_array_count(array) * storage.size;
    for (int axis = 0; axis < array->rank; axis++)
        dims[axis] = (size_t)array->shape[axis];
    TRY(check_name(entry->name));
    if (size > INT32_MAX - 1024)
        return FAIL(JF_ERROR_LIMIT, "%s is beyond MATLAB's 2 GiB; use .npz", entry->name);
    char *bytes = malloc(size + 1);
    if (!bytes)
        return FAIL_MEMORY();
    elements_encode(bytes, array, storage);
    mat_complex_split_t parts = {bytes, bytes + size / 2};
    bool narrow = array->dtype == JF_F32;
    matvar_t *variable = Mat_VarCreate(
        entry->name, narrow ? MAT_C_SINGLE : MAT_C_DOUBLE, narrow ? MAT_T_SINGLE : MAT_T_DOUBLE,
        array->rank < 2 ? 2 : array->rank, dims, array->is_complex ? (void *)&parts : bytes,
        MAT_F_DONT_COPY_DATA | (array->is_complex ? MAT_F_COMPLEX : 0));
    bool written = variable && Mat_VarWrite(file, variable, MAT_COMPRESSION_NONE) == 0;
    Mat_VarFree(variable);
    free(bytes);
    return written ? JF_OK : FAIL(JF_ERROR_IO, "matio failed to write %s", entry->name);
}

/* matio ignores failed writes, so only reading the file back shows that the disk had room. */
static jf_status check_written(const Draft *draft, const jf_arrays *arrays) {
    Reading reading = {draft->temporary};
    jf_status status = reading_run_with(&reading, mat_read);
    jf_arrays *copy = reading.arrays;
    if (status == JF_ERROR_MEMORY)
        return status;
    bool whole = status == JF_OK && copy->count == arrays->count;
    for (int i = 0; whole && i < arrays->count; i++)
        whole = copy->entries[i].status == JF_OK && jf_array_count(&copy->entries[i].array) ==
                                                        jf_array_count(&arrays->entries[i].array);
    jf_arrays_destroy(copy);
    return whole ? JF_OK : FAIL(JF_ERROR_IO, "it came out incomplete; is the disk full?");
}

jf_status mat_write(Draft *draft, const jf_arrays *arrays) {
    mat_t *file = Mat_CreateVer(draft->temporary, "MATLAB 5.0 MAT-file, by jetfuse", MAT_FT_MAT5);
    if (!file)
        return fail_errno();
    jf_status status = JF_OK;
    for (int i = 0; status == JF_OK && i < arrays->count; i++)
        status = write_variable(file, &arrays->entries[i]);
    Mat_Close(file);
    return status == JF_OK ? check_written(draft, arrays) : status;
}
