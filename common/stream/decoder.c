#include "common/stream/decoder.h"
#include "common/stream/codec.h"

#include <string.h>

enum { HEAD_BYTES = 4096, INPUT_BYTES = 256 << 10 };

struct decoder {
    struct source source, *below;
    struct decoder_options options;
    const struct codec *codec;
    bool started, in_stream;
    unsigned streams;
    struct codec_state state;
    struct window window;
    unsigned char input[INPUT_BYTES];
};

const char *decoder_recognise(const void *head, size_t size)
{
    const struct codec *codec = codec_find(head, size, false);
    return codec ? codec->name : NULL;
}

const char *decoder_recognise_leniently(const void *head, size_t size)
{
    const struct codec *codec = codec_find(head, size, true);
    return codec ? codec->name : NULL;
}

static bool refill(struct decoder *decoder, struct error *err)
{
    struct window *window = &decoder->window;
    if (window->in_left || decoder->window.input_ended)
        return true;
    const void *data = decoder->input;
    bool ok;
    if (decoder->started)
        ok = source_next(decoder->below, decoder->input, INPUT_BYTES, &data, &window->in_left, err);
    else /* the magic must come in one piece */
        ok = source_fill(decoder->below, decoder->input, HEAD_BYTES, &window->in_left, err);
    if (!ok)
        return false;
    window->in = data;
    decoder->window.input_ended = !window->in_left;
    return true;
}

static bool begin_stream(struct decoder *decoder, struct error *err)
{
    const struct codec *codec = decoder->codec;
    struct decoder_findings *lenient = decoder->options.lenient;
    struct window *window = &decoder->window;
    if (lenient && decoder->streams && !codec_continues(codec, window->in, window->in_left)) {
        lenient->has_trailing_garbage = true;
        window->input_ended = true;
        window->in_left = 0;
        return true;
    }
    if (lenient)
        lenient->streams++;
    decoder->streams++;
    if (decoder->streams > 1 && decoder->options.one_stream && !codec->dpkg_joins_streams)
        return error_set(err, ERROR_INPUT,
                         "it holds several %s streams, and dpkg would read only the first",
                         codec->name);
    memset(&decoder->state, 0, sizeof decoder->state);
    decoder->state.threads = decoder->options.threads;
    decoder->state.allows_long_window = lenient != NULL;
    decoder->in_stream = codec->begin(&decoder->state);
    return decoder->in_stream ||
           error_set(err, ERROR_SYSTEM, "cannot start the %s decoder", codec->name);
}

static void end_stream(struct source *source)
{
    struct decoder *decoder = (struct decoder *)source;
    if (decoder->in_stream)
        decoder->codec->end(&decoder->state);
    decoder->in_stream = false;
}

static bool decode_some(struct decoder *decoder, struct error *err)
{
    struct window *window = &decoder->window;
    const char *name = decoder->codec->name;
    if (!decoder->in_stream) {
        while (window->in_left && !*window->in) /* padding between or after streams */
            window_advance(window, window->in_left - 1, window->out_left);
        if (!window->in_left)
            return true;
        return begin_stream(decoder, err);
    }
    size_t room = window->out_left;
    enum step step = decoder->codec->step(&decoder->state, window);
    if (step == STEP_DAMAGED)
        return error_set(err, ERROR_INPUT, "its %s data is damaged", name);
    if (step == STEP_TOO_LARGE)
        return error_set(err, ERROR_INPUT, "its %s data needs more than the limit of %d MiB", name,
                         XZ_MOST_MEMORY >> 20);
    if (step == STEP_STREAM_END)
        end_stream(&decoder->source);
    else if (decoder->window.input_ended && window->out_left == room)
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
        decoder->codec = codec_find(window->in, window->in_left, decoder->options.lenient != NULL);
        decoder->started = true;
    }
    window->out = data;
    window->out_left = capacity;
    if (!decoder->codec) {
        if (!window->in_left)
            return decoder->below->read(decoder->below, data, capacity, got, err);
        *got = window->in_left < capacity ? window->in_left : capacity;
        memcpy(data, window->in, *got);
        window_advance(window, window->in_left - *got, capacity - *got);
        return true;
    }
    while (window->out_left == capacity && (decoder->in_stream || !decoder->window.input_ended))
        if (!refill(decoder, err) || !decode_some(decoder, err))
            return false;
    *got = capacity - window->out_left;
    return true;
}

struct source *source_decode(struct source *below, struct decoder_options options)
{
    struct decoder *decoder = heap_alloc(sizeof *decoder);
    decoder->source = (struct source){.read = decoder_read, .close = end_stream};
    decoder->below = below;
    decoder->options = options;
    return &decoder->source;
}
