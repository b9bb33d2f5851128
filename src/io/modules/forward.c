/* A wheel may go to a machine that lacks some of the libraries that it was built with. There, each
 * folder that calls one is a module of its own, and these stand for the module's functions. */
#include "io/formats.h"
#include "io/optional.h"
#include "io/plot/figure.h"

#include <dlfcn.h>
#include <stdio.h>

static jf_status find(const char *module, const char *name, void **function) {
    char file[64];
    (void)snprintf(file, sizeof file, "libjetfuse_io_%s.so", module);
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(JF_ERROR_UNAVAILABLE, "this format needs a library that is missing here (%s)",
                    dlerror());
    if (name)
        *function = dlsym(library, name);
    dlclose(library);
    return JF_OK;
}

jf_status module_check(const char *module) { return module ? find(module, NULL, NULL) : JF_OK; }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are lists in brackets
#define FORWARD(module, name, parameters, arguments) \
    jf_status name parameters {                      \
        jf_status(*own) parameters;                  \
        TRY(find(#module, #name, (void **)&own));    \
        return own arguments;                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
#define READER(module, name) FORWARD(module, name, (Reading *reading), (reading))
#define WRITER(module, name) \
    FORWARD(module, name, (Draft *draft, const jf_arrays *arrays), (draft, arrays))

IF_LIBZIP(READER(libzip, npz_read) WRITER(libzip, npz_write))
IF_MATIO(READER(matio, mat_read) WRITER(matio, mat_write))
IF_HDF5(READER(hdf5, mat73_read))
IF_NIFTI(READER(nifti, nifti_read) WRITER(nifti, nifti_write))
IF_NIFTI(FORWARD(nifti, jf_nifti_spacing, (const char *path, double metres[3]), (path, metres)))
IF_NIFTI(FORWARD(nifti, jf_nifti_affine, (const char *path, double affine[3][4]), (path, affine)))
IF_NIFTI(FORWARD(nifti, jf_nifti_write, (const jf_array *array, const char *path, const char *like),
                 (array, path, like)))
IF_CAIRO(FORWARD(cairo, figure_render, (const jf_figure *figure, Draft *draft), (figure, draft)))
// clang-format on
