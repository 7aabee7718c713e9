#include "double.h"

#include <math.h>

enum { BAD_PARAMETER = 2000, NOT_SUPPORTED = 3000, INTERNAL_ERROR = 4000 };

struct shape {
    int n, c, h, w;
};

struct convolution {
    int pad_y, pad_x, stride_y, stride_x;
};

/* Like the real one, it finds its parts by name at first use, and aborts without them. */
size_t cudnnGetVersion(void)
{
#ifdef SUB_LIBRARY
    if (!dlopen(SUB_LIBRARY, RTLD_NOW))
        abort();
#endif
    return VERSION_CODE;
}

#define OBJECT(create, destroy)                                                                    \
    int create(void **object)                                                                      \
    {                                                                                              \
        *object = calloc(1, sizeof(struct shape));                                                 \
        return 0;                                                                                  \
    }                                                                                              \
    int destroy(void *object)                                                                      \
    {                                                                                              \
        free(object);                                                                              \
        return 0;                                                                                  \
    }

int cudnnCreate(void **handle)
{
    *handle = handle_new();
    return gpu_is_too_full() ? INTERNAL_ERROR : 0;
}

int cudnnDestroy(void *handle)
{
    handle_check(handle);
    free(handle);
    return 0;
}

OBJECT(cudnnCreateTensorDescriptor, cudnnDestroyTensorDescriptor)
OBJECT(cudnnCreateFilterDescriptor, cudnnDestroyFilterDescriptor)
OBJECT(cudnnCreateConvolutionDescriptor, cudnnDestroyConvolutionDescriptor)

int cudnnSetTensor4dDescriptor(struct shape *shape, unsigned format, unsigned type, int n, int c,
                               int h, int w)
{
    *shape = (struct shape){n, c, h, w};
    return format || type ? BAD_PARAMETER : 0;
}

int cudnnSetFilter4dDescriptor(struct shape *shape, unsigned type, unsigned format, int k, int c,
                               int h, int w)
{
    return cudnnSetTensor4dDescriptor(shape, format, type, k, c, h, w);
}

int cudnnSetConvolution2dDescriptor(struct convolution *convolution, int pad_y, int pad_x,
                                    int stride_y, int stride_x, int dilation_y, int dilation_x,
                                    unsigned mode, unsigned type)
{
    *convolution = (struct convolution){pad_y, pad_x, stride_y, stride_x};
    return dilation_y != 1 || dilation_x != 1 || mode != 1 || type ? BAD_PARAMETER : 0;
}

int cudnnGetConvolution2dForwardOutputDim(const struct convolution *convolution,
                                          const struct shape *in, const struct shape *filter,
                                          int *n, int *c, int *h, int *w)
{
    *n = in->n;
    *c = filter->n;
    *h = *w = 0;
    while (*h * convolution->stride_y + filter->h <= in->h + 2 * convolution->pad_y)
        ++*h;
    while (*w * convolution->stride_x + filter->w <= in->w + 2 * convolution->pad_x)
        ++*w;
    return 0;
}

int cudnnGetConvolutionForwardWorkspaceSize(void *handle, void *in, void *filter, void *convolution,
                                            void *out, unsigned algorithm, size_t *bytes)
{
    *bytes = 100;
    return handle && in && filter && convolution && out && !algorithm ? 0 : BAD_PARAMETER;
}

static int volume(const struct shape *shape)
{
    return shape->n * shape->c * shape->h * shape->w;
}

struct tensor {
    struct shape shape, strides;
    float *values;
};

static float *cell(const struct tensor *tensor, int n, int c, int h, int w)
{
    const struct shape *by = &tensor->strides;
    return &tensor->values[n * by->n + c * by->c + h * by->h + w * by->w];
}

static struct tensor packed(const struct shape *shape, const void *pointer)
{
    const struct shape strides = {volume(shape) / shape->n, shape->h * shape->w, shape->w, 1};
    return (struct tensor){*shape, strides, device_floats(pointer, volume(shape))};
}

/* Each input value is scattered to the outputs that it touches. */
static void scatter(const struct tensor *in, const struct tensor *filter,
                    const struct convolution *convolution, const struct tensor *out)
{
    const struct shape shape = in->shape, window = filter->shape;
    memset(out->values, 0, sizeof(float) * volume(&out->shape));
    for (int i = 0; i < volume(&shape); i++) {
        int n = i / shape.w / shape.h / shape.c, c = i / shape.w / shape.h % shape.c;
        int h = i / shape.w % shape.h, w = i % shape.w;
        for (int j = 0; j < window.h * window.w; j++) {
            int row = h + convolution->pad_y - j / window.w,
                column = w + convolution->pad_x - j % window.w;
            if (row < 0 || column < 0 || row % convolution->stride_y ||
                column % convolution->stride_x)
                continue;
            row /= convolution->stride_y;
            column /= convolution->stride_x;
            for (int k = 0; k < window.n && row < out->shape.h && column < out->shape.w; k++)
                *cell(out, n, k, row, column) +=
                    *cell(in, n, c, h, w) * *cell(filter, k, c, j / window.w, j % window.w);
        }
    }
}

int cudnnConvolutionForward(void *handle, const float *alpha, const struct shape *in, const void *x,
                            const struct shape *filter, const void *w,
                            const struct convolution *convolution, unsigned algorithm,
                            void *workspace, size_t workspace_bytes, const float *beta,
                            const struct shape *out, void *y)
{
    const struct tensor input = packed(in, x), weights = packed(filter, w), sums = packed(out, y);
    handle_check(handle);
    if (algorithm || *alpha != 1 || *beta != 0 ||
        !device_floats(workspace, workspace_bytes / sizeof(float)))
        return BAD_PARAMETER;
    if (fault_is("convolution-aborts") || (fault_is("second-gpu-aborts") && current_gpu() == 1))
        abort();
    if (fault_is("each-version-aborts-on-another-gpu") && current_gpu() == VERSION_CODE / 100 % 2)
        abort();
    if (injected(__func__))
        return injected(__func__);
    scatter(&input, &weights, convolution, &sums);
#ifdef WRONG_CONVOLUTION
    sums.values[volume(out) / 2] += 1;
#endif
    return 0;
}

OBJECT(cudnnCreateActivationDescriptor, cudnnDestroyActivationDescriptor)
OBJECT(cudnnCreatePoolingDescriptor, cudnnDestroyPoolingDescriptor)

int cudnnOpsVersionCheck(void)
{
    return injected(__func__);
}

int cudnnSetActivationDescriptor(void *activation, unsigned mode, unsigned nan, double ceiling)
{
    return activation && mode == 1 && !nan && ceiling == 0 ? 0 : BAD_PARAMETER;
}

int cudnnActivationForward(void *handle, void *activation, const float *alpha,
                           const struct shape *in, const void *x, const float *beta,
                           const struct shape *out, void *y)
{
    const float *values = device_floats(x, volume(in));
    float *results = device_floats(y, volume(out));
    for (int i = 0; i < volume(in); i++)
        results[i] = fault_is("relu-gives-nan") ? NAN : *alpha * (values[i] + fabsf(values[i])) / 2;
    return handle && activation && *beta == 0 ? 0 : BAD_PARAMETER;
}

int cudnnSetPooling2dDescriptor(struct shape *window, unsigned mode, unsigned nan, int h, int w,
                                int pad_y, int pad_x, int stride_y, int stride_x)
{
    *window = (struct shape){.h = h, .w = w};
    return mode || nan || pad_y || pad_x || stride_y != h || stride_x != w ? BAD_PARAMETER : 0;
}

int cudnnPoolingForward(void *handle, const struct shape *window, const float *alpha,
                        const struct shape *in, const void *x, const float *beta,
                        const struct shape *out, void *y)
{
    const float *values = device_floats(x, volume(in));
    float *results = device_floats(y, volume(out));
    for (int i = 0; i < volume(in); i++) {
        int row = i / in->w % in->h, column = i % in->w;
        if (row / window->h >= out->h || column / window->w >= out->w)
            continue;
        float *cell =
            &results[(i / in->w / in->h * out->h + row / window->h) * out->w + column / window->w];
        if ((row % window->h == 0 && column % window->w == 0) ||
            (values[i] > *cell && !fault_is("pooling-takes-the-first")))
            *cell = values[i];
    }
    return handle && *alpha == 1 && *beta == 0 ? 0 : BAD_PARAMETER;
}

#ifndef WITHOUT_SOFTMAX
int cudnnSoftmaxForward(void *handle, unsigned algorithm, unsigned mode, const float *alpha,
                        const struct shape *in, const void *x, const float *beta,
                        const struct shape *out, void *y)
{
    const float *values = device_floats(x, volume(in));
    float *results = device_floats(y, volume(out));
    int area = in->h * in->w;
    for (int i = 0; i < volume(in); i++) {
        double inverse = fault_is("softmax-is-off") ? 0.001 : 0;
        for (int channel = 0; channel < in->c; channel++)
            inverse += exp((double)values[i + (channel - i / area % in->c) * area] - values[i]);
        results[i] = (float)(*alpha / inverse);
    }
    return handle && algorithm == 1 && mode == 1 && *beta == 0 ? 0 : BAD_PARAMETER;
}
#endif

#include "cudnn_graph.inc"
