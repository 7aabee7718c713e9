/* CPU stand-ins for NVIDIA's libraries. They share no arithmetic with the probe's references, and
 * their device pointers cannot be used as host memory. DOUBLE_GPUS sets the number of GPUs, and
 * DOUBLE_FAULT names a fault to show. */
#pragma once
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline bool fault_is(const char *name)
{
    const char *fault = getenv("DOUBLE_FAULT");
    return fault && strcmp(fault, name) == 0;
}

/* DOUBLE_STATUS is "function=number", or "function=hang". */
static inline int injected(const char *function)
{
    const char *setting = getenv("DOUBLE_STATUS");
    size_t length = strlen(function);
    if (!setting || strncmp(setting, function, length) != 0 || setting[length] != '=')
        return 0;
    while (strcmp(setting + length, "=hang") == 0)
        pause();
    return (int)strtol(setting + length + 1, NULL, 10);
}

/* Aborts unless the range was allocated on the GPU whose context is current. */
static inline float *device_floats(const void *pointer, size_t count)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    float *(*translate)(const void *, size_t) = driver ? dlsym(driver, "double_translate") : NULL;
    if (!translate)
        abort();
    return translate(pointer, count * sizeof(float));
}
