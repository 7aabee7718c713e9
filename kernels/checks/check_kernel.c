/* Runs a small kernel on one GPU: first the PTX that is built in, then what nvcc and NVRTC made. */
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
    TRY(library_is_usable(probe, LIBRARY_CUDART, place));
    TRY(CALL(cudaSetDevice, place.gpu));
    return CALL(cudaFree, NULL);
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
    TRY(CALL(cuModuleGetFunction, &function, module, "multiply_add"));
    TRY(array_upload(&a, place));
    TRY(array_upload(&b, place));
    TRY(array_upload(&out, place));
    TRY(CALL(cuLaunchKernel, function, (COUNT + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, NULL,
             arguments, NULL));
    return array_matches(&out, expected.host, 0, place, "the kernel");
}

static const char *const compiler_names[COMPILER_COUNT] = {"nvcc", "NVRTC"};

/* A driver may be too old for a compiler's PTX and still run the toolkit's programs. */
static bool run_compiled(struct probe *probe, struct place place)
{
    for (enum compiler compiler = 0; compiler < COMPILER_COUNT; compiler++) {
        struct CUmod_st *module = NULL;
        if (!probe->compiled[compiler])
            continue;
        probe->ran_compiled = true;
        call_announce(place, "cuModuleLoadDataEx");
        status_code status =
            probe->api.cuModuleLoadDataEx(&module, probe->compiled[compiler], 0, NULL, NULL);
        if (status)
            report(OUTCOME_SKIP, place,
                   "%s compiled a kernel, but the driver cannot take its PTX (%u)",
                   compiler_names[compiler], status);
        else if (launch(probe, place, module) && CALL(cuModuleUnload, module))
            report(OUTCOME_PASS, place, "a kernel compiled by %s matches the CPU",
                   compiler_names[compiler]);
        else
            return false;
    }
    return true;
}

void report_unrun_kernels(const struct probe *probe)
{
    for (enum compiler compiler = 0; compiler < COMPILER_COUNT && !probe->ran_compiled; compiler++)
        if (probe->compiled[compiler])
            report(OUTCOME_SKIP, (struct place){.stage = STAGE_KERNEL, .gpu = -1},
                   "%s compiled a kernel, but no GPU ran it", compiler_names[compiler]);
}

bool check_kernel(struct probe *probe, int gpu)
{
    const struct place place = {.stage = STAGE_KERNEL, .gpu = gpu};
    struct CUmod_st *module = NULL;
    char log[512] = "";
    unsigned options[] = {JIT_ERROR_LOG, JIT_ERROR_LOG_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)}; /* NOLINT(performance-no-int-to-ptr) */
    TRY(start_runtime(probe, place));
    if (!CALL(cuModuleLoadDataEx, &module, multiply_add_ptx, 2, options, values)) {
        if (*log)
            report(OUTCOME_SKIP, place, "the PTX compiler said: %s", log);
        return false;
    }
    TRY(launch(probe, place, module));
    TRY(CALL(cuModuleUnload, module));
    report(OUTCOME_PASS, place, "a PTX kernel over %d values matches the CPU", COUNT);
    return run_compiled(probe, place);
}
