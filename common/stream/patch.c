#include "common/stream/patch.h"

#include "common/system/interrupt.h"
#include "common/system/parallel.h"
#include "common/system/view.h"

#include <endian.h>
#include <stdlib.h>
#include <zstd.h>

/* On CUDA's libraries, these give patches as small as a window over the whole base does. */
enum { SEGMENT_BYTES = 24 << 20, MARGIN_BYTES = 12 << 20, WINDOW_LOG = 27, LEVEL = 3 };
enum { MOST_BASE_BYTES = SEGMENT_BYTES + 2 * MARGIN_BYTES, MOST_SEGMENTS_AT_ONCE = 8 };

/* In front of each frame, in little-endian order. */
struct segment {
    uint64_t base_offset, base_size, size, frame_size;
};

static bool view_part(struct extent file, uint64_t offset, uint64_t size, struct view *view,
                      struct error *err)
{
    return view_open(
        (struct extent){.path = file.path, .offset = file.offset + offset, .size = size}, view,
        err);
}

static size_t largest_segment(uint64_t file_size)
{
    return file_size < SEGMENT_BYTES ? (size_t)file_size : SEGMENT_BYTES;
}

struct encoding {
    struct extent base, target;
    uint64_t offset; /* of the first segment of this round */
    struct segment segments[MOST_SEGMENTS_AT_ONCE];
    char *frames[MOST_SEGMENTS_AT_ONCE];
};

static struct segment segment_at(const struct encoding *encoding, uint64_t offset)
{
    uint64_t left = encoding->target.size - offset, whole = encoding->base.size;
    uint64_t place = (uint64_t)((double)offset / (double)encoding->target.size * (double)whole);
    uint64_t start = place > MARGIN_BYTES ? place - MARGIN_BYTES : 0;
    return (struct segment){.base_offset = start,
                            .base_size =
                                whole - start < MOST_BASE_BYTES ? whole - start : MOST_BASE_BYTES,
                            .size = largest_segment(left)};
}

static bool encode_segment(void *context, size_t index, struct error *err)
{
    struct encoding *encoding = context;
    const size_t capacity = ZSTD_compressBound(largest_segment(encoding->target.size));
    uint64_t offset = encoding->offset + index * (uint64_t)SEGMENT_BYTES;
    struct segment segment = segment_at(encoding, offset);
    AUTO_VIEW(base);
    AUTO_VIEW(plain);
    if (!view_part(encoding->base, segment.base_offset, segment.base_size, &base, err) ||
        !view_part(encoding->target, offset, segment.size, &plain, err))
        return false;
    if (!encoding->frames[index])
        encoding->frames[index] = heap_alloc(capacity);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();
    if (!zstd)
        return error_set(err, ERROR_SYSTEM, "there is no memory to make a patch");
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, LEVEL);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_enableLongDistanceMatching, 1);
    ZSTD_CCtx_refPrefix(zstd, base.data, segment.base_size);
    segment.frame_size =
        ZSTD_compress2(zstd, encoding->frames[index], capacity, plain.data, segment.size);
    ZSTD_freeCCtx(zstd);
    encoding->segments[index] = segment;
    return !ZSTD_isError(segment.frame_size) ||
           error_set(err, ERROR_SYSTEM, "cannot make a patch: %s",
                     ZSTD_getErrorName(segment.frame_size));
}

static bool write_segment(struct segment segment, const char *frame, struct output *output,
                          struct error *err)
{
    const uint64_t header[] = {htole64(segment.base_offset), htole64(segment.base_size),
                               htole64(segment.size), htole64(segment.frame_size)};
    return output_write(output, header, sizeof header, err) &&
           output_write(output, frame, segment.frame_size, err);
}

bool patch_write(struct extent base, struct extent target, unsigned jobs, struct output *output,
                 struct error *err)
{
    struct encoding encoding = {.base = base, .target = target};
    bool ok = true;
    jobs = jobs < MOST_SEGMENTS_AT_ONCE ? jobs : MOST_SEGMENTS_AT_ONCE;
    for (; ok && encoding.offset < target.size; encoding.offset += jobs * (uint64_t)SEGMENT_BYTES) {
        uint64_t left = (target.size - encoding.offset + SEGMENT_BYTES - 1) / SEGMENT_BYTES;
        size_t count = left < jobs ? (size_t)left : jobs;
        ok = interrupt_check(err) && parallel_run(count, jobs, encode_segment, &encoding, err);
        for (size_t i = 0; ok && i < count; i++)
            ok = write_segment(encoding.segments[i], encoding.frames[i], output, err);
    }
    for (size_t i = 0; i < MOST_SEGMENTS_AT_ONCE; i++)
        free(encoding.frames[i]);
    return ok;
}

struct decoding {
    struct source source, *patch;
    struct extent base;
    uint64_t left; /* of the file, beyond the present segment */
    char *plain, *frame;
    size_t frame_capacity;
    size_t filled, given; /* of the present segment */
};

static bool read_exactly(struct source *patch, void *data, size_t size, struct error *err)
{
    size_t got = 0;
    return source_fill(patch, data, size, &got, err) &&
           (got == size || error_set(err, ERROR_INPUT, "a patch is cut short"));
}

static bool decode_segment(struct decoding *decoding, struct error *err)
{
    uint64_t header[4];
    if (!interrupt_check(err) || !read_exactly(decoding->patch, header, sizeof header, err))
        return false;
    const struct segment segment = {le64toh(header[0]), le64toh(header[1]), le64toh(header[2]),
                                    le64toh(header[3])};
    if (!segment.size || segment.size > SEGMENT_BYTES || segment.size > decoding->left ||
        segment.frame_size > ZSTD_compressBound(segment.size) ||
        segment.base_size > MOST_BASE_BYTES || segment.base_offset > decoding->base.size ||
        segment.base_size > decoding->base.size - segment.base_offset)
        return error_set(err, ERROR_INPUT, "a patch is malformed");
    if (segment.frame_size > decoding->frame_capacity) {
        free(decoding->frame);
        decoding->frame = heap_alloc(segment.frame_size);
        decoding->frame_capacity = segment.frame_size;
    }
    AUTO_VIEW(base);
    if (!read_exactly(decoding->patch, decoding->frame, segment.frame_size, err) ||
        !view_part(decoding->base, segment.base_offset, segment.base_size, &base, err))
        return false;
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    if (!zstd || ZSTD_isError(ZSTD_DCtx_refPrefix(zstd, base.data, segment.base_size))) {
        ZSTD_freeDCtx(zstd);
        return error_set(err, ERROR_SYSTEM, "there is no memory to apply a patch");
    }
    size_t made = ZSTD_decompressDCtx(zstd, decoding->plain, segment.size, decoding->frame,
                                      segment.frame_size);
    ZSTD_freeDCtx(zstd);
    if (made != segment.size)
        return error_set(err, ERROR_INPUT, "a patch is damaged");
    decoding->left -= made;
    decoding->filled = made;
    decoding->given = 0;
    return true;
}

static bool decoding_lend(struct source *source, const void **data, size_t capacity, size_t *got,
                          struct error *err)
{
    struct decoding *decoding = (struct decoding *)source;
    if (decoding->given == decoding->filled && decoding->left && !decode_segment(decoding, err))
        return false;
    size_t ready = decoding->filled - decoding->given;
    *got = capacity < ready ? capacity : ready;
    *data = *got ? decoding->plain + decoding->given : "";
    decoding->given += *got;
    return true;
}

static void decoding_close(struct source *source)
{
    free(((struct decoding *)source)->plain);
    free(((struct decoding *)source)->frame);
}

struct source *source_patch(struct source *patch, struct extent base, uint64_t size)
{
    struct decoding *decoding = heap_alloc(sizeof *decoding);
    *decoding = (struct decoding){
        .source = {.read = source_read_lent, .close = decoding_close, .lend = decoding_lend},
        .patch = patch,
        .base = base,
        .left = size,
        .plain = heap_alloc(largest_segment(size))};
    return &decoding->source;
}
