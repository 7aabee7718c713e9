/* CPU stand-ins for NVIDIA's libraries. They share no arithmetic with the probe's references, and
 * are stricter than the real ones: device pointers cannot be used as host memory, memory and
 * handles belong to one GPU, and what a GPU computes can be copied only after a synchronisation.
 * DOUBLE_GPUS sets the number of GPUs, and DOUBLE_FAULT names a fault to show. */
#pragma once
#include <dlfcn.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A build that computes wrongly on every machine. */
#ifndef IS_BROKEN
#define IS_BROKEN false
#endif

static inline bool variable_is(const char *name, const char *value)
{
    const char *text = getenv(name);
    return text && strcmp(text, value) == 0;
}

static inline bool fault_is(const char *name)
{
    return variable_is("DOUBLE_FAULT", name);
}

static inline int setting(const char *name, int usual)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : usual;
}

/* DOUBLE_STATUS is "function=number", or "function=hang". */
static inline int injected(const char *function)
{
    const char *text = getenv("DOUBLE_STATUS");
    size_t length = strlen(function);
    if (!text || strncmp(text, function, length) != 0 || text[length] != '=')
        return 0;
    while (strcmp(text + length, "=hang") == 0)
        pause();
    return (int)strtol(text + length + 1, NULL, 10);
}

static inline void *driver_call(const char *name)
{
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *call = driver ? dlsym(driver, name) : NULL;
    if (!call)
        abort();
    return call;
}

/* Aborts unless the range was allocated on the GPU whose context is current. */
static inline float *device_floats(const void *pointer, size_t count)
{
    float *(*translate)(const void *, size_t) = driver_call("double_translate");
    return translate(pointer, count * sizeof(float));
}

static inline int current_gpu(void)
{
    int (*ask)(void) = driver_call("double_current_gpu");
    return ask();
}

/* A library needs this much to start, and then gives a status that says nothing of memory. */
static inline bool gpu_is_too_full(void)
{
    return setting("DOUBLE_FREE_MB", 80000) < 300;
}

static inline void *handle_new(void)
{
    int *handle = malloc(sizeof *handle);
    if (handle)
        *handle = current_gpu();
    return handle;
}

static inline void handle_check(const void *handle)
{
    if (!handle || *(const int *)handle != current_gpu())
        abort();
}
