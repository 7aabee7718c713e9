/* Tensors as frameworks give them to the graph API: channels last, and in either precision. */
#pragma once
#include "kernels/array.h"

size_t shape_volume(struct shape shape);
/* `values` are whole numbers in the order of convolve(). The array is not uploaded yet. */
struct array tensor_pack(const struct probe *probe, struct shape shape, unsigned data_type,
                         const float *values);
void tensor_unpack(const struct array *packed, struct shape shape, unsigned data_type,
                   float *values);
