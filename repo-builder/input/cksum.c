#include "repo-builder/input/cksum.h"

#include <isa-l/crc.h>

/* ISA-L's function inverts the value before and after, and cksum only after. */
void cksum_update(struct cksum *sum, const void *data, size_t size)
{
    sum->crc = ~crc32_ieee(~sum->crc, data, size);
    sum->length += size;
}

uint32_t cksum_finish(struct cksum sum)
{
    for (uint64_t length = sum.length; length; length >>= 8) {
        unsigned char byte = length & 255;
        cksum_update(&sum, &byte, 1);
    }
    return ~sum.crc;
}
