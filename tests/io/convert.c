/* convert SOURCE TARGET [LIKE]: lets the Python tests read and write through the library. A source
 * that starts with @ is read as a set. With LIKE, the target is NIfTI, and its spacing
 * is printed. */
#include <jetfuse/io.h>
#include <stdio.h>

static jf_status convert_set(const char *source, const char *target) {
    jf_arrays *arrays;
    jf_status status = jf_arrays_read(&arrays, source);
    if (status == JF_OK)
        status = jf_arrays_write(arrays, target);
    jf_arrays_destroy(arrays);
    return status;
}

static jf_status convert_array(const char *source, const char *target, const char *like) {
    jf_array array;
    double metres[3];
    jf_status status = jf_array_read(&array, source);
    if (status == JF_OK)
        status = like ? jf_nifti_write(&array, target, like) : jf_array_write(&array, "a", target);
    if (status == JF_OK && like && (status = jf_nifti_spacing(target, metres)) == JF_OK)
        printf("%g %g %g\n", metres[0], metres[1], metres[2]);
    jf_array_free(&array);
    return status;
}

int main(int count, char **arguments) {
    if (count < 3)
        return puts(jf_io_formats()) < 0;
    const char *source = arguments[1];
    jf_status status = *source == '@' ? convert_set(source + 1, arguments[2])
                                      : convert_array(source, arguments[2], arguments[3]);
    if (status != JF_OK)
        fprintf(stderr, "%s\n", jf_last_error());
    return status != JF_OK;
}
