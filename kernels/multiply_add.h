/* The kernel of multiply_add.ptx in CUDA C, for nvcc and NVRTC to compile. */
#pragma once

#define MULTIPLY_ADD_SOURCE                                                                        \
    "extern \"C\" __global__ void multiply_add(const float *a, const float *b, float *out,\n"      \
    "                                        unsigned count)\n"                                    \
    "{\n"                                                                                          \
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"                                    \
    "    if (i < count)\n"                                                                         \
    "        out[i] = a[i] * b[i] + i;\n"                                                          \
    "}\n"
