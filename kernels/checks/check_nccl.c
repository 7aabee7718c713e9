/* Runs an all-reduce with NCCL over all GPUs, and compares each result with the CPU's sum. */
#include "kernels/array.h"
#include "kernels/call.h"

#include <stdlib.h>

enum { COUNT = 1048579 };

struct ranks {
    struct ncclComm *communicators[MOST_GPUS];
    struct array send[MOST_GPUS], receive[MOST_GPUS];
    double seconds;
};

static bool select_gpu(const struct probe *probe, int gpu)
{
    const struct place place = {.stage = STAGE_NCCL, .gpu = gpu};
    return CALL(cuCtxSetCurrent, probe->gpus[gpu].context);
}

/* One thread drives every GPU, so the calls must be grouped. */
static bool reduce_once(const struct probe *probe, struct place place, struct ranks *ranks)
{
    double started = probe_clock();
    TRY(CALL(ncclGroupStart, ));
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        TRY(select_gpu(probe, gpu));
        TRY(CALL(ncclAllReduce, array_on_device(&ranks->send[gpu]),
                 array_on_device(&ranks->receive[gpu]), COUNT, COLLECTIVE_FLOAT, COLLECTIVE_SUM,
                 ranks->communicators[gpu], NULL));
    }
    TRY(CALL(ncclGroupEnd, ));
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        TRY(select_gpu(probe, gpu));
        TRY(CALL(cuCtxSynchronize, ));
    }
    ranks->seconds = probe_clock() - started;
    return true;
}

/* Each rank gives different data and each is checked, so leaving out a rank gives a wrong sum. */
static bool all_reduce(const struct probe *probe, struct place place, struct ranks *ranks)
{
    AUTO_ARRAY struct array expected = array_new(probe, COUNT, 0);
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        ranks->send[gpu] = array_new(probe, COUNT, 10 + (unsigned)gpu);
        ranks->receive[gpu] = array_new(probe, COUNT, 0);
        for (size_t i = 0; i < COUNT; i++)
            expected.host[i] = (gpu ? expected.host[i] : 0) + ranks->send[gpu].host[i];
        TRY(select_gpu(probe, gpu));
        TRY(array_upload(&ranks->send[gpu], place));
        TRY(array_upload(&ranks->receive[gpu], place));
    }
    TRY(CALL(ncclCommInitAll, ranks->communicators, probe->gpu_count, NULL));
    /* Twice, since the first run also sets up the connections and cannot be timed. */
    for (int run = 0; run < 2; run++)
        if (!reduce_once(probe, place, ranks))
            return false;
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        TRY(select_gpu(probe, gpu));
        TRY(array_matches(&ranks->receive[gpu], expected.host, 0,
                          (struct place){.stage = STAGE_NCCL, .gpu = gpu}, "the all-reduce"));
    }
    for (int gpu = 0; gpu < probe->gpu_count; gpu++)
        TRY(CALL(ncclCommDestroy, ranks->communicators[gpu]));
    return true;
}

bool check_nccl(struct probe *probe)
{
    const struct place place = {.stage = STAGE_NCCL, .gpu = -1};
    struct ranks ranks = {0};
    if (!library_is_usable(probe, LIBRARY_NCCL, place))
        return true;
    /* NCCL opens sockets even within one process; they stay on this machine. */
    setenv("NCCL_SOCKET_IFNAME", "lo", 0);
    setenv("NCCL_DEBUG", "WARN", 0);
    bool ok = all_reduce(probe, place, &ranks);
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        probe->api.cuCtxSetCurrent(probe->gpus[gpu].context);
        array_free(&ranks.send[gpu]);
        array_free(&ranks.receive[gpu]);
    }
    if (ok && probe->gpu_count == 1)
        report(OUTCOME_PASS, place,
               "an all-reduce matches the CPU; with one GPU, that is only a copy");
    else if (ok)
        report(OUTCOME_PASS, place,
               "an all-reduce over %d GPUs matches the CPU; bus bandwidth %.1f GB/s at 4 MB",
               probe->gpu_count,
               2e-9 * (probe->gpu_count - 1) / probe->gpu_count * COUNT * sizeof(float) /
                   ranks.seconds);
    return ok;
}
