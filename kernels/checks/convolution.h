/* The one convolution that cuDNN is given, through each of its interfaces. */
#pragma once
#include "kernels/probe.h"

/* All unequal, so that swapped arguments show. Tensor cores need channels in multiples of 8. */
enum {
    IMAGES = 2,
    CHANNELS = 8,
    HEIGHT = 17,
    WIDTH = 23,
    FILTERS = 16,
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
    OUT_VALUES = IMAGES * FILTERS * OUT_HEIGHT * OUT_WIDTH,
};

/* The CPU's result. Each tensor is in the order image, channel, row, column. */
void convolve(const float *images, const float *filters, float *out);

/* The convolution in cuDNN 9's graph API. */
struct graph {
    unsigned data_type;
    void *operation;
    void *descriptors[256]; /* all that were made, to be destroyed */
    size_t descriptor_count;
};
enum graph_result { GRAPH_MATCHES, GRAPH_HAS_NO_ENGINE, GRAPH_FAILED };

/* Needs no handle, and so no GPU. */
bool graph_describe(const struct probe *probe, struct place place, struct graph *graph);
/* Also destroys the graph, unless it fails. */
enum graph_result graph_run(const struct probe *probe, struct place place,
                            struct cudnnContext *handle, struct graph *graph);
