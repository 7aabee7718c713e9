#include "double.h"

enum { INVALID_USAGE = 5 };

static struct rank {
    const float *send;
    float *receive;
    size_t count;
} ranks[64];
static int rank_count;
static bool grouped;

int ncclGetVersion(int *version)
{
    *version = VERSION_CODE;
    return 0;
}

int ncclCommInitAll(struct rank **communicators, int count, const int *devices)
{
    for (rank_count = 0; rank_count < count; rank_count++)
        communicators[rank_count] = &ranks[rank_count];
    return devices != NULL;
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
    *rank = (struct rank){device_floats(send, count), device_floats(receive, count), count};
    return grouped && type == 7 && !operation && !stream ? 0 : INVALID_USAGE;
}

int ncclGroupEnd(void)
{
    for (size_t i = 0; i < ranks[0].count; i++) {
        long sum = 0;
        for (int rank = rank_count - 1 - fault_is("reduction-omits-a-rank"); rank >= 0; rank--)
            sum += (long)ranks[rank].send[i];
        for (int rank = 0; rank < rank_count; rank++)
            ranks[rank].receive[i] = (float)sum;
    }
    grouped = false;
    return injected(__func__);
}
