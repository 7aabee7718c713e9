#include "double.h"

int cublasGetProperty(unsigned part, int *value)
{
    *value = part == 0 ? VERSION_CODE / 1000 : 0;
    return 0;
}

int cublasCreate_v2(void **handle)
{
    *handle = handle_new();
    return gpu_is_too_full() ? 1 : injected(__func__);
}

int cublasDestroy_v2(void *handle)
{
    free(handle);
    return 0;
}

int cublasSgemm_v2(void *handle, unsigned transpose_a, unsigned transpose_b, int m, int n, int k,
                   const float *alpha, const void *a, int lda, const void *b, int ldb,
                   const float *beta, void *c, int ldc)
{
    const float *left = device_floats(a, (size_t)lda * k),
                *right = device_floats(b, (size_t)ldb * n);
    float *out = device_floats(c, (size_t)ldc * n);
    handle_check(handle);
    if (transpose_a || transpose_b || *beta != 0)
        return 7;
    if (fault_is("sgemm-writes-nothing"))
        return 0;
    memset(out, 0, sizeof(float) * ldc * n);
    for (int step = 0; step < k; step++) /* a sum of outer products */
        for (int i = 0; i < m * n; i++)
            out[i / m * ldc + i % m] +=
                *alpha * left[step * lda + i % m] * right[i / m * ldb + step];
    return 0;
}
