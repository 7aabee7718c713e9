/* The CRC of POSIX cksum, which makeself records. zlib's CRC-32 is a different one. */
#pragma once
#include <stddef.h>
#include <stdint.h>

struct cksum {
    uint32_t crc;
    uint64_t length;
};

void cksum_update(struct cksum *sum, const void *data, size_t size);
uint32_t cksum_finish(struct cksum sum);
