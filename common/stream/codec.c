#include "common/stream/codec.h"

#include "common/base/attributes.h"
#include "common/base/fatal.h"

#include <string.h>
#include <zstd_errors.h>

enum { XZ_THREADS_MEMORY = 160 << 20, ZSTD_LONG_WINDOW_BITS = 29 };

#define ZSTD_FRAME_MAGIC "\x28\xb5\x2f\xfd"
#define ZSTD_SKIPPABLE_MAGIC "\x50\x2a\x4d\x18"

void window_advance(struct window *window, size_t in_left, size_t out_left)
{
    window->in += window->in_left - in_left;
    window->out += window->out_left - out_left;
    window->in_left = in_left;
    window->out_left = out_left;
}

/* ISA-L inflates about three times as fast as zlib. */
static bool gzip_begin(struct codec_state *state)
{
    isal_inflate_init(&state->gzip.inflate);
    state->gzip.inflate.crc_flag = ISAL_GZIP_NO_HDR_VER;
    return true;
}

static enum step gzip_step(struct codec_state *state, struct window *window)
{
    struct inflate_state *stream = &state->gzip.inflate;
    stream->next_in = (uint8_t *)window->in;
    stream->avail_in = (uint32_t)window->in_left;
    stream->next_out = window->out;
    stream->avail_out = (uint32_t)window->out_left;
    /* Left to itself, isal_inflate() loses its place in a header that spans two buffers. */
    int status = state->gzip.past_header ? isal_inflate(stream)
                                         : isal_read_gzip_header(stream, &state->gzip.header);
    state->gzip.past_header |= status == ISAL_DECOMP_OK;
    window_advance(window, stream->avail_in, stream->avail_out);
    if (status < 0 || status == ISAL_NEED_DICT)
        return STEP_DAMAGED;
    return stream->block_state == ISAL_BLOCK_FINISH ? STEP_STREAM_END : STEP_MORE;
}

static void gzip_end(struct codec_state *state)
{
    (void)state;
}

static bool xz_begin(struct codec_state *state)
{
#if LZMA_VERSION >= 50040002
    if (state->threads > 1) {
        lzma_mt options = {.threads = state->threads,
                           .memlimit_threading = XZ_THREADS_MEMORY,
                           .memlimit_stop = XZ_MOST_MEMORY};
        return lzma_stream_decoder_mt(&state->xz, &options) == LZMA_OK;
    }
#endif
    return lzma_stream_decoder(&state->xz, XZ_MOST_MEMORY, 0) == LZMA_OK;
}

static enum step xz_step(struct codec_state *state, struct window *window)
{
    lzma_stream *stream = &state->xz;
    stream->next_in = window->in;
    stream->avail_in = window->in_left;
    stream->next_out = window->out;
    stream->avail_out = window->out_left;
    lzma_ret status = lzma_code(stream, window->input_ended ? LZMA_FINISH : LZMA_RUN);
    window_advance(window, stream->avail_in, stream->avail_out);
    if (status == LZMA_STREAM_END)
        return STEP_STREAM_END;
    if (status == LZMA_MEM_ERROR) /* as when it cannot start a thread */
        fatal_out_of_memory();
    if (status == LZMA_MEMLIMIT_ERROR)
        return STEP_TOO_LARGE;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static void xz_end(struct codec_state *state)
{
    lzma_end(&state->xz);
}

static bool lzma_begin(struct codec_state *state)
{
    return lzma_alone_decoder(&state->xz, XZ_MOST_MEMORY) == LZMA_OK;
}

/* The old lzma format has no real magic, so the header is checked for what encoders write: a
 * dictionary of 2^n or 3 * 2^n bytes, a size that is unknown or plausible, and data that starts
 * with a zero. */
static bool lzma_confirms(const unsigned char *head, size_t size)
{
    enum { HEADER_BYTES = 13 };
    if (size <= HEADER_BYTES)
        return false;
    unsigned dictionary = head[3] | (unsigned)head[4] << 8;
    unsigned odd_factor = dictionary ? dictionary >> __builtin_ctz(dictionary) : 0;
    return (odd_factor == 1 || odd_factor == 3) && !head[HEADER_BYTES] &&
           (memcmp(head + 10, "\xff\xff\xff", 3) == 0 || memcmp(head + 10, "\0\0\0", 3) == 0);
}

#if LZMA_VERSION >= 50040002
static bool lzip_begin(struct codec_state *state)
{
    return lzma_lzip_decoder(&state->xz, XZ_MOST_MEMORY, 0) == LZMA_OK;
}
#endif

static bool zstd_begin(struct codec_state *state)
{
    state->zstd = ZSTD_createDStream();
    if (state->zstd && state->allows_long_window)
        ZSTD_DCtx_setParameter(state->zstd, ZSTD_d_windowLogMax, ZSTD_LONG_WINDOW_BITS);
    return state->zstd != NULL;
}

static enum step zstd_step(struct codec_state *state, struct window *window)
{
    ZSTD_inBuffer in = {.src = window->in, .size = window->in_left, .pos = 0};
    ZSTD_outBuffer out = {.dst = window->out, .size = window->out_left, .pos = 0};
    size_t status = ZSTD_decompressStream(state->zstd, &out, &in);
    window_advance(window, in.size - in.pos, out.size - out.pos);
    if (state->allows_long_window &&
        ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return STEP_TOO_LARGE;
    if (ZSTD_isError(status))
        return STEP_DAMAGED;
    return status == 0 ? STEP_STREAM_END : STEP_MORE;
}

static void zstd_end(struct codec_state *state)
{
    ZSTD_freeDStream(state->zstd);
}

static bool bzip2_begin(struct codec_state *state)
{
    return BZ2_bzDecompressInit(&state->bzip2, 0, 0) == BZ_OK;
}

static enum step bzip2_step(struct codec_state *state, struct window *window)
{
    bz_stream *stream = &state->bzip2;
    stream->next_in = (char *)window->in;
    stream->avail_in = (unsigned)window->in_left;
    stream->next_out = (char *)window->out;
    stream->avail_out = (unsigned)window->out_left;
    int status = BZ2_bzDecompress(stream);
    window_advance(window, stream->avail_in, stream->avail_out);
    if (status == BZ_STREAM_END)
        return STEP_STREAM_END;
    return status == BZ_OK ? STEP_MORE : STEP_DAMAGED;
}

static void bzip2_end(struct codec_state *state)
{
    BZ2_bzDecompressEnd(&state->bzip2);
}

static const struct codec codecs[] = {
    {.name = "gzip",
     .magic = "\x1f\x8b",
     .magic_size = 2,
     .dpkg_joins_streams = true,
     .begin = gzip_begin,
     .step = gzip_step,
     .end = gzip_end},
    {.name = "xz",
     .magic = "\3757zXZ",
     .magic_size = 6,
     .begin = xz_begin,
     .step = xz_step,
     .end = xz_end},
    {.name = "zstd",
     .magic = ZSTD_FRAME_MAGIC,
     .magic_size = 4,
     .begin = zstd_begin,
     .step = zstd_step,
     .end = zstd_end},
    {.name = "bzip2",
     .magic = "BZh",
     .magic_size = 3,
     .begin = bzip2_begin,
     .step = bzip2_step,
     .end = bzip2_end},
};

static const struct codec rare_codecs[] = {
    {.name = "zstd",
     .magic = ZSTD_SKIPPABLE_MAGIC,
     .magic_size = 4,
     .begin = zstd_begin,
     .step = zstd_step,
     .end = zstd_end}, /* from pzstd */
    {.name = "lzma",
     .magic = "\x5d\0\0",
     .magic_size = 3,
     .begin = lzma_begin,
     .step = xz_step,
     .end = xz_end,
     .confirms = lzma_confirms},
#if LZMA_VERSION >= 50040002
    {.name = "lzip",
     .magic = "LZIP\1",
     .magic_size = 5,
     .begin = lzip_begin,
     .step = xz_step,
     .end = xz_end},
#endif
};

static const struct codec *find_among(const struct codec *table, size_t count, const void *head,
                                      size_t size)
{
    for (const struct codec *codec = table; codec < table + count; codec++)
        if (size >= codec->magic_size && memcmp(head, codec->magic, codec->magic_size) == 0 &&
            (!codec->confirms || codec->confirms(head, size)))
            return codec;
    return NULL;
}

const struct codec *codec_find(const void *head, size_t size, bool rare_too)
{
    const struct codec *codec = find_among(codecs, COUNT_OF(codecs), head, size);
    return codec || !rare_too ? codec : find_among(rare_codecs, COUNT_OF(rare_codecs), head, size);
}

static bool is_within_one_bit(const struct codec *codec, const unsigned char *data, size_t size)
{
    int differing = 0;
    for (size_t i = 0; i < size && i < codec->magic_size; i++)
        differing += __builtin_popcount(data[i] ^ (unsigned char)codec->magic[i]);
    return differing <= 1;
}

bool codec_continues(const struct codec *codec, const unsigned char *data, size_t size)
{
    if (codec->begin != zstd_begin)
        return is_within_one_bit(codec, data, size);
    /* zstd has two kinds of frame, and the skippable kind has sixteen magics. */
    unsigned char magic[4] = {0};
    size = size < sizeof magic ? size : sizeof magic;
    memcpy(magic, data, size);
    magic[0] &= 0xf0;
    return is_within_one_bit(codec_find(ZSTD_FRAME_MAGIC, 4, false), data, size) ||
           is_within_one_bit(codec_find(ZSTD_SKIPPABLE_MAGIC, 4, true), magic, size);
}
