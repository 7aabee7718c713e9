#include "repo-builder/input/cksum.h"

#include <pthread.h>

enum { SLICES = 8, POLYNOMIAL = 0x04C11DB7 };

static uint32_t tables[SLICES][256];

static void make_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte << 24;
        for (int slice = 0; slice < SLICES; slice++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc << 1 ^ (crc >> 31 ? POLYNOMIAL : 0);
            tables[slice][byte] = crc;
        }
    }
}

void cksum_update(struct cksum *sum, const void *data, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_tables);
    const unsigned char *at = data;
    uint32_t crc = sum->crc;
    sum->length += size;
    for (; size >= SLICES; at += SLICES, size -= SLICES)
        crc = tables[7][at[0] ^ crc >> 24] ^ tables[6][at[1] ^ (crc >> 16 & 255)] ^
              tables[5][at[2] ^ (crc >> 8 & 255)] ^ tables[4][at[3] ^ (crc & 255)] ^
              tables[3][at[4]] ^ tables[2][at[5]] ^ tables[1][at[6]] ^ tables[0][at[7]];
    for (; size; at++, size--)
        crc = crc << 8 ^ tables[0][*at ^ crc >> 24];
    sum->crc = crc;
}

uint32_t cksum_finish(struct cksum sum)
{
    for (uint64_t length = sum.length; length; length >>= 8) {
        unsigned char byte = length & 255;
        cksum_update(&sum, &byte, 1);
    }
    return ~sum.crc;
}
