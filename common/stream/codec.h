/* Private to decoder.c: gzip, xz, zstd and bzip2 behind one interface. A codec decodes one stream
 * from buffer to buffer, checks its checksum, and does no I/O. */
#pragma once
#include <bzlib.h>
#include <isa-l/igzip_lib.h>
#include <lzma.h>
#include <stdbool.h>
#include <zstd.h>

enum { XZ_MOST_MEMORY = 768 << 20 };
enum step { STEP_MORE, STEP_STREAM_END, STEP_DAMAGED, STEP_TOO_LARGE };

/* What a codec has left to read and to fill. */
struct window {
    const unsigned char *in;
    unsigned char *out;
    size_t in_left, out_left;
    bool input_ended;
};

/* Zeroed but for the first two fields before each stream. */
struct codec_state {
    unsigned threads;
    bool allows_long_window;
    union {
        struct {
            struct inflate_state inflate;
            struct isal_gzip_header header;
            bool past_header;
        } gzip;
        lzma_stream xz;
        ZSTD_DStream *zstd;
        bz_stream bzip2;
    };
};

struct codec {
    const char *name, *magic;
    size_t magic_size;
    bool dpkg_joins_streams; /* dpkg reads past the first stream */
    bool (*begin)(struct codec_state *state);
    enum step (*step)(struct codec_state *state, struct window *window);
    void (*end)(struct codec_state *state);
    bool (*confirms)(const unsigned char *head, size_t size); /* for a magic that is too short */
};

/* The codec for data that starts with `head`, or NULL. Without `rare_too`, only those that every
 * release of pkgtool reads. */
const struct codec *codec_find(const void *head, size_t size, bool rare_too);
/* Whether the bytes after a stream start another. A magic with one flipped bit counts, so that
 * damage is not taken for trailing garbage. */
bool codec_continues(const struct codec *codec, const unsigned char *data, size_t size);
void window_advance(struct window *window, size_t in_left, size_t out_left);
