#include "kernels/array.h"
#include "kernels/call.h"

enum { ROWS = 96, COLUMNS = 80, DEPTH = 112 }; /* unequal, so that a swap shows */

/* Column-major, as cuBLAS stores them. */
static void multiply(const float *a, const float *b, float *product)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        for (size_t row = 0; row < ROWS; row++) {
            float sum = 0;
            for (size_t k = 0; k < DEPTH; k++)
                sum += a[k * ROWS + row] * b[column * DEPTH + k];
            product[column * ROWS + row] = sum;
        }
    }
}

bool check_cublas(struct probe *probe, int gpu)
{
    const struct place place = {"cublas", gpu};
    const float one = 1, zero = 0;
    struct cublasContext *handle = NULL;
    if (!library_is_usable(probe, LIBRARY_CUBLAS, place))
        return true;
    AUTO_ARRAY struct array a = array_new(probe, (size_t)ROWS * DEPTH, 3);
    AUTO_ARRAY struct array b = array_new(probe, (size_t)DEPTH * COLUMNS, 4);
    AUTO_ARRAY struct array out = array_new(probe, (size_t)ROWS * COLUMNS, 0);
    AUTO_ARRAY struct array expected = array_new(probe, out.count, 0);
    multiply(a.host, b.host, expected.host);
    if (!array_upload(&a, place) || !array_upload(&b, place) || !array_upload(&out, place) ||
        !CALL(cublasCreate_v2, &handle) ||
        !CALL(cublasSgemm_v2, handle, BLAS_PLAIN, BLAS_PLAIN, ROWS, COLUMNS, DEPTH, &one,
              array_on_device(&a), ROWS, array_on_device(&b), DEPTH, &zero, array_on_device(&out),
              ROWS) ||
        !array_matches(&out, expected.host, place, "SGEMM") || !CALL(cublasDestroy_v2, handle))
        return false;
    report("pass", place, "SGEMM of %dx%dx%d matches the CPU", ROWS, COLUMNS, DEPTH);
    return true;
}
