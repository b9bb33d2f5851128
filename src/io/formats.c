#include "io/formats.h"

#include "io/fail.h"
#include "io/npy.h"
#include "io/optional.h"

#include <string.h>

enum { NPY, NPZ, MAT, MAT73, NIFTI, TABLE };

static const Format formats[] = {
    [NPY] = {".npy", {".npy"}, NULL, npy_read, npy_write, .holds_one = true},
    [NPZ] = {".npz", {".npz"}, "libzip (Debian: libzip-dev)", IF_LIBZIP(npz_read, npz_write)},
    [MAT] = {"MATLAB", {".mat"}, "matio (Debian: libmatio-dev)", IF_MATIO(mat_read, mat_write)},
    [MAT73] = {"MATLAB 7.3", {NULL}, "HDF5 (Debian: libhdf5-dev)", IF_HDF5(mat73_read)},
    [NIFTI] = {"NIfTI",
               {".nii", ".nii.gz"},
               "nifti_clib (Debian: libnifti2-dev)",
               .holds_one = true,
               IF_NIFTI(.read = nifti_read, .write = nifti_write)},
    [TABLE] = {"table", {".csv", ".tsv"}, NULL, table_read, table_write},
};

const char *jf_io_formats(void) {
    return "npy" IF_LIBZIP(" npz") IF_MATIO(" mat") IF_NIFTI(" nii") " csv" IF_CAIRO(" png");
}

const Format *format_by_extension(const char *path) {
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++)
        for (size_t i = 0; i < COUNT_OF(format->extensions) && format->extensions[i]; i++)
            if (has_extension(path, format->extensions[i]))
                return format;
    return NULL;
}

const Format *format_by_content(const char *path, const Bytes *head) {
    static const struct {
        size_t offset, size;
        const char *bytes;
        int format;
    } signatures[] = {
        {0, 6, NPY_MAGIC, NPY},    {0, 4, "PK\3\4", NPZ},     {0, 4, "PK\5\6", NPZ},
        {124, 4, "\0\1IM", MAT},   {124, 4, "\1\0MI", MAT},   {124, 4, "\0\2IM", MAT73},
        {124, 4, "\2\0MI", MAT73}, {344, 4, "n+1\0", NIFTI},  {344, 4, "ni1\0", NIFTI},
        {4, 4, "n+2\0", NIFTI},    {0, 2, "\x1F\x8B", NIFTI},
    };
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (head->size >= signatures[i].offset + signatures[i].size &&
            !memcmp(head->data + signatures[i].offset, signatures[i].bytes, signatures[i].size))
            return &formats[signatures[i].format];
    const Format *named = format_by_extension(path);
    return named ? named : &formats[TABLE];
}

jf_status format_check_built(const Format *format) {
    return format->read ? JF_OK : fail_unbuilt(format->name, format->library);
}

bool jf_is_nifti(const char *path) {
    FILE *stream = path ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    char start[FORMAT_HEAD_SIZE];
    Bytes head = {start, fread(start, 1, sizeof start, stream)};
    (void)fclose(stream);
    return format_by_content(path, &head) == &formats[NIFTI];
}

#ifndef JETFUSE_HAS_NIFTI
jf_status jf_nifti_spacing(const char *path, double metres[3]) {
    (void)path, (void)metres;
    return format_check_built(&formats[NIFTI]);
}

jf_status jf_nifti_write(const jf_array *array, const char *path, const char *like) {
    (void)array, (void)path, (void)like;
    return format_check_built(&formats[NIFTI]);
}
#endif
