#include "repo-builder/input/unpack.h"

#include "repo-builder/input/tar_header.h"

#include <string.h>

static bool is_zip(const struct input *input)
{
    /* The second is a zip without members, and the third one that was "split" into one part. */
    return input_starts_with(input, 0, "PK\3\4") || input_starts_with(input, 0, "PK\5\6") ||
           input_starts_with(input, 0, "PK\7\10PK\3\4");
}

static bool is_unix_compressed(const struct input *input)
{
    return input_starts_with(input, 0, "\x1f\x9d");
}

bool unpack_recognises(const struct input *input)
{
    return makeself_recognise(input->head) || is_zip(input) || is_unix_compressed(input) ||
           decoder_recognise_leniently(input->head, input->head_size) ||
           tar_header_recognise(input->head, input->head_size);
}

/* A source whose first bytes were taken out to be looked at, and are given again. */
struct peeked {
    struct source source, *below;
    char head[TAR_HEADER_BYTES];
    size_t size, given;
};

static bool peeked_read(struct source *source, void *data, size_t capacity, size_t *got,
                        struct error *err)
{
    struct peeked *peeked = (struct peeked *)source;
    size_t left = peeked->size - peeked->given;
    if (!left)
        return peeked->below->read(peeked->below, data, capacity, got, err);
    *got = left < capacity ? left : capacity;
    memcpy(data, peeked->head + peeked->given, *got);
    peeked->given += *got;
    return true;
}

struct unpacking {
    struct collector collector;
    struct input *input;
    unsigned threads;
    struct decoder_findings findings;
};

static void warn(struct unpacking *unpacking, const char *text)
{
    LIST_ADD(unpacking->collector.spool->arena, unpacking->collector.oddities.warnings, text);
}

/* Compressed data that is not a tar becomes an input of its own, to be recognised in turn. */
static bool keep_decompressed(struct unpacking *unpacking, struct source *data, struct error *err)
{
    struct spool *spool = unpacking->collector.spool;
    struct input *input = unpacking->input;
    struct extent extent;
    if (!spool_store_all(spool, data, &extent, err) ||
        !input_from_file(spool->arena, input->tables, input->label, extent, &input->decompressed,
                         err))
        return false;
    input->decompressed->toolkit = input->toolkit;
    return true;
}

static bool keep_item(void *unpacking, const struct archive_item *item, struct error *err)
{
    return keep_decompressed(unpacking, item->data, err);
}

static bool read_tar(struct unpacking *unpacking, struct source *tar, struct error *err)
{
    const struct decoder_findings *findings = &unpacking->findings;
    AUTO_SOURCE struct source *ahead = unpacking->threads > 1 ? source_read_ahead(tar) : NULL;
    struct archive_reading reading = collector_reading(&unpacking->collector);
    reading.is_lenient = true;
    if (!archive_visit_as(ahead ? ahead : tar, ARCHIVE_KIND_TAR, &reading, err))
        return false;
    if (!reading.lacks_end_marker)
        return true;
    /* It looks just like a tar that was cut between two members, so something else must show
     * that the file is whole. Several streams cannot: the cut may lie between two of them. */
    if (!unpacking->input->checksums.count &&
        (findings->streams != 1 || findings->has_trailing_garbage)) {
        archive_lacks_end_marker(err);
        return error_hint(err, "download or copy that file again; if you know that it is whole, "
                               "add its checksum file with it");
    }
    warn(unpacking, "its tar has no end marker, but the file itself is whole");
    return true;
}

static bool unpack_stream(struct unpacking *unpacking, struct error *err)
{
    struct input *input = unpacking->input;
    AUTO_SOURCE struct source *file = NULL;
    if (!input_open(input, 0, input->file.size, &file, err))
        return false;
    if (tar_header_recognise(input->head, input->head_size))
        return read_tar(unpacking, file, err);
    if (is_unix_compressed(input))
        return archive_visit(file, ARCHIVE_KIND_COMPRESS, keep_item, unpacking, err);
    struct decoder_options options = {.threads = unpacking->threads,
                                      .lenient = &unpacking->findings};
    AUTO_SOURCE struct source *decoded = source_decode(file, options);
    struct peeked peeked = {.source = {.read = peeked_read}, .below = decoded};
    if (!source_fill(decoded, peeked.head, sizeof peeked.head, &peeked.size, err))
        return false;
    bool ok = tar_header_recognise(peeked.head, peeked.size)
                  ? read_tar(unpacking, &peeked.source, err)
                  : keep_decompressed(unpacking, &peeked.source, err);
    if (!ok)
        return false;
    if (unpacking->findings.has_trailing_garbage)
        warn(unpacking, "the bytes after the end of its compressed data are ignored");
    return true;
}

static bool unpack_zip(struct unpacking *unpacking, struct error *err)
{
    enum { EMPTY_ZIP_BYTES = 22 };
    struct input *input = unpacking->input;
    struct archive_reading reading = collector_reading(&unpacking->collector);
    if (input->file.size == EMPTY_ZIP_BYTES && input_starts_with(input, 0, "PK\5\6"))
        return true;
    bool ok = archive_visit_zip(input->file, &reading, err);
    input->is_unsupported = reading.is_unsupported;
    return ok;
}

bool unpack(struct spool *spool, struct input *input, unsigned threads, struct error *err)
{
    struct unpacking unpacking = {
        .collector = {.spool = spool, .is_lenient = true}, .input = input, .threads = threads};
    struct collector *collector = &unpacking.collector;
    struct error problem = {0};
    bool ok;
    if (makeself_recognise(input->head))
        ok = runfile_unpack(input, collector, threads, err);
    else if (is_zip(input))
        ok = unpack_zip(&unpacking, err);
    else
        ok = unpack_stream(&unpacking, err);
    input->members = members_without_litter(spool->arena, collector_members(collector));
    LIST_SORT(input->members, member_compare);
    if (ok && !members_check_parents(input->members, &problem))
        collector_object(collector, &problem);
    input->oddities = collector->oddities;
    return ok;
}
