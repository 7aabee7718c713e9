/* An all-reduce within one process. It tests the library and the links between the GPUs, so the
 * site's network has no part in it. */
#include "kernels/array.h"
#include "kernels/call.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

enum { COUNT = 1048579, FAILED_CUDA_CALL = 1 };
/* NCCL 2.12 to 2.18 map more of /dev/shm than there is, and die of SIGBUS when they touch it. */
#define ENOUGH_SHARED_BYTES ((uint64_t)1 << 30)

struct ranks {
    int count;
    int gpus[MOST_GPUS];
    struct ncclComm *communicators[MOST_GPUS];
    struct array send[MOST_GPUS], receive[MOST_GPUS];
    double seconds;
    char remarks[256]; /* how the test differs from a job's use */
};

static void remark(struct ranks *ranks, const char *text)
{
    size_t used = strlen(ranks->remarks);
    if (!strstr(ranks->remarks, text))
        snprintf(ranks->remarks + used, sizeof ranks->remarks - used, "; %s", text);
}

/* NCCL takes one rank for each bus id, and MIG slices share theirs. */
static void choose_ranks(const struct probe *probe, struct ranks *ranks)
{
    for (int gpu = 0; gpu < probe->gpu_count; gpu++) {
        const char *bus = probe->gpus[gpu].bus;
        bool is_taken = false;
        for (int rank = 0; rank < ranks->count; rank++)
            is_taken |= *bus && strcmp(bus, probe->gpus[ranks->gpus[rank]].bus) == 0;
        if (is_taken)
            remark(ranks, "NCCL takes only one MIG slice of each GPU");
        else if (probe->gpus[gpu].runs_kernels)
            ranks->gpus[ranks->count++] = gpu;
    }
}

/* The environment wins over /etc/nccl.conf, so these are set and not merely removed. */
static void keep_off_the_network(void)
{
    static const char *const unwanted[] = {"NCCL_COMM_ID",      "NCCL_ALGO",
                                           "NCCL_PROTO",        "NCCL_SOCKET_FAMILY",
                                           "NCCL_TUNER_PLUGIN", "NCCL_PROFILER_PLUGIN"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv("NCCL_NET", "Socket", 1);
    setenv("NCCL_NET_PLUGIN", "none", 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_DEBUG", "WARN", 0);
}

static void spare_shared_memory(struct place place, struct ranks *ranks)
{
    struct statvfs shared;
    char text[128];
    if (ranks->count < 2 || statvfs("/dev/shm", &shared) < 0 || !shared.f_blocks)
        return;
    uint64_t bytes = (uint64_t)shared.f_bavail * shared.f_frsize;
    if (bytes >= ENOUGH_SHARED_BYTES)
        return;
    snprintf(text, sizeof text, "/dev/shm has only %d MB free, which is too little for NCCL",
             (int)(bytes / 1000000));
    setenv("NCCL_SHM_DISABLE", "1", 1);
    remark(ranks, text);
    report_hazard(place, "%s; give the container more with --shm-size", text);
}

static bool select_rank(const struct probe *probe, const struct ranks *ranks, int rank)
{
    const struct place place = {.stage = STAGE_NCCL, .gpu = -1};
    return CALL(cuCtxSetCurrent, probe->gpus[ranks->gpus[rank]].context);
}

/* A broken fabric shows only as a failed CUDA call. NCCL reads its settings once, so it takes
 * another process to see whether the library works without the fabric. */
static bool succeeded(const struct probe *probe, struct place place, const struct ranks *ranks,
                      const char *name, status_code status)
{
    if (status == FAILED_CUDA_CALL && ranks->count > 1 && !probe->without_nvls &&
        scarce_megabytes(probe, place) < 0)
        report_line(WORD_AGAIN "\t--without-nvls");
    return call_succeeded(probe, place, name, status);
}

#define COLLECTIVE(name, ...)                                                                      \
    (call_announce(place, #name),                                                                  \
     succeeded(probe, place, ranks, #name, probe->api.name(__VA_ARGS__)))

/* One thread drives every GPU, so the calls must be grouped. */
static bool reduce_once(const struct probe *probe, struct place place, struct ranks *ranks)
{
    double started = probe_clock();
    TRY(COLLECTIVE(ncclGroupStart, ));
    for (int rank = 0; rank < ranks->count; rank++) {
        TRY(select_rank(probe, ranks, rank));
        TRY(COLLECTIVE(ncclAllReduce, array_on_device(&ranks->send[rank]),
                       array_on_device(&ranks->receive[rank]), COUNT, COLLECTIVE_FLOAT,
                       COLLECTIVE_SUM, ranks->communicators[rank], NULL));
    }
    TRY(COLLECTIVE(ncclGroupEnd, ));
    for (int rank = 0; rank < ranks->count; rank++) {
        TRY(select_rank(probe, ranks, rank));
        TRY(CALL(cuCtxSynchronize, ));
    }
    ranks->seconds = probe_clock() - started;
    return true;
}

/* Each rank gives different data and each is checked, so a rank that is left out shows. */
static bool all_reduce(const struct probe *probe, struct place place, struct ranks *ranks)
{
    AUTO_ARRAY struct array expected = array_new(probe, COUNT, 0);
    for (int rank = 0; rank < ranks->count; rank++) {
        ranks->send[rank] = array_new(probe, COUNT, 10 + (unsigned)rank);
        ranks->receive[rank] = array_new(probe, COUNT, 0);
        for (size_t i = 0; i < COUNT; i++)
            expected.host[i] = (rank ? expected.host[i] : 0) + ranks->send[rank].host[i];
        {
            TRY(select_rank(probe, ranks, rank));
            TRY(array_upload(&ranks->send[rank], place));
            TRY(array_upload(&ranks->receive[rank], place));
        }
    }
    TRY(COLLECTIVE(ncclCommInitAll, ranks->communicators, ranks->count, ranks->gpus));
    /* Twice, since the first also sets up the connections and cannot be timed. */
    for (int run = 0; run < 2; run++)
        TRY(reduce_once(probe, place, ranks));
    for (int rank = 0; rank < ranks->count; rank++)
        if (!select_rank(probe, ranks, rank) ||
            !array_matches(&ranks->receive[rank], expected.host, 0,
                           (struct place){.stage = STAGE_NCCL, .gpu = ranks->gpus[rank]},
                           "the all-reduce"))
            return false;
    for (int rank = 0; rank < ranks->count; rank++)
        TRY(CALL(ncclCommDestroy, ranks->communicators[rank]));
    return true;
}

static void report_success(const struct probe *probe, struct place place, const struct ranks *ranks)
{
    double gigabytes = 2e-9 * (ranks->count - 1) / ranks->count * COUNT * sizeof(float);
    if (probe->without_nvls)
        report(OUTCOME_UNTESTED, place,
               "NCCL works only with NCCL_NVLS_ENABLE=0, so the NVSwitch fabric is at fault; check "
               "Fabric Manager");
    else if (ranks->count == 1)
        report(OUTCOME_PASS, place,
               "an all-reduce matches the CPU; with one GPU, that is only a copy%s",
               ranks->remarks);
    else
        report(OUTCOME_PASS, place,
               "an all-reduce over %d GPUs matches the CPU; bus bandwidth %.1f GB/s at 4 MB%s",
               ranks->count, gigabytes / ranks->seconds, ranks->remarks);
}

void check_nccl(const struct probe *probe)
{
    const struct place place = {.stage = STAGE_NCCL, .gpu = -1};
    struct ranks ranks = {0};
    choose_ranks(probe, &ranks);
    if (!ranks.count || !library_is_usable(probe, LIBRARY_NCCL, place))
        return;
    keep_off_the_network();
    spare_shared_memory(place, &ranks);
    if (probe->without_nvls)
        setenv("NCCL_NVLS_ENABLE", "0", 1);
    if (all_reduce(probe, place, &ranks))
        report_success(probe, place, &ranks);
    for (int rank = 0; rank < ranks.count; rank++) {
        probe->api.cuCtxSetCurrent(probe->gpus[ranks.gpus[rank]].context);
        array_free(&ranks.send[rank]);
        array_free(&ranks.receive[rank]);
    }
}
