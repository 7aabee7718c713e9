#include "kernels/checks/convolution.h"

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

void convolve(const float *images, const float *filters, float *out)
{
    for (size_t image = 0; image < IMAGES; image++)
        for (size_t filter = 0; filter < FILTERS; filter++)
            for (int y = 0; y < OUT_HEIGHT; y++)
                for (int x = 0; x < OUT_WIDTH; x++)
                    *out++ = correlate_at(images + image * IMAGE_VALUES,
                                          filters + filter * FILTER_VALUES, y * STRIDE_Y - PAD_Y,
                                          x * STRIDE_X - PAD_X);
}
