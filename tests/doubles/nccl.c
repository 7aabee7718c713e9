#include "double.h"

#include <signal.h>
#include <sys/statvfs.h>

enum { FAILED_CUDA_CALL = 1, INVALID_USAGE = 5 };

static struct rank {
    const float *send;
    float *receive;
    size_t count;
    int gpu;
} ranks[64];
static int rank_count;
static bool grouped;

int ncclGetVersion(int *version)
{
    *version = VERSION_CODE;
    return 0;
}

/* Like NCCL 2.12 to 2.18, it takes about 100 MB for each rank, and dies when that is not there. */
static void touch_shared_memory(int count)
{
    struct statvfs shared;
    if (count < 2 || variable_is("NCCL_SHM_DISABLE", "1") || statvfs("/dev/shm", &shared) < 0)
        return;
    if (shared.f_bavail * shared.f_frsize < (size_t)count * 100000000)
        raise(SIGBUS);
}

int ncclCommInitAll(struct rank **communicators, int count, const int *devices)
{
    int slices = setting("DOUBLE_SLICES", 1);
    if (getenv("NCCL_NET") && !variable_is("NCCL_NET", "Socket")) /* it has no plugin */
        return INVALID_USAGE;
    if (gpu_is_too_full() ||
        (fault_is("nvls-broken") && count > 1 && !variable_is("NCCL_NVLS_ENABLE", "0")))
        return FAILED_CUDA_CALL;
    if (fault_is("nccl-bus-error"))
        raise(SIGBUS);
    touch_shared_memory(count);
    for (rank_count = 0; rank_count < count; rank_count++) {
        ranks[rank_count].gpu = devices ? devices[rank_count] : rank_count;
        communicators[rank_count] = &ranks[rank_count];
        for (int other = 0; other < rank_count; other++)
            if (ranks[other].gpu / slices == ranks[rank_count].gpu / slices)
                return INVALID_USAGE;
    }
    return 0;
}

int ncclCommDestroy(struct rank *communicator)
{
    return !communicator;
}

int ncclGroupStart(void)
{
    grouped = true;
    return 0;
}

int ncclAllReduce(const void *send, void *receive, size_t count, unsigned type, unsigned operation,
                  struct rank *rank, void *stream)
{
    handle_check(&rank->gpu);
    rank->send = device_floats(send, count);
    rank->receive = device_floats(receive, count);
    rank->count = count;
    return grouped && type == 7 && !operation && !stream ? 0 : INVALID_USAGE;
}

int ncclGroupEnd(void)
{
    int last = rank_count - 1 - (fault_is("reduction-omits-a-rank") || IS_BROKEN);
    for (size_t i = 0; i < ranks[0].count; i++) {
        long sum = 0;
        for (int rank = last; rank >= 0; rank--)
            sum += (long)ranks[rank].send[i];
        for (int rank = 0; rank < rank_count; rank++)
            ranks[rank].receive[i] = (float)sum;
    }
    grouped = false;
    return injected(__func__);
}
