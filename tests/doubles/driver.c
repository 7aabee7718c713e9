#include "double.h"

#include <stdint.h>
#include <stdio.h>

enum { MOST_ALLOCATIONS = 1024, OUT_OF_MEMORY = 2, INVALID_VALUE = 1, NO_DEVICE = 100 };

static struct allocation {
    void *memory;
    size_t size;
    const int *context;
} allocations[MOST_ALLOCATIONS];
static size_t allocation_count;
static int contexts[64];
static const int *current;

static int setting(const char *name, int usual)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

static bool on_last_gpu(void)
{
    return current == &contexts[setting("DOUBLE_GPUS", 1) - 1];
}

float *double_translate(uintptr_t pointer, size_t size)
{
    size_t index = (pointer >> 48) - 1;
    if (index >= allocation_count || !allocations[index].memory || size > allocations[index].size ||
        allocations[index].context != current)
        abort();
    return allocations[index].memory;
}

int cuInit(unsigned flags)
{
    if (fault_is("driver-aborts"))
        abort();
    return setting("DOUBLE_GPUS", 1) ? injected(__func__) + (int)flags : NO_DEVICE;
}

int cuDriverGetVersion(int *version)
{
    *version = setting("DOUBLE_DRIVER_CUDA", 13000);
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = setting("DOUBLE_GPUS", 1);
    return 0;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return 0;
}

int cuDeviceGetName(char *name, int size, int device)
{
    snprintf(name, (size_t)size, "Double GPU");
    return device < 0;
}

int cuDeviceGetAttribute(int *value, unsigned attribute, int device)
{
    *value = attribute == 75 ? setting("DOUBLE_SM", 80) / 10 : setting("DOUBLE_SM", 80) % 10;
    return device < 0;
}

int cuDevicePrimaryCtxRetain(int **context, int device)
{
    *context = &contexts[device];
    return injected(__func__);
}

int cuCtxSetCurrent(const int *context)
{
    current = context;
    return 0;
}

int cuCtxSynchronize(void)
{
    return 0;
}

int cuMemAlloc_v2(uintptr_t *pointer, size_t size)
{
    if (fault_is("memory-full") || allocation_count == MOST_ALLOCATIONS)
        return OUT_OF_MEMORY;
    allocations[allocation_count++] = (struct allocation){calloc(size, 1), size, current};
    *pointer = allocation_count << 48;
    return 0;
}

int cuMemFree_v2(uintptr_t pointer)
{
    free(double_translate(pointer, 0));
    allocations[(pointer >> 48) - 1].memory = NULL;
    return 0;
}

int cuMemcpyHtoD_v2(uintptr_t to, const void *from, size_t size)
{
    memcpy(double_translate(to, size), from, size);
    return 0;
}

int cuMemcpyDtoH_v2(void *to, uintptr_t from, size_t size)
{
    memcpy(to, double_translate(from, size), size);
    return 0;
}

int cuModuleLoadDataEx(const char **module, const char *text, unsigned count,
                       const unsigned *options, void **values)
{
    *module = text;
    return count && (!options || !values) ? INVALID_VALUE : injected(__func__);
}

int cuModuleGetFunction(const char **function, const char *module, const char *name)
{
    *function = strstr(module, name);
    return *function ? 0 : INVALID_VALUE;
}

int cuModuleUnload(const char *module)
{
    return !module;
}

/* It does not execute the PTX; it computes what that kernel is meant to. */
int cuLaunchKernel(const char *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                   void *stream, void **arguments, void **extra)
{
    unsigned count = *(unsigned *)arguments[3];
    const float *a = double_translate(*(uintptr_t *)arguments[0], count * sizeof(float));
    const float *b = double_translate(*(uintptr_t *)arguments[1], count * sizeof(float));
    float *out = double_translate(*(uintptr_t *)arguments[2], count * sizeof(float));
    if (!function || grid_y * grid_z * block_y * block_z != 1 || shared || stream || extra)
        return INVALID_VALUE;
    for (unsigned thread = grid_x * block_x; thread-- > 0;)
        if (thread < count)
            out[thread] = (float)((long)thread + (long)b[thread] * (long)a[thread]);
    if (fault_is("kernel-wrong-on-last-gpu") && on_last_gpu())
        out[count - 1] += 1;
    return 0;
}
