/* Decompression, chosen by the first bytes. Unlike libarchive's filters, it checks every stream's
 * checksum and never runs a program. Damage is ERROR_INPUT. */
#pragma once
#include "common/stream/source.h"

struct decoder_options {
    unsigned threads;
    bool one_stream; /* dpkg silently ignores all but the first xz stream or zstd frame */
};

/* "gzip", "xz", "zstd", "bzip2", or NULL. */
const char *decoder_recognise(const void *head, size_t size);
/* Data that is not compressed passes through. */
struct source *source_decode(struct source *below, struct decoder_options options);
