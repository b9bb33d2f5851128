/* Writing arrays to files, in the format that the extension names. */
#include "io/fail.h"
#include "io/formats.h"
#include "io/plot/figure.h"

#include <string.h>

static jf_status choose_format(const char *path, const Format **format) {
    *format = format_by_extension(path);
    if (jf_is_vtk(path))
        return FAIL(JF_ERROR_ARGUMENT,
                    "cannot write %s: a VTK file needs points; see jf_vtk_write()", path);
    if (!*format)
        return FAIL(JF_ERROR_ARGUMENT,
                    "cannot write %s: its extension must be .npz, .npy, .csv, .tsv, .mat, .nii, "
                    ".nii.gz, .vtu or .vtk",
                    path);
    return within(path, format_check_built(*format));
}

static jf_status check_entries(const Format *format, const jf_arrays *arrays) {
    if (format->holds_one && arrays->count != 1)
        return FAIL(JF_ERROR_ARGUMENT, "a %s file holds one array, not %d (%s); use .npz or .mat",
                    format->name, arrays->count, arrays_names(arrays).chars);
    for (int i = 0; i < arrays->count; i++) {
        size_t length = strlen(arrays->entries[i].name);
        if (length == 0 || length > JF_MAX_ARRAY_NAME_LENGTH)
            return FAIL(JF_ERROR_ARGUMENT, "an array's name has %zu bytes, not 1 to %d", length,
                        JF_MAX_ARRAY_NAME_LENGTH);
        TRY(entry_status(&arrays->entries[i]));
    }
    return JF_OK;
}

jf_status jf_arrays_write(const jf_arrays *arrays, const char *path) {
    REQUIRE(arrays);
    REQUIRE(path);
    const Format *format;
    Draft draft;
    TRY(choose_format(path, &format));
    TRY(draft_open(&draft, path));
    jf_status status = check_entries(format, arrays);
    return draft_finish(&draft, status == JF_OK ? format->write(&draft, arrays) : status);
}

jf_status jf_array_write(const jf_array *array, const char *name, const char *path) {
    REQUIRE(array);
    REQUIRE(name);
    TRY(within(name, array_check(array)));
    Entry entry = {(char *)name, *array};
    return jf_arrays_write(&(jf_arrays){&entry, 1}, path);
}

jf_status jf_check_writable(const char *path) {
    REQUIRE(path);
    const Format *format;
    Draft draft;
    if (has_extension(path, ".png"))
        TRY(within(path, figure_check_built()));
    else if (!jf_is_vtk(path))
        TRY(choose_format(path, &format));
    TRY(draft_open(&draft, path));
    draft_discard(&draft);
    return JF_OK;
}
