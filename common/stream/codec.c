#include "common/stream/codec.h"

#include "common/base/attributes.h"

#include <string.h>

enum { XZ_THREADS_MEMORY = 160 << 20 };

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
    if (status == LZMA_MEMLIMIT_ERROR)
        return STEP_TOO_LARGE;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static void xz_end(struct codec_state *state)
{
    lzma_end(&state->xz);
}

static bool zstd_begin(struct codec_state *state)
{
    state->zstd = ZSTD_createDStream();
    return state->zstd != NULL;
}

static enum step zstd_step(struct codec_state *state, struct window *window)
{
    ZSTD_inBuffer in = {window->in, window->in_left, 0};
    ZSTD_outBuffer out = {window->out, window->out_left, 0};
    size_t status = ZSTD_decompressStream(state->zstd, &out, &in);
    window_advance(window, in.size - in.pos, out.size - out.pos);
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
    {"gzip", "\x1f\x8b", 2, true, gzip_begin, gzip_step, gzip_end},
    {"xz", "\3757zXZ", 6, false, xz_begin, xz_step, xz_end},
    {"zstd", "\x28\xb5\x2f\xfd", 4, false, zstd_begin, zstd_step, zstd_end},
    {"bzip2", "BZh", 3, false, bzip2_begin, bzip2_step, bzip2_end},
};

const struct codec *codec_find(const void *head, size_t size)
{
    for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++)
        if (size >= codec->magic_size && memcmp(head, codec->magic, codec->magic_size) == 0)
            return codec;
    return NULL;
}
