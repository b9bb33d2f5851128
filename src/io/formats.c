#include "io/formats.h"

#include "io/fail.h"
#include "io/npy.h"
#include "io/optional.h"

#include <string.h>

enum { NPY, NPZ, MAT, MAT73, NIFTI, TABLE };

static const Format formats[] = {
    [NPY] = {".npy", {".npy"}, NULL, npy_read, npy_write, .holds_one = true},
    [NPZ] = {".npz",
             {".npz"},
             "libzip (Debian: libzip-dev)",
             .module = "libzip",
             IF_LIBZIP(.read = npz_read, .write = npz_write)},
    [MAT] = {"MATLAB",
             {".mat"},
             "matio (Debian: libmatio-dev)",
             .module = "matio",
             IF_MATIO(.read = mat_read, .write = mat_write)},
    [MAT73] = {"MATLAB 7.3",
               {NULL},
               "HDF5 (Debian: libhdf5-dev)",
               .module = "hdf5",
               IF_HDF5(.read = mat73_read)},
    [NIFTI] = {"NIfTI",
               {".nii", ".nii.gz"},
               "nifti_clib (Debian: libnifti2-dev)",
               .holds_one = true,
               .module = "nifti",
               IF_NIFTI(.read = nifti_read, .write = nifti_write)},
    [TABLE] = {"table", {".csv", ".tsv"}, NULL, table_read, table_write},
};

const char *jf_io_formats(void) {
    return "npy" IF_LIBZIP(" npz") IF_MATIO(" mat") IF_NIFTI(" nii") " csv vtk" IF_CAIRO(" png");
}

const Format *format_by_extension(const char *path) {
    for (const Format *format = formats; format < formats + COUNT_OF(formats); format++)
        for (size_t i = 0; i < COUNT_OF(format->extensions) && format->extensions[i]; i++)
            if (has_extension(path, format->extensions[i]))
                return format;
    return NULL;
}

typedef struct {
    size_t offset, size;
    const char *bytes;
} Signature;

static bool is_signed(const Bytes *head, Signature signature) {
    return head->size >= signature.offset + signature.size &&
           !memcmp(head->data + signature.offset, signature.bytes, signature.size);
}

const Format *format_by_content(const char *path, const Bytes *head) {
    static const struct {
        Signature signature;
        int format;
    } signatures[] = {
        {{0, 6, NPY_MAGIC}, NPY},    {{0, 4, "PK\3\4"}, NPZ},    {{0, 4, "PK\5\6"}, NPZ},
        {{124, 4, "\0\1IM"}, MAT},   {{124, 4, "\1\0MI"}, MAT},  {{124, 4, "\0\2IM"}, MAT73},
        {{124, 4, "\2\0MI"}, MAT73}, {{344, 4, "n+1\0"}, NIFTI}, {{4, 4, "n+2\0"}, NIFTI},
        {{0, 2, "\x1F\x8B"}, NIFTI},
    };
    for (size_t i = 0; i < COUNT_OF(signatures); i++)
        if (is_signed(head, signatures[i].signature))
            return &formats[signatures[i].format];
    const Format *named = format_by_extension(path);
    return named ? named : &formats[TABLE];
}

jf_status format_refuse_foreign(const char *path, const Bytes *head) {
    static const char pair[] = "part of a .hdr and .img pair (Analyze or NIfTI); save it as .nii";
    static const struct {
        Signature signature;
        const char *what;
    } foreign[] = {
        /* A header starts with its size, 348 or 540, in either byte order. */
        {{0, 4, "\x5C\1\0\0"}, pair},
        {{0, 4, "\0\0\1\x5C"}, pair},
        {{0, 4, "\x1C\2\0\0"}, pair},
        {{0, 4, "\0\0\2\x1C"}, pair},
        {{126, 6, "\0\0DICM"}, "a DICOM file; convert its series to NIfTI with dcm2niix"},
        {{0, 4, "\x89HDF"}, "HDF5 without MATLAB's header; save its arrays as .npz"},
        {{0, 4, "\xD0\xCF\x11\xE0"}, "a spreadsheet; save it as CSV"},
    };
    if (format_by_content("", head) != &formats[TABLE])
        return JF_OK;
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        if (is_signed(head, foreign[i].signature))
            return FAIL(JF_ERROR_SYNTAX, "it is %s", foreign[i].what);
    if (has_extension(path, ".img") && memchr(head->data, 0, head->size))
        return FAIL(JF_ERROR_SYNTAX, "it is %s", pair);
    return JF_OK;
}

jf_status format_check_built(const Format *format) {
    return format->read ? module_check(format->module)
                        : fail_unbuilt(format->name, format->library);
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

jf_status jf_nifti_affine(const char *path, double affine[3][4]) {
    (void)path, (void)affine;
    return format_check_built(&formats[NIFTI]);
}

jf_status jf_nifti_write(const jf_array *array, const char *path, const char *like) {
    (void)array, (void)path, (void)like;
    return format_check_built(&formats[NIFTI]);
}
#endif
