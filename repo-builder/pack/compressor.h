/* Writes one zstd frame. The same input gives the same bytes, whatever the number of threads. */
#pragma once
#include "common/stream/source.h"

/* A package's record names its packing by number, so none of these may ever change. */
enum packing {
    PACKING_QUICK = 1,
    PACKING_LONG = 2, /* also finds the GPU code that a library repeats for each architecture */
    PACKING_COMPACT,  /* for the smallest stick; several times slower */
};

struct compressor {
    struct ZSTD_CCtx_s *zstd;
    struct output *output;
};
void compressor_close(struct compressor *compressor);
#define AUTO_COMPRESSOR(name) CLEANUP(compressor_close) struct compressor name = {0}

/* `size` is about how many bytes will come. It only bounds the window, and so the memory. */
MUST_CHECK bool compressor_begin(struct compressor *compressor, enum packing packing, uint64_t size,
                                 unsigned threads, struct error *err);
MUST_CHECK bool compressor_write(struct compressor *compressor, const void *data, size_t size,
                                 struct error *err);
MUST_CHECK bool compressor_copy(struct compressor *compressor, struct source *source,
                                struct error *err);
MUST_CHECK bool compressor_end(struct compressor *compressor, struct error *err);

/* The libzstd of Debian 11 and Ubuntu 20.04 has none. */
bool compressor_has_threads(void);
