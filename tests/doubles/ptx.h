/* A small interpreter of PTX, so that the driver's double runs the kernel that it is given. It
 * knows what nvcc, NVRTC and the probe write for simple kernels, and refuses anything else. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ptx_kernel;

/* NULL, with the reason in `log`, for text that a driver would refuse. Release it with free(). */
struct ptx_kernel *ptx_parse(const char *text, char *log, size_t log_size);
const char *ptx_name(const struct ptx_kernel *kernel);
size_t ptx_parameter_count(const struct ptx_kernel *kernel);
size_t ptx_parameter_size(const struct ptx_kernel *kernel, size_t index);

/* Gives the host's address of device memory, or does not return. */
typedef void *ptx_memory_fn(uint64_t address, size_t size);
/* Runs every thread of a one-dimensional launch. False if one reads a register that has no value.
 */
bool ptx_run(const struct ptx_kernel *kernel, const uint64_t *parameters, unsigned blocks,
             unsigned block_size, ptx_memory_fn *memory);
