/* What jetfuse calls of cuBLAS and cuSOLVER in f64, for the stand-in driver. It is compiled against
 * NVIDIA's headers, so the arguments are theirs. Each call first waits for its handle's stream,
 * where the stand-in holds work back, so a wrong stream or context gives a wrong result. */
#if __has_include(<cusolverDn.h>)
#include <cublas_v2.h>
#include <cusolverDn.h>

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

struct cublasContext {
    cudaStream_t stream;
};

struct cusolverDnContext {
    cudaStream_t stream;
};

static int catch_up(cudaStream_t stream) {
    void *driver = dlopen(STANDIN_LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    int (*synchronize)(cudaStream_t) = dlsym(driver, "cuStreamSynchronize");
    dlclose(driver);
    return synchronize(stream);
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    return (*handle = calloc(1, sizeof **handle)) ? 0 : CUBLAS_STATUS_ALLOC_FAILED;
}

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle) {
    return (*handle = calloc(1, sizeof **handle)) ? 0 : CUSOLVER_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    free(handle);
    return 0;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) {
    free(handle);
    return 0;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return 0;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream) {
    handle->stream = stream;
    return 0;
}

cublasStatus_t cublasDcopy(cublasHandle_t handle, int n, const double *x, int incx, double *y,
                           int incy) {
    if (catch_up(handle->stream))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    for (int i = 0; i < n; i++)
        y[i * incy] = x[i * incx];
    return 0;
}

static double element(const double *a, int lda, cublasOperation_t trans, int i, int j) {
    return trans == CUBLAS_OP_N ? a[i + j * lda] : a[j + i * lda];
}

cublasStatus_t cublasDsyrk(cublasHandle_t handle, cublasFillMode_t uplo, cublasOperation_t trans,
                           int n, int k, const double *alpha, const double *a, int lda,
                           const double *beta, double *c, int ldc) {
    if (catch_up(handle->stream) || uplo != CUBLAS_FILL_MODE_LOWER ||
        lda < (trans == CUBLAS_OP_N ? n : k) || ldc < n)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int j = 0; j < n; j++) {
        for (int i = j; i < n; i++) {
            double sum = 0;
            for (int l = 0; l < k; l++)
                sum += element(a, lda, trans, i, l) * element(a, lda, trans, j, l);
            c[i + j * ldc] = *alpha * sum + (*beta != 0 ? *beta * c[i + j * ldc] : 0);
        }
    }
    return 0;
}

cublasStatus_t cublasDgemv(cublasHandle_t handle, cublasOperation_t trans, int m, int n,
                           const double *alpha, const double *a, int lda, const double *x, int incx,
                           const double *beta, double *y, int incy) {
    if (catch_up(handle->stream) || lda < m)
        return CUBLAS_STATUS_INVALID_VALUE;
    for (int i = 0; i < (trans == CUBLAS_OP_N ? m : n); i++) {
        double sum = 0;
        for (int j = 0; j < (trans == CUBLAS_OP_N ? n : m); j++)
            sum += element(a, lda, trans, i, j) * x[j * incx];
        y[i * incy] = *alpha * sum + (*beta != 0 ? *beta * y[i * incy] : 0);
    }
    return 0;
}

cusolverStatus_t cusolverDnDpotrf_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo,
                                             int n, double *a, int lda, int *size) {
    *size = n;
    return handle && uplo == CUBLAS_FILL_MODE_LOWER && a && lda >= n
               ? 0
               : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnDpotrf(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n,
                                  double *a, int lda, double *workspace, int size, int *info) {
    if (catch_up(handle->stream) || uplo != CUBLAS_FILL_MODE_LOWER || size < n)
        return CUSOLVER_STATUS_INVALID_VALUE;
    *info = 0;
    for (int j = 0; j < n && !*info; j++) {
        for (int i = j; i < n; i++) {
            workspace[i] = a[i + j * lda];
            for (int l = 0; l < j; l++)
                workspace[i] -= a[i + l * lda] * a[j + l * lda];
            a[i + j * lda] = workspace[i] / sqrt(workspace[j]);
        }
        *info = workspace[j] > 0 ? 0 : j + 1;
    }
    return 0;
}

cusolverStatus_t cusolverDnDpotrs(cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, int nrhs,
                                  const double *a, int lda, double *b, int ldb, int *info) {
    if (catch_up(handle->stream) || uplo != CUBLAS_FILL_MODE_LOWER || nrhs != 1 || ldb < n)
        return CUSOLVER_STATUS_INVALID_VALUE;
    for (int i = 0; i < n; i++) {
        for (int l = 0; l < i; l++)
            b[i] -= a[i + l * lda] * b[l];
        b[i] /= a[i + i * lda];
    }
    for (int i = n - 1; i >= 0; i--) {
        for (int l = i + 1; l < n; l++)
            b[i] -= a[l + i * lda] * b[l];
        b[i] /= a[i + i * lda];
    }
    *info = 0;
    return 0;
}

cusolverStatus_t cusolverDnDgeqrf_bufferSize(cusolverDnHandle_t handle, int m, int n, double *a,
                                             int lda, int *size) {
    *size = n;
    return handle && a && lda >= m ? 0 : CUSOLVER_STATUS_INVALID_VALUE;
}

/* Householder's reflection by the vector that has a 1 at `j`, and the elements of `v` after it. */
static void reflect(const double *v, double tau, int j, int m, double *column) {
    double along = column[j];
    for (int i = j + 1; i < m; i++)
        along += v[i] * column[i];
    column[j] -= tau * along;
    for (int i = j + 1; i < m; i++)
        column[i] -= tau * along * v[i];
}

cusolverStatus_t cusolverDnDgeqrf(cusolverDnHandle_t handle, int m, int n, double *a, int lda,
                                  double *tau, double *workspace, int size, int *info) {
    if (catch_up(handle->stream) || m != n || !workspace || size < n)
        return CUSOLVER_STATUS_INVALID_VALUE;
    for (int j = 0; j < n; j++) {
        double *v = a + j * lda, below = 0;
        for (int i = j + 1; i < m; i++)
            below = hypot(below, v[i]);
        double diagonal = below == 0 ? v[j] : -copysign(hypot(v[j], below), v[j]);
        tau[j] = below == 0 ? 0 : (diagonal - v[j]) / diagonal;
        for (int i = j + 1; below != 0 && i < m; i++)
            v[i] /= v[j] - diagonal;
        v[j] = diagonal;
        for (int l = j + 1; l < n; l++)
            reflect(v, tau[j], j, m, a + l * lda);
    }
    *info = 0;
    return 0;
}

cusolverStatus_t cusolverDnDorgqr_bufferSize(cusolverDnHandle_t handle, int m, int n, int k,
                                             const double *a, int lda, const double *tau,
                                             int *size) {
    *size = m * n;
    return handle && k == n && a && lda >= m && tau ? 0 : CUSOLVER_STATUS_INVALID_VALUE;
}

cusolverStatus_t cusolverDnDorgqr(cusolverDnHandle_t handle, int m, int n, int k, double *a,
                                  int lda, const double *tau, double *q, int size, int *info) {
    if (catch_up(handle->stream) || size < m * n)
        return CUSOLVER_STATUS_INVALID_VALUE;
    for (int i = 0; i < m * n; i++)
        q[i] = i % m == i / m;
    for (int j = k - 1; j >= 0; j--)
        for (int l = 0; l < n; l++)
            reflect(a + j * lda, tau[j], j, m, q + l * m);
    for (int i = 0; i < m * n; i++)
        a[i % m + i / m * lda] = q[i];
    *info = 0;
    return 0;
}
#endif
