/* A GPU's context, and how much of its memory other jobs have left. */
#include "kernels/call.h"

#include <stdint.h>

/* Without lazy loading, cuBLAS and cuDNN 8 together put about this much code on a GPU. When it
 * does not fit, they report an internal error, and not a lack of memory. */
#define ENOUGH_BYTES ((size_t)1536 << 20)

/* Of the current context's GPU; SIZE_MAX when the driver does not say. */
static size_t free_bytes(const struct probe *probe)
{
    size_t available = 0, total = 0;
    if (!probe->api.cuMemGetInfo_v2 || probe->api.cuMemGetInfo_v2(&available, &total))
        return SIZE_MAX;
    return available;
}

long scarce_megabytes(const struct probe *probe, struct place place)
{
    if (place.stage < STAGE_KERNEL || !probe->gpu_count)
        return -1;
    size_t least = free_bytes(probe); /* a job may have grown meanwhile */
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        bool counts = place.gpu < 0 ? probe->gpus[gpu].runs_kernels : gpu == place.gpu;
        if (counts && probe->gpus[gpu].free_bytes < least)
            least = probe->gpus[gpu].free_bytes;
    }
    return least < ENOUGH_BYTES ? (long)(least / 1000000) : -1;
}

bool open_gpu(struct probe *probe, int gpu)
{
    struct place place = {.stage = STAGE_DRIVER, .gpu = gpu};
    struct gpu *own = &probe->gpus[gpu];
    /* The libraries all use the primary context. */
    TRY(CALL(cuDevicePrimaryCtxRetain, &own->context, own->device));
    TRY(CALL(cuCtxSetCurrent, own->context));
    own->free_bytes = free_bytes(probe);
    place.stage = STAGE_KERNEL;
    long scarce = scarce_megabytes(probe, place);
    if (scarce >= 0)
        report_hazard(place, SCARCE_MEMORY, scarce);
    return true;
}
