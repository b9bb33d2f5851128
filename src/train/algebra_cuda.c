/* Dense algebra on a GPU, through cuBLAS and cuSOLVER, on the device's stream. */
#include "train/algebra.h"

#include "runtime/cuda/gpu.h"
#include "runtime/cuda/toolkit.h"
#include "support/error.h"
#include "support/integer.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOWER = 0 }; /* CUBLAS_FILL_MODE_LOWER. CUBLAS_OP_N and CUBLAS_OP_T are false and true. */

/* X(field, library, symbol, arguments after the handle). In a symbol, ? is S for f32 and D for f64.
 * Each function returns 0 for success. */
#define ALGEBRA_FUNCTIONS(X)                                                                      \
    X(set_blas_stream, blas, "cublasSetStream_v2", void *)                                        \
    X(syrk, blas, "cublas?syrk_v2", int, int, int, int, const void *, const void *, int,          \
      const void *, void *, int)                                                                  \
    X(copy, blas, "cublas?copy_v2", int, const void *, int, void *, int)                          \
    X(gemv, blas, "cublas?gemv_v2", int, int, int, const void *, const void *, int, const void *, \
      int, const void *, void *, int)                                                             \
    X(set_solver_stream, solver, "cusolverDnSetStream", void *)                                   \
    X(potrf_size, solver, "cusolverDn?potrf_bufferSize", int, int, void *, int, int *)            \
    X(potrf, solver, "cusolverDn?potrf", int, int, void *, int, void *, int, int *)               \
    X(potrs, solver, "cusolverDn?potrs", int, int, int, const void *, int, void *, int, int *)    \
    X(geqrf_size, solver, "cusolverDn?geqrf_bufferSize", int, int, void *, int, int *)            \
    X(geqrf, solver, "cusolverDn?geqrf", int, int, void *, int, void *, void *, int, int *)       \
    X(orgqr_size, solver, "cusolverDn?orgqr_bufferSize", int, int, int, const void *, int,        \
      const void *, int *)                                                                        \
    X(orgqr, solver, "cusolverDn?orgqr", int, int, int, void *, int, const void *, void *, int,   \
      int *)

typedef struct {
    void *module, *handle;
    int (*create)(void **handle);
    int (*destroy)(void *handle);
} Library;

typedef struct {
    jf_device *device;
    jf_dtype dtype;
    Library blas, solver;
#define X(field, library, symbol, ...) int (*field)(void *handle, __VA_ARGS__);
    ALGEBRA_FUNCTIONS(X)
#undef X
    void *stream; /* that the handles use */
    jf_buffer *workspace;
    void *verdict; /* an int on the device */
} Cuda;

static jf_status check(const char *function, int result) {
    return result == 0 ? JF_OK
                       : FAIL(JF_ERROR_DEVICE, "%s of cuBLAS or cuSOLVER failed with status %d",
                              function, result);
}

#define CALL(cuda, library, function, ...) \
    check(#function, (cuda)->function((cuda)->library.handle, __VA_ARGS__))

/* ---- Loading ---- */

static jf_status find(const Cuda *cuda, const Library *library, const char *symbol,
                      void *function) {
    char name[64];
    snprintf(name, sizeof name, "%s", symbol);
    if (strchr(name, '?'))
        *strchr(name, '?') = cuda->dtype == JF_F32 ? 'S' : 'D';
    void *address = dlsym(library->module, name);
    memcpy(function, &address, sizeof address);
    return address ? JF_OK : FAIL(JF_ERROR_UNAVAILABLE, "cuBLAS or cuSOLVER lacks %s", name);
}

static void unload(Library *library) {
    if (library->module)
        dlclose(library->module);
    library->module = NULL;
}

typedef struct {
    int driver_version;
    const char *blas, *solver;
    const char *needed[3]; /* by those two, in the order of loading */
} Release;

static bool load_release(Cuda *cuda, const Release *release, Reach reach) {
    const char *nvrtc = gpu_of(cuda->device)->nvrtc.path.chars;
    Path blas;
    if (!toolkit_find(&blas, release->blas, nvrtc, reach))
        return false;
    for (int i = 0; i < COUNT_OF(release->needed); i++)
        toolkit_preload(release->needed[i], blas.chars);
    cuda->blas.module = toolkit_open(release->blas, nvrtc, reach);
    if (cuda->blas.module)
        cuda->solver.module = toolkit_open(release->solver, blas.chars, reach);
    if (!cuda->solver.module)
        unload(&cuda->blas);
    return cuda->solver.module != NULL;
}

/* The newest pair that the driver can run, and first of those that came with NVRTC. */
static jf_status load(Cuda *cuda, const char *user) {
    static const Release releases[] = {
        {13000,
         "libcublas.so.13",
         "libcusolver.so.12",
         {"libnvJitLink.so.13", "libcublasLt.so.13", "libcusparse.so.12"}},
        {12000,
         "libcublas.so.12",
         "libcusolver.so.11",
         {"libnvJitLink.so.12", "libcublasLt.so.12", "libcusparse.so.12"}}};
    int driver_version = gpu_of(cuda->device)->driver.version;
    for (Reach reach = SAME_INSTALLATION; reach <= ANYWHERE; reach++)
        for (int i = 0; i < COUNT_OF(releases); i++)
            if (driver_version >= releases[i].driver_version &&
                load_release(cuda, &releases[i], reach))
                return JF_OK;
    const char *cause = dlerror();
    return FAIL(
        JF_ERROR_UNAVAILABLE,
        "%s on a GPU needs cuBLAS and cuSOLVER of CUDA 12 or 13 (%s): "
        "install them as NVRTC was installed, put them on LD_LIBRARY_PATH, or train on the CPU",
        user, cause ? cause : "they were not found");
}

static jf_status open_library(void **library, jf_device *device, jf_dtype dtype, const char *user) {
    Cuda *cuda = *library = malloc(sizeof *cuda);
    if (!cuda)
        return FAIL_MEMORY();
    *cuda = (Cuda){device, dtype};
    TRY(load(cuda, user));
    TRY(find(cuda, &cuda->blas, "cublasCreate_v2", &cuda->blas.create));
    TRY(find(cuda, &cuda->blas, "cublasDestroy_v2", &cuda->blas.destroy));
    TRY(find(cuda, &cuda->solver, "cusolverDnCreate", &cuda->solver.create));
    TRY(find(cuda, &cuda->solver, "cusolverDnDestroy", &cuda->solver.destroy));
#define X(field, library, symbol, ...) TRY(find(cuda, &cuda->library, symbol, &cuda->field));
    ALGEBRA_FUNCTIONS(X)
#undef X
    return JF_OK;
}

static void destroy_handle(jf_device *device, void *thing) {
    (void)device;
    const Library *library = thing;
    if (library->handle)
        library->destroy(library->handle);
}

static void close_library(void *library) {
    Cuda *cuda = library;
    device_clean_up(cuda->device, destroy_handle, &cuda->solver);
    device_clean_up(cuda->device, destroy_handle, &cuda->blas);
    jf_buffer_destroy(cuda->workspace);
    device_release(cuda->device, cuda->verdict, sizeof(int));
    unload(&cuda->solver);
    unload(&cuda->blas);
    free(cuda);
}

/* ---- Computing ---- */

static jf_status start(Library *library) {
    void *handle = library->handle;
    if (!handle)
        TRY(check("creating a handle", library->create(&handle)));
    library->handle = handle;
    return JF_OK;
}

/* Setting a stream is not free, so it is done when the device's stream has changed. */
static jf_status get_ready(Cuda *cuda) {
    void *stream = jf_device_stream(cuda->device);
    if (cuda->verdict && cuda->stream == stream)
        return JF_OK;
    TRY(start(&cuda->blas));
    TRY(start(&cuda->solver));
    TRY(CALL(cuda, blas, set_blas_stream, stream));
    TRY(CALL(cuda, solver, set_solver_stream, stream));
    cuda->stream = stream;
    return cuda->verdict ? JF_OK : device_allocate(cuda->device, sizeof(int), &cuda->verdict);
}

static jf_status reserve_workspace(Cuda *cuda, int64_t count) {
    if (cuda->workspace && cuda->workspace->count >= (size_t)count)
        return JF_OK;
    jf_buffer_destroy(cuda->workspace);
    return jf_buffer_create(&cuda->workspace, cuda->device, cuda->dtype, 1,
                            &(int64_t){max64(count, 1)});
}

static jf_status gram(void *library, Matrix a, bool transposed, bool adds, Matrix c) {
    Cuda *cuda = library;
    TRY(get_ready(cuda));
    return CALL(cuda, blas, syrk, LOWER, transposed, c.rows, transposed ? a.rows : a.columns,
                algebra_number(cuda->dtype, 1), a.memory, a.stride,
                algebra_number(cuda->dtype, adds), c.memory, c.stride);
}

static jf_status multiply(void *library, Matrix a, bool transposed, const void *x, bool adds,
                          void *y) {
    Cuda *cuda = library;
    TRY(get_ready(cuda));
    return CALL(cuda, blas, gemv, transposed, a.rows, a.columns, algebra_number(cuda->dtype, 1),
                a.memory, a.stride, x, 1, algebra_number(cuda->dtype, adds), y, 1);
}

static jf_status copy(void *library, int n, const void *from, int from_stride, void *to,
                      int to_stride) {
    Cuda *cuda = library;
    TRY(get_ready(cuda));
    return CALL(cuda, blas, copy, n, from, from_stride, to, to_stride);
}

static jf_status factor(void *library, Matrix a, bool *positive) {
    Cuda *cuda = library;
    int needed = 0, verdict;
    TRY(get_ready(cuda));
    TRY(CALL(cuda, solver, potrf_size, LOWER, a.rows, a.memory, a.stride, &needed));
    TRY(reserve_workspace(cuda, needed));
    TRY(CALL(cuda, solver, potrf, LOWER, a.rows, a.memory, a.stride, cuda->workspace->memory,
             needed, cuda->verdict));
    TRY(device_download(cuda->device, &verdict, cuda->verdict, sizeof verdict));
    *positive = verdict == 0;
    return JF_OK;
}

static jf_status solve(void *library, Matrix a, void *b) {
    Cuda *cuda = library;
    TRY(get_ready(cuda));
    return CALL(cuda, solver, potrs, LOWER, a.rows, 1, a.memory, a.stride, b, a.rows,
                cuda->verdict);
}

/* The workspace ends in the scales of the reflections. */
static jf_status orthogonalize(void *library, Matrix a) {
    Cuda *cuda = library;
    int n = a.rows, to_reflect = 0, to_expand = 0;
    TRY(get_ready(cuda));
    TRY(CALL(cuda, solver, geqrf_size, n, n, a.memory, a.stride, &to_reflect));
    TRY(CALL(cuda, solver, orgqr_size, n, n, n, a.memory, a.stride, a.memory, &to_expand));
    int needed = (int)round_up(max_int(to_reflect, to_expand), WORKSPACE_ALIGNMENT);
    TRY(reserve_workspace(cuda, (int64_t)needed + n));
    void *work = cuda->workspace->memory, *scales = element_at(cuda->workspace, needed);
    TRY(CALL(cuda, solver, geqrf, n, n, a.memory, a.stride, scales, work, needed, cuda->verdict));
    return CALL(cuda, solver, orgqr, n, n, n, a.memory, a.stride, scales, work, needed,
                cuda->verdict);
}

const Algebra cuda_algebra = {open_library, close_library, gram,  multiply,
                              copy,         factor,        solve, orthogonalize};
