/* Runs a convolution with cuDNN on one GPU, and compares the result with the CPU's. */
#include "kernels/array.h"
#include "kernels/call.h"

/* All unequal, so that swapped arguments give a wrong result. */
enum {
    IMAGES = 2,
    CHANNELS = 4,
    HEIGHT = 17,
    WIDTH = 23,
    FILTERS = 6,
    FILTER_HEIGHT = 3,
    FILTER_WIDTH = 5,
    PAD_Y = 1,
    PAD_X = 2,
    STRIDE_Y = 1,
    STRIDE_X = 2,
    OUT_HEIGHT = (HEIGHT + 2 * PAD_Y - FILTER_HEIGHT) / STRIDE_Y + 1,
    OUT_WIDTH = (WIDTH + 2 * PAD_X - FILTER_WIDTH) / STRIDE_X + 1,
    IMAGE_VALUES = CHANNELS * HEIGHT * WIDTH,
    FILTER_VALUES = CHANNELS * FILTER_HEIGHT * FILTER_WIDTH,
};

struct descriptors {
    struct cudnnTensorStruct *input, *output;
    struct cudnnFilterStruct *filter;
    struct cudnnConvolutionStruct *convolution;
};

static float correlate_at(const float *image, const float *filter, int top, int left)
{
    float sum = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int y = top; y < top + FILTER_HEIGHT; y++)
            for (int x = left; x < left + FILTER_WIDTH; x++, filter++)
                if (y >= 0 && y < HEIGHT && x >= 0 && x < WIDTH)
                    sum += image[(channel * HEIGHT + y) * WIDTH + x] * *filter;
    return sum;
}

static void convolve(const float *images, const float *filters, float *out)
{
    for (size_t image = 0; image < IMAGES; image++)
        for (size_t filter = 0; filter < FILTERS; filter++)
            for (int y = 0; y < OUT_HEIGHT; y++)
                for (int x = 0; x < OUT_WIDTH; x++)
                    *out++ = correlate_at(images + image * IMAGE_VALUES,
                                          filters + filter * FILTER_VALUES, y * STRIDE_Y - PAD_Y,
                                          x * STRIDE_X - PAD_X);
}

/* A tensor takes format then type, and a filter type then format. */
static bool describe(const struct probe *probe, struct place place, struct descriptors *made)
{
    TRY(CALL(cudnnCreateTensorDescriptor, &made->input));
    TRY(CALL(cudnnCreateTensorDescriptor, &made->output));
    TRY(CALL(cudnnCreateFilterDescriptor, &made->filter));
    TRY(CALL(cudnnCreateConvolutionDescriptor, &made->convolution));
    TRY(CALL(cudnnSetTensor4dDescriptor, made->input, DNN_NCHW, DNN_FLOAT, IMAGES, CHANNELS, HEIGHT,
             WIDTH));
    TRY(CALL(cudnnSetTensor4dDescriptor, made->output, DNN_NCHW, DNN_FLOAT, IMAGES, FILTERS,
             OUT_HEIGHT, OUT_WIDTH));
    TRY(CALL(cudnnSetFilter4dDescriptor, made->filter, DNN_FLOAT, DNN_NCHW, FILTERS, CHANNELS,
             FILTER_HEIGHT, FILTER_WIDTH));
    return CALL(cudnnSetConvolution2dDescriptor, made->convolution, PAD_Y, PAD_X, STRIDE_Y,
                STRIDE_X, 1, 1, DNN_CROSS_CORRELATION, DNN_FLOAT);
}

static bool release(const struct probe *probe, struct place place, const struct descriptors *made)
{
    TRY(CALL(cudnnDestroyTensorDescriptor, made->input));
    TRY(CALL(cudnnDestroyTensorDescriptor, made->output));
    TRY(CALL(cudnnDestroyFilterDescriptor, made->filter));
    return CALL(cudnnDestroyConvolutionDescriptor, made->convolution);
}

bool check_cudnn_shapes(const struct probe *probe, struct place place)
{
    struct descriptors made = {0};
    int images = 0, filters = 0, height = 0, width = 0;
    TRY(describe(probe, place, &made));
    TRY(CALL(cudnnGetConvolution2dForwardOutputDim, made.convolution, made.input, made.filter,
             &images, &filters, &height, &width));
    if (images == IMAGES && filters == FILTERS && height == OUT_HEIGHT && width == OUT_WIDTH)
        return release(probe, place, &made);
    report(OUTCOME_FAIL, place,
           "cuDNN shapes a convolution's output as %dx%dx%dx%d instead of %dx%dx%dx%d", images,
           filters, height, width, IMAGES, FILTERS, OUT_HEIGHT, OUT_WIDTH);
    return false;
}

static bool run_convolution(const struct probe *probe, struct place place,
                            struct cudnnContext *handle, const struct descriptors *made)
{
    const float one = 1, zero = 0;
    size_t workspace_bytes = 0;
    TRY(CALL(cudnnGetConvolutionForwardWorkspaceSize, handle, made->input, made->filter,
             made->convolution, made->output, DNN_IMPLICIT_GEMM, &workspace_bytes));
    AUTO_ARRAY struct array images = array_new(probe, (size_t)IMAGES * IMAGE_VALUES, 5);
    AUTO_ARRAY struct array filters = array_new(probe, (size_t)FILTERS * FILTER_VALUES, 6);
    AUTO_ARRAY struct array out =
        array_new(probe, (size_t)IMAGES * FILTERS * OUT_HEIGHT * OUT_WIDTH, 0);
    AUTO_ARRAY struct array expected = array_new(probe, out.count, 0);
    AUTO_ARRAY struct array workspace = array_new(probe, workspace_bytes / sizeof(float) + 1, 0);
    convolve(images.host, filters.host, expected.host);
    TRY(array_upload(&images, place));
    TRY(array_upload(&filters, place));
    TRY(array_upload(&out, place));
    TRY(array_upload(&workspace, place));
    TRY(CALL(cudnnConvolutionForward, handle, &one, made->input, array_on_device(&images),
             made->filter, array_on_device(&filters), made->convolution, DNN_IMPLICIT_GEMM,
             array_on_device(&workspace), workspace_bytes, &zero, made->output,
             array_on_device(&out)));
    TRY(array_matches(&out, expected.host, 0, place, "the convolution"));
    return check_later_layers(
        probe, place, handle, made->output,
        (struct shape){
            .images = IMAGES, .channels = FILTERS, .height = OUT_HEIGHT, .width = OUT_WIDTH},
        &out);
}

bool check_cudnn(const struct probe *probe, int gpu)
{
    const struct place place = {.stage = STAGE_CUDNN, .gpu = gpu};
    struct cudnnContext *handle = NULL;
    struct descriptors made = {0};
    if (!library_is_usable(probe, LIBRARY_CUDNN, place))
        return true;
    const char *variant = probe->libraries[LIBRARY_CUDNN].variant;
    if (variant) { /* it lacks the classic calls, but its handle uses the GPU */
        TRY(CALL(cudnnCreate, &handle));
        TRY(CALL(cudnnDestroy, handle));
        TRY(check_mapped_files(probe, place));
        report(OUTCOME_SKIP, place,
               "the %s build starts on this GPU, but has no classic convolution to test", variant);
        return true;
    }
    /* cuDNN loads more of its parts once it has work to do. */
    TRY(CALL(cudnnCreate, &handle));
    TRY(describe(probe, place, &made));
    TRY(run_convolution(probe, place, handle, &made));
    TRY(release(probe, place, &made));
    TRY(CALL(cudnnDestroy, handle));
    TRY(check_mapped_files(probe, place));
    report(OUTCOME_PASS, place, "convolution, ReLU, pooling and softmax match the CPU");
    return true;
}
