#include "kernels/checks/graph_tensor.h"

#include <math.h>
#include <string.h>

enum { HALF_SIGN = 0x8000, HALF_FRACTION_BITS = 10, HALF_BIAS = 15, HALF_TOP_EXPONENT = 31 };
enum { HALF_ONE = 1 << HALF_FRACTION_BITS, HALF_NAN = 0x7e00 };

/* Only for NaN and for whole numbers up to 2048, which half precision holds exactly. */
static uint16_t to_half(float value)
{
    int exponent = 0;
    if (isnan(value) || value == 0)
        return value == 0 ? 0 : HALF_NAN;
    int fraction = (int)(frexpf(fabsf(value), &exponent) * 2 * HALF_ONE) - HALF_ONE;
    return (uint16_t)((value < 0 ? HALF_SIGN : 0) | (exponent - 1 + HALF_BIAS) * HALF_ONE |
                      fraction);
}

static float from_half(uint16_t half)
{
    int exponent = half % HALF_SIGN / HALF_ONE, fraction = half % HALF_ONE;
    if (exponent == HALF_TOP_EXPONENT)
        return NAN;
    float size = ldexpf((float)(exponent ? HALF_ONE + fraction : 2 * fraction),
                        exponent - HALF_BIAS - HALF_FRACTION_BITS);
    return half & HALF_SIGN ? -size : size;
}

size_t shape_volume(struct shape shape)
{
    return (size_t)shape.images * (size_t)shape.channels * (size_t)shape.height *
           (size_t)shape.width;
}

static size_t channels_last(struct shape shape, size_t index)
{
    size_t area = (size_t)shape.height * (size_t)shape.width, channels = (size_t)shape.channels;
    return (index / area / channels * area + index % area) * channels + index / area % channels;
}

struct array tensor_pack(const struct probe *probe, struct shape shape, unsigned data_type,
                         const float *values)
{
    size_t count = shape_volume(shape);
    struct array packed = array_new(probe, data_type == DNN_HALF ? count / 2 : count, 0);
    for (size_t i = 0; i < count; i++) {
        uint16_t half = to_half(values[i]);
        if (data_type == DNN_HALF)
            memcpy((char *)packed.host + channels_last(shape, i) * sizeof half, &half, sizeof half);
        else
            packed.host[channels_last(shape, i)] = values[i];
    }
    return packed;
}

void tensor_unpack(const struct array *packed, struct shape shape, unsigned data_type,
                   float *values)
{
    for (size_t i = 0; i < shape_volume(shape); i++) {
        size_t at = channels_last(shape, i);
        uint16_t half = 0;
        memcpy(&half, (const char *)packed->host + at * sizeof half, sizeof half);
        values[i] = data_type == DNN_HALF ? from_half(half) : packed->host[at];
    }
}
