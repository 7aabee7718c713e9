#include "common/stream/decoder.h"

#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <string.h>
#include <zstd.h>

enum {
    HEAD_BYTES = 4096,
    INPUT_BYTES = 256 << 10,
    XZ_THREADS_MEMORY = 160 << 20,
    XZ_MOST_MEMORY = 768 << 20
};

enum step { STEP_MORE, STEP_STREAM_END, STEP_DAMAGED, STEP_TOO_LARGE };

/* What a codec has left to read and to fill. */
struct window {
    const unsigned char *in;
    unsigned char *out;
    size_t in_left, out_left;
};

struct decoder {
    struct source source, *below;
    struct decoder_options options;
    const struct codec *codec;
    bool started, in_stream, input_ended;
    unsigned streams;
    union {
        struct {
            struct inflate_state inflate;
            struct isal_gzip_header header;
            bool past_header;
        } gzip;
        lzma_stream xz;
        ZSTD_DStream *zstd;
        bz_stream bzip2;
    } state;
    struct window window;
    unsigned char input[INPUT_BYTES];
};

struct codec {
    const char *name, *magic;
    size_t magic_size;
    bool dpkg_joins_streams;
    bool (*begin)(struct decoder *decoder);
    enum step (*step)(struct decoder *decoder, struct window *window);
    void (*end)(struct decoder *decoder);
};

static void advance(struct window *window, size_t in_left, size_t out_left)
{
    window->in += window->in_left - in_left;
    window->out += window->out_left - out_left;
    window->in_left = in_left;
    window->out_left = out_left;
}

/* ISA-L inflates about three times as fast as zlib. */
static bool gzip_begin(struct decoder *decoder)
{
    isal_inflate_init(&decoder->state.gzip.inflate);
    decoder->state.gzip.inflate.crc_flag = ISAL_GZIP_NO_HDR_VER;
    return true;
}

static enum step gzip_step(struct decoder *decoder, struct window *window)
{
    struct inflate_state *stream = &decoder->state.gzip.inflate;
    stream->next_in = (uint8_t *)window->in;
    stream->avail_in = (uint32_t)window->in_left;
    stream->next_out = window->out;
    stream->avail_out = (uint32_t)window->out_left;
    /* Left to itself, isal_inflate() loses its place in a header that spans two buffers. */
    int status = decoder->state.gzip.past_header
                     ? isal_inflate(stream)
                     : isal_read_gzip_header(stream, &decoder->state.gzip.header);
    decoder->state.gzip.past_header |= status == ISAL_DECOMP_OK;
    advance(window, stream->avail_in, stream->avail_out);
    if (status < 0 || status == ISAL_NEED_DICT)
        return STEP_DAMAGED;
    return stream->block_state == ISAL_BLOCK_FINISH ? STEP_STREAM_END : STEP_MORE;
}

static void gzip_end(struct decoder *decoder)
{
    (void)decoder;
}

static bool xz_begin(struct decoder *decoder)
{
#if LZMA_VERSION >= 50040002
    if (decoder->options.threads > 1) {
        lzma_mt options = {.threads = decoder->options.threads,
                           .memlimit_threading = XZ_THREADS_MEMORY,
                           .memlimit_stop = XZ_MOST_MEMORY};
        return lzma_stream_decoder_mt(&decoder->state.xz, &options) == LZMA_OK;
    }
#endif
    return lzma_stream_decoder(&decoder->state.xz, XZ_MOST_MEMORY, 0) == LZMA_OK;
}

static enum step xz_step(struct decoder *decoder, struct window *window)
{
    lzma_stream *stream = &decoder->state.xz;
    stream->next_in = window->in;
    stream->avail_in = window->in_left;
    stream->next_out = window->out;
    stream->avail_out = window->out_left;
    lzma_ret status = lzma_code(stream, decoder->input_ended ? LZMA_FINISH : LZMA_RUN);
    advance(window, stream->avail_in, stream->avail_out);
    if (status == LZMA_STREAM_END)
        return STEP_STREAM_END;
    if (status == LZMA_MEMLIMIT_ERROR)
        return STEP_TOO_LARGE;
    return status == LZMA_OK || status == LZMA_BUF_ERROR ? STEP_MORE : STEP_DAMAGED;
}

static void xz_end(struct decoder *decoder)
{
    lzma_end(&decoder->state.xz);
}

static bool zstd_begin(struct decoder *decoder)
{
    decoder->state.zstd = ZSTD_createDStream();
    return decoder->state.zstd != NULL;
}

static enum step zstd_step(struct decoder *decoder, struct window *window)
{
    ZSTD_inBuffer in = {window->in, window->in_left, 0};
    ZSTD_outBuffer out = {window->out, window->out_left, 0};
    size_t status = ZSTD_decompressStream(decoder->state.zstd, &out, &in);
    advance(window, in.size - in.pos, out.size - out.pos);
    if (ZSTD_isError(status))
        return STEP_DAMAGED;
    return status == 0 ? STEP_STREAM_END : STEP_MORE;
}

static void zstd_end(struct decoder *decoder)
{
    ZSTD_freeDStream(decoder->state.zstd);
}

static bool bzip2_begin(struct decoder *decoder)
{
    return BZ2_bzDecompressInit(&decoder->state.bzip2, 0, 0) == BZ_OK;
}

static enum step bzip2_step(struct decoder *decoder, struct window *window)
{
    bz_stream *stream = &decoder->state.bzip2;
    stream->next_in = (char *)window->in;
    stream->avail_in = (unsigned)window->in_left;
    stream->next_out = (char *)window->out;
    stream->avail_out = (unsigned)window->out_left;
    int status = BZ2_bzDecompress(stream);
    advance(window, stream->avail_in, stream->avail_out);
    if (status == BZ_STREAM_END)
        return STEP_STREAM_END;
    return status == BZ_OK ? STEP_MORE : STEP_DAMAGED;
}

static void bzip2_end(struct decoder *decoder)
{
    BZ2_bzDecompressEnd(&decoder->state.bzip2);
}

static const struct codec codecs[] = {
    {"gzip", "\x1f\x8b", 2, true, gzip_begin, gzip_step, gzip_end},
    {"xz", "\3757zXZ", 6, false, xz_begin, xz_step, xz_end},
    {"zstd", "\x28\xb5\x2f\xfd", 4, false, zstd_begin, zstd_step, zstd_end},
    {"bzip2", "BZh", 3, false, bzip2_begin, bzip2_step, bzip2_end},
};

static const struct codec *find_codec(const void *head, size_t size)
{
    for (const struct codec *codec = codecs; codec < codecs + COUNT_OF(codecs); codec++)
        if (size >= codec->magic_size && memcmp(head, codec->magic, codec->magic_size) == 0)
            return codec;
    return NULL;
}

const char *decoder_recognise(const void *head, size_t size)
{
    const struct codec *codec = find_codec(head, size);
    return codec ? codec->name : NULL;
}

static bool refill(struct decoder *decoder, struct error *err)
{
    struct window *window = &decoder->window;
    if (window->in_left || decoder->input_ended)
        return true;
    const void *data = decoder->input;
    /* The magic must come in one piece. */
    if (!(decoder->started
              ? source_next(decoder->below, decoder->input, INPUT_BYTES, &data, &window->in_left,
                            err)
              : source_fill(decoder->below, decoder->input, HEAD_BYTES, &window->in_left, err)))
        return false;
    window->in = data;
    decoder->input_ended = !window->in_left;
    return true;
}

static bool begin_stream(struct decoder *decoder, struct error *err)
{
    const struct codec *codec = decoder->codec;
    if (decoder->streams++ && decoder->options.one_stream && !codec->dpkg_joins_streams)
        return error_set(err, ERROR_INPUT,
                         "it holds several %s streams, and dpkg would read only the first",
                         codec->name);
    memset(&decoder->state, 0, sizeof decoder->state);
    decoder->in_stream = codec->begin(decoder);
    return decoder->in_stream ||
           error_set(err, ERROR_SYSTEM, "cannot start the %s decoder", codec->name);
}

static void end_stream(struct source *source)
{
    struct decoder *decoder = (struct decoder *)source;
    if (decoder->in_stream)
        decoder->codec->end(decoder);
    decoder->in_stream = false;
}

static bool decode_some(struct decoder *decoder, struct error *err)
{
    struct window *window = &decoder->window;
    const char *name = decoder->codec->name;
    if (!decoder->in_stream) {
        while (window->in_left && !*window->in) /* padding between or after streams */
            advance(window, window->in_left - 1, window->out_left);
        return !window->in_left || begin_stream(decoder, err);
    }
    size_t room = window->out_left;
    enum step step = decoder->codec->step(decoder, window);
    if (step == STEP_DAMAGED)
        return error_set(err, ERROR_INPUT, "its %s data is damaged", name);
    if (step == STEP_TOO_LARGE)
        return error_set(err, ERROR_INPUT, "its %s data needs more than the limit of %d MiB", name,
                         XZ_MOST_MEMORY >> 20);
    if (step == STEP_STREAM_END)
        end_stream(&decoder->source);
    else if (decoder->input_ended && window->out_left == room)
        return error_set(err, ERROR_INPUT, "it is cut short: the end of its %s data is missing",
                         name);
    return true;
}

static bool decoder_read(struct source *source, void *data, size_t capacity, size_t *got,
                         struct error *err)
{
    struct decoder *decoder = (struct decoder *)source;
    struct window *window = &decoder->window;
    if (!decoder->started) {
        if (!refill(decoder, err))
            return false;
        decoder->codec = find_codec(window->in, window->in_left);
        decoder->started = true;
    }
    window->out = data;
    window->out_left = capacity;
    if (!decoder->codec) {
        if (!window->in_left)
            return decoder->below->read(decoder->below, data, capacity, got, err);
        *got = window->in_left < capacity ? window->in_left : capacity;
        memcpy(data, window->in, *got);
        advance(window, window->in_left - *got, capacity - *got);
        return true;
    }
    while (window->out_left == capacity && (decoder->in_stream || !decoder->input_ended))
        if (!refill(decoder, err) || !decode_some(decoder, err))
            return false;
    *got = capacity - window->out_left;
    return true;
}

struct source *source_decode(struct source *below, struct decoder_options options)
{
    struct decoder *decoder = heap_alloc(sizeof *decoder);
    decoder->source = (struct source){decoder_read, end_stream};
    decoder->below = below;
    decoder->options = options;
    return &decoder->source;
}
