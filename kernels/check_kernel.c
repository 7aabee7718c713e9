#include "kernels/array.h"
#include "kernels/call.h"

extern const char multiply_add_ptx[]; /* generated from multiply_add.ptx */

enum { COUNT = 10007, BLOCK = 128 }; /* not a multiple, so the last block is partial */

/* The kernel goes through the driver alone, and would say nothing of the installed runtime. */
static bool start_runtime(const struct probe *probe, struct place place)
{
    const struct library *runtime = &probe->libraries[LIBRARY_CUDART];
    if (!runtime->handle || (runtime->missing_call && runtime->foreign))
        return true;
    return library_is_usable(probe, LIBRARY_CUDART, place) && CALL(cudaSetDevice, place.gpu) &&
           CALL(cudaFree, NULL);
}

static bool launch(const struct probe *probe, struct place place, struct CUmod_st *module)
{
    AUTO_ARRAY struct array a = array_new(probe, COUNT, 1), b = array_new(probe, COUNT, 2);
    AUTO_ARRAY struct array out = array_new(probe, COUNT, 0), expected = array_new(probe, COUNT, 0);
    struct CUfunc_st *function = NULL;
    unsigned count = COUNT;
    void *arguments[] = {&a.device, &b.device, &out.device, &count};
    for (size_t i = 0; i < COUNT; i++)
        expected.host[i] = a.host[i] * b.host[i] + (float)i;
    return CALL(cuModuleGetFunction, &function, module, "multiply_add") &&
           array_upload(&a, place) && array_upload(&b, place) && array_upload(&out, place) &&
           CALL(cuLaunchKernel, function, (COUNT + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL,
                arguments, NULL) &&
           array_matches(&out, expected.host, place, "the kernel");
}

bool check_kernel(struct probe *probe, int gpu)
{
    const struct place place = {"kernel", gpu};
    struct gpu *own = &probe->gpus[gpu];
    struct CUmod_st *module = NULL;
    char log[512] = "";
    unsigned options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr) */
    /* The libraries all use the primary context. */
    if (!CALL(cuDevicePrimaryCtxRetain, &own->context, own->device) ||
        !CALL(cuCtxSetCurrent, own->context) || !start_runtime(probe, place))
        return false;
    if (!CALL(cuModuleLoadDataEx, &module, multiply_add_ptx, 2, options, values)) {
        if (*log)
            report("skip", place, "the PTX compiler said: %s", log);
        return false;
    }
    if (!launch(probe, place, module) || !CALL(cuModuleUnload, module))
        return false;
    report("pass", place, "a PTX kernel over %d values matches the CPU", COUNT);
    return true;
}
