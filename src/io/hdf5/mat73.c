/* MATLAB 7.3 files, which are HDF5: an array is a dataset with its axes reversed, and a struct is a
 * group. matio is not used, since it stops without a word at the first variable that it cannot
 * parse, such as a function handle. */
#include "io/elements.h"
#include "io/fail.h"
#include "io/matlab.h"

#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

/* HDF5 refuses the negative handle of a failed call, so one check after several is enough. */

static Phrase class_of(hid_t object) {
    Phrase class = {""};
    hid_t attribute = H5Aopen(object, "MATLAB_class", H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool is_text = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
    char *text = NULL;
    if (is_text && H5Tis_variable_str(type) > 0 && H5Aread(attribute, type, (void *)&text) >= 0)
        snprintf(class.chars, sizeof class.chars, "%s", text ? text : "");
    else if (is_text && H5Tis_variable_str(type) == 0 && H5Tget_size(type) < sizeof class.chars)
        H5Aread(attribute, type, class.chars);
    H5free_memory(text);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return class;
}

static bool has_flag(hid_t object, const char *name) {
    int flag = 0;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == 1)
        H5Aread(attribute, H5T_NATIVE_INT, &flag);
    H5Sclose(space);
    H5Aclose(attribute);
    return flag != 0;
}

static MatlabKind kind_of(hid_t object, const char *class) {
    static const char *const numeric[] = {"double", "single", "logical", "int8",  "uint8", "int16",
                                          "uint16", "int32",  "uint32",  "int64", "uint64"};
    if (H5Aexists(object, "MATLAB_sparse") > 0)
        return MATLAB_SPARSE;
    for (size_t i = 0; i < COUNT_OF(numeric) && H5Iget_type(object) == H5I_DATASET; i++)
        if (strcmp(class, numeric[i]) == 0)
            return MATLAB_NUMBERS;
    return !strcmp(class, "char")     ? MATLAB_TEXT
           : !strcmp(class, "cell")   ? MATLAB_CELLS
           : !strcmp(class, "struct") ? MATLAB_STRUCT
                                      : MATLAB_OBJECT;
}

/* An empty array is stored as its shape. */
static jf_status read_shape(hid_t dataset, int *rank, int64_t *shape) {
    hsize_t reversed[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    *rank = H5Sget_simple_extent_dims(space, reversed, NULL);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
    if (*rank < 0)
        return matlab_fail_damaged();
    if (!has_flag(dataset, "MATLAB_empty")) {
        for (int axis = 0; axis < *rank; axis++)
            shape[axis] = (int64_t)reversed[*rank - 1 - axis];
        return JF_OK;
    }
    *rank = (int)count;
    bool is_read = count >= 0 && count <= H5S_MAX_RANK &&
                   H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, shape) >= 0;
    for (int axis = 0; is_read && axis < *rank; axis++)
        if (shape[axis] == 0)
            return JF_OK;
    return matlab_fail_damaged();
}

static bool is_complex(hid_t dataset) {
    hid_t type = H5Dget_type(dataset);
    bool has_parts = H5Tget_class(type) == H5T_COMPOUND && H5Tget_member_index(type, "real") >= 0 &&
                     H5Tget_member_index(type, "imag") >= 0;
    H5Tclose(type);
    return has_parts;
}

static bool read_doubles(hid_t dataset, bool in_pairs, double *numbers) {
    hid_t pair = H5Tcreate(H5T_COMPOUND, 2 * sizeof(double));
    H5Tinsert(pair, "real", 0, H5T_NATIVE_DOUBLE);
    H5Tinsert(pair, "imag", sizeof(double), H5T_NATIVE_DOUBLE);
    herr_t result = H5Dread(dataset, in_pairs ? pair : H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL,
                            H5P_DEFAULT, numbers);
    H5Tclose(pair);
    return result >= 0;
}

static jf_status read_numbers(hid_t dataset, jf_array *array) {
    int rank;
    int64_t shape[H5S_MAX_RANK];
    size_t elements;
    TRY(read_shape(dataset, &rank, shape));
    TRY(shape_elements(rank, shape, &elements));
    bool in_pairs = is_complex(dataset);
    double *numbers = calloc(elements + 1, (in_pairs ? 2 : 1) * sizeof *numbers);
    jf_status status = numbers && (!elements || read_doubles(dataset, in_pairs, numbers))
                           ? jf_array_create(array, rank, shape, in_pairs)
                           : matlab_fail_damaged();
    if (status == JF_OK)
        elements_decode(array, numbers,
                        (Storage){NUMBER_FLOAT, sizeof *numbers, .column_major = true});
    free(numbers);
    return status;
}

/* The file's variables, or the fields of a struct. */
typedef struct {
    Reading *reading;
    const char *prefix;
    int depth;
    jf_status status;
} Listing;

static jf_status put_members(Listing listing, hid_t group);

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_STRUCT_DEPTH */

static jf_status put_variable(const Listing *listing, const char *name, hid_t object) {
    Reading *reading = listing->reading;
    Phrase class = class_of(object);
    MatlabKind kind = kind_of(object, class.chars);
    if (kind == MATLAB_STRUCT && H5Iget_type(object) == H5I_GROUP &&
        listing->depth < MAX_STRUCT_DEPTH && matlab_wants_fields(reading, name))
        return put_members((Listing){reading, name, listing->depth + 1}, object);
    jf_array array = {0};
    jf_status status = !reading_wants(reading, name) ? JF_OK
                       : object < 0                  ? matlab_fail_damaged()
                       : kind == MATLAB_NUMBERS      ? read_numbers(object, &array)
                                                     : matlab_refuse(kind);
    array.dtype = strcmp(class.chars, "single") == 0 ? JF_F32 : JF_F64;
    return reading_put(reading, name, status, &array);
}

/* Names such as #refs# are MATLAB's own stores, and it writes no links to other files. */
static herr_t put_member(hid_t group, const char *member, const H5L_info_t *link, void *context) {
    Listing *listing = context;
    if (*member == '#')
        return 0;
    char name[JF_MAX_ARRAY_NAME_LENGTH + 1];
    snprintf(name, sizeof name, "%s%s%s", listing->prefix, listing->depth ? "." : "", member);
    hid_t object = link->type == H5L_TYPE_EXTERNAL ? -1 : H5Oopen(group, member, H5P_DEFAULT);
    listing->status = put_variable(listing, name, object);
    H5Oclose(object);
    return listing->status != JF_OK;
}

static jf_status put_members(Listing listing, hid_t group) {
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, put_member, &listing) < 0)
        return FAIL(JF_ERROR_SYNTAX, "%s: it is cut short or damaged", listing.reading->path);
    return listing.status;
}

/* NOLINTEND(misc-no-recursion) */

jf_status mat73_read(Reading *reading) {
    H5E_auto2_t print = NULL;
    void *context = NULL;
    H5Eget_auto2(H5E_DEFAULT, &print, &context);
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL); /* HDF5 would print its errors */
    hid_t file = H5Fopen(reading->path, H5F_ACC_RDONLY, H5P_DEFAULT);
    jf_status status = put_members((Listing){reading, ""}, file);
    H5Fclose(file);
    H5Eset_auto2(H5E_DEFAULT, print, context);
    return status;
}
