/* Dense algebra on the host, through the Fortran interface of BLAS and LAPACK. */
#include "train/algebra.h"

#include "runtime/processors.h"
#include "runtime/ranks/ranks.h"
#include "support/error.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Fortran passes the length of each text after all other arguments. */
typedef struct {
    void *handle;
    jf_dtype dtype;
    void (*syrk)(const char *triangle, const char *transposed, const int *n, const int *k,
                 const void *alpha, const void *a, const int *a_stride, const void *beta, void *c,
                 const int *c_stride, size_t, size_t);
    void (*copy)(const int *n, const void *from, const int *from_stride, void *to,
                 const int *to_stride);
    void (*gemv)(const char *transposed, const int *m, const int *n, const void *alpha,
                 const void *a, const int *a_stride, const void *x, const int *x_stride,
                 const void *beta, void *y, const int *y_stride, size_t);
    void (*potrf)(const char *triangle, const int *n, void *a, const int *a_stride, int *info,
                  size_t);
    void (*potrs)(const char *triangle, const int *n, const int *right_sides, const void *a,
                  const int *a_stride, void *b, const int *b_stride, int *info, size_t);
    void (*geqrf)(const int *m, const int *n, void *a, const int *a_stride, void *scales,
                  void *work, const int *work_size, int *info);
    void (*orgqr)(const int *m, const int *n, const int *reflections, void *a, const int *a_stride,
                  const void *scales, void *work, const int *work_size, int *info);
} Lapack;

static bool find(const Lapack *lapack, const char *routine, void *function) {
    char name[16];
    snprintf(name, sizeof name, "%c%s_", lapack->dtype == JF_F32 ? 's' : 'd', routine);
    void *address = dlsym(lapack->handle, name);
    memcpy(function, &address, sizeof address);
    return address != NULL;
}

#define FIND(routine) find(lapack, #routine, &lapack->routine)

/* OpenBLAS knows nothing of a container's quota, or of other ranks on its processors. */
static void limit_threads(void *handle, const jf_ranks *ranks) {
    int (*get)(void) = (int (*)(void))dlsym(handle, "openblas_get_num_threads");
    void (*set)(int) = (void (*)(int))dlsym(handle, "openblas_set_num_threads");
    int most;
    if (get && set && !getenv("OPENBLAS_NUM_THREADS") &&
        thread_count(0, ranks ? ranks->neighbours : 1, &most) == JF_OK && get() > most)
        set(most);
}

static bool load(Lapack *lapack, const char *name, const jf_ranks *ranks) {
    void *hosts = dlopen(name, RTLD_NOW | RTLD_NOLOAD); /* whose settings are not ours to change */
    /* It stays loaded, since it may have started threads. */
    lapack->handle = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (hosts)
        dlclose(hosts);
    else if (lapack->handle)
        limit_threads(lapack->handle, ranks);
    if (lapack->handle && FIND(syrk) && FIND(copy) && FIND(gemv) && FIND(potrf) && FIND(potrs) &&
        FIND(geqrf) && FIND(orgqr))
        return true;
    if (lapack->handle)
        dlclose(lapack->handle);
    lapack->handle = NULL;
    return false;
}

static jf_status open_library(void **library, jf_device *device, jf_dtype dtype, const char *user) {
    const jf_ranks *ranks = device->options.ranks;
    Lapack *lapack = *library = calloc(1, sizeof *lapack);
    if (!lapack)
        return FAIL_MEMORY();
    lapack->dtype = dtype;
    const char *chosen = secure_getenv("JETFUSE_LAPACK");
    if (chosen && *chosen)
        return load(lapack, chosen, ranks)
                   ? JF_OK
                   : FAIL(JF_ERROR_UNAVAILABLE,
                          "%s needs BLAS and LAPACK, but JETFUSE_LAPACK names %s, "
                          "which cannot be loaded or lacks them",
                          user, chosen);
    if (load(lapack, "libopenblas.so.0", ranks) || load(lapack, "liblapack.so.3", ranks))
        return JF_OK;
    return FAIL(JF_ERROR_UNAVAILABLE,
                "%s on the CPU needs libopenblas.so.0 or liblapack.so.3: install "
                "OpenBLAS (Debian: libopenblas0), or set JETFUSE_LAPACK to a library's path",
                user);
}

static void close_library(void *library) {
    Lapack *lapack = library;
    if (lapack->handle)
        dlclose(lapack->handle);
    free(lapack);
}

static jf_status gram(void *library, Matrix a, bool transposed, bool adds, Matrix c) {
    const Lapack *lapack = library;
    lapack->syrk("L", transposed ? "T" : "N", &c.rows, transposed ? &a.rows : &a.columns,
                 algebra_number(lapack->dtype, 1), a.memory, &a.stride,
                 algebra_number(lapack->dtype, adds), c.memory, &c.stride, 1, 1);
    return JF_OK;
}

static jf_status multiply(void *library, Matrix a, bool transposed, const void *x, bool adds,
                          void *y) {
    const Lapack *lapack = library;
    lapack->gemv(transposed ? "T" : "N", &a.rows, &a.columns, algebra_number(lapack->dtype, 1),
                 a.memory, &a.stride, x, &(int){1}, algebra_number(lapack->dtype, adds), y,
                 &(int){1}, 1);
    return JF_OK;
}

static jf_status copy(void *library, int n, const void *from, int from_stride, void *to,
                      int to_stride) {
    ((const Lapack *)library)->copy(&n, from, &from_stride, to, &to_stride);
    return JF_OK;
}

static jf_status factor(void *library, Matrix a, bool *positive) {
    int info = 0;
    ((const Lapack *)library)->potrf("L", &a.rows, a.memory, &a.stride, &info, 1);
    *positive = info == 0;
    return JF_OK;
}

static jf_status solve(void *library, Matrix a, void *b) {
    const Lapack *lapack = library;
    lapack->potrs("L", &a.rows, &(int){1}, a.memory, &a.stride, b, &a.stride, &(int){0}, 1);
    return JF_OK;
}

static jf_status orthogonalize(void *library, Matrix a) {
    enum { BLOCK = 64 }; /* columns that LAPACK may take at once */
    const Lapack *lapack = library;
    const int n = a.rows, work_size = BLOCK * n;
    double *scales = malloc((size_t)(n + work_size) * sizeof *scales);
    if (!scales)
        return FAIL_MEMORY();
    lapack->geqrf(&n, &n, a.memory, &a.stride, scales, scales + n, &work_size, &(int){0});
    lapack->orgqr(&n, &n, &n, a.memory, &a.stride, scales, scales + n, &work_size, &(int){0});
    free(scales);
    return JF_OK;
}

const Algebra lapack_algebra = {open_library, close_library, gram,  multiply,
                                copy,         factor,        solve, orthogonalize};
