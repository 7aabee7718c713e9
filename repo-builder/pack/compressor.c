#include "repo-builder/pack/compressor.h"

#include <zstd.h>

enum { CHUNK_BYTES = 256 << 10, MOST_WORKERS = 8, SMALLEST_WINDOW_LOG = 20 };

/* A reader holds the whole window, and pkgtool unpacks four packages or two compact ones at a time.
 * dpkg and earlier releases refuse a window of more than 27 bits. */
static const struct {
    int level, window_log;
    int overlap_log; /* how much of the job before it a job sees: from 1, nothing, to 9 */
} packings[] = {
    [PACKING_QUICK] = {.level = 1},
    [PACKING_LONG] = {.level = 3, .window_log = 26, .overlap_log = 1},
    [PACKING_COMPACT] = {.level = 12, .window_log = 27, .overlap_log = 9},
};

bool compressor_has_threads(void)
{
    return ZSTD_cParam_getBounds(ZSTD_c_nbWorkers).upperBound > 0;
}

void compressor_close(struct compressor *compressor)
{
    ZSTD_freeCCtx(compressor->zstd);
    compressor->zstd = NULL;
}

/* Every setting shapes the bytes, so one that zstd refuses is an error. */
static bool set(const struct compressor *compressor, ZSTD_cParameter parameter, int value,
                struct error *err)
{
    const size_t result = ZSTD_CCtx_setParameter(compressor->zstd, parameter, value);
    return !ZSTD_isError(result) ||
           error_fail(err, ERROR_SYSTEM,
                      CAUSE("zstd refuses a setting: %s", ZSTD_getErrorName(result)),
                      HINT("use another libzstd, such as the one in pkgtool's release"));
}

/* The jobs of all workers fit into the window together. zstd's ring of input then has one size for
 * any number of workers, and the matches do not depend on where it wraps. */
static bool set_long_window(const struct compressor *compressor, enum packing packing,
                            uint64_t size, struct error *err)
{
    int window_log = packings[packing].window_log;
    const int job_bytes = (1 << window_log) / MOST_WORKERS;
    while (window_log > SMALLEST_WINDOW_LOG && size <= (uint64_t)1 << (window_log - 1))
        window_log--;
    if (!set(compressor, ZSTD_c_enableLongDistanceMatching, 1, err) ||
        !set(compressor, ZSTD_c_windowLog, window_log, err))
        return false;
    return !compressor_has_threads() ||
           (set(compressor, ZSTD_c_jobSize, job_bytes, err) &&
            set(compressor, ZSTD_c_overlapLog, packings[packing].overlap_log, err));
}

/* Any number of workers gives the same bytes, but none at all gives others. */
bool compressor_begin(struct compressor *compressor, enum packing packing, uint64_t size,
                      unsigned threads, struct error *err)
{
    const int workers = threads > MOST_WORKERS ? MOST_WORKERS : threads ? (int)threads : 1;
    compressor_close(compressor);
    compressor->zstd = ZSTD_createCCtx();
    if (!compressor->zstd)
        return error_set(err, ERROR_SYSTEM, "cannot start zstd");
    return set(compressor, ZSTD_c_compressionLevel, packings[packing].level, err) &&
           set(compressor, ZSTD_c_checksumFlag, 1, err) &&
           set(compressor, ZSTD_c_nbWorkers, compressor_has_threads() ? workers : 0, err) &&
           (!packings[packing].window_log || set_long_window(compressor, packing, size, err));
}

static bool compress(struct compressor *compressor, ZSTD_inBuffer in, ZSTD_EndDirective step,
                     struct error *err)
{
    char chunk[CHUNK_BYTES];
    for (size_t pending = 1; step == ZSTD_e_end ? pending > 0 : in.pos < in.size;) {
        ZSTD_outBuffer out = {.dst = chunk, .size = sizeof chunk, .pos = 0};
        pending = ZSTD_compressStream2(compressor->zstd, &out, &in, step);
        if (ZSTD_isError(pending))
            return error_set(err, ERROR_SYSTEM, "zstd failed: %s", ZSTD_getErrorName(pending));
        if (!output_write(compressor->output, chunk, out.pos, err))
            return false;
    }
    return true;
}

bool compressor_write(struct compressor *compressor, const void *data, size_t size,
                      struct error *err)
{
    return compress(compressor, (ZSTD_inBuffer){.src = data, .size = size}, ZSTD_e_continue, err);
}

bool compressor_copy(struct compressor *compressor, struct source *source, struct error *err)
{
    char chunk[CHUNK_BYTES];
    for (size_t got = sizeof chunk; got == sizeof chunk;)
        if (!source_fill(source, chunk, sizeof chunk, &got, err) ||
            !compressor_write(compressor, chunk, got, err))
            return false;
    return true;
}

bool compressor_end(struct compressor *compressor, struct error *err)
{
    const bool has_ended = compress(compressor, (ZSTD_inBuffer){0}, ZSTD_e_end, err);
    compressor_close(compressor);
    return has_ended;
}
