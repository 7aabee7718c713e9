#include "repo-builder/input/runfile.h"

#include "repo-builder/input/cksum.h"
#include "repo-builder/input/tar_header.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

bool runfile_read_header(struct arena *arena, const struct input *input, struct makeself *header,
                         struct error *err)
{
    SCRATCH_ARENA(scratch);
    char *data = NULL;
    size_t size = 0;
    if (!extent_read(scratch, input->file, LARGEST_MAKESELF_HEADER, &data, &size, err) ||
        !makeself_parse(arena, data, size, input->file.size, header, err))
        return false;
    const struct makeself_part *last = header->parts.items[header->parts.count - 1];
    if (last->offset + last->size > input->file.size)
        return input_cut_short(input, last->offset + last->size, err);
    const char *payload = data + header->payload_offset;
    size_t left = size - (size_t)header->payload_offset;
    return decoder_recognise(payload, left) || tar_header_recognise(payload, left) ||
           error_set(err, ERROR_INPUT, "no archive starts where its makeself header says");
}

struct sums {
    struct cksum crc;
    bool wants_crc;
    struct digest *md5, *sha256;
};

static void sums_update(void *context, const void *data, size_t size)
{
    struct sums *sums = context;
    if (sums->wants_crc)
        cksum_update(&sums->crc, data, size);
    if (sums->md5)
        digest_update(sums->md5, data, size);
    if (sums->sha256)
        digest_update(sums->sha256, data, size);
}

static bool sum_matches(const char *kind, const char *recorded, const char *found,
                        struct error *err)
{
    return strcasecmp(recorded, found) == 0 ||
           error_set(err, ERROR_INPUT,
                     "it is damaged or cut short: its %s checksum is %s, but its header records "
                     "%.64s",
                     kind, found, recorded);
}

bool runfile_read_part(struct input *input, const struct makeself_part *part,
                       struct collector *collector, unsigned threads, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_DIGEST struct digest *md5 = part->md5 ? digest_new(DIGEST_MD5) : NULL;
    AUTO_DIGEST struct digest *sha256 = part->sha256 ? digest_new(DIGEST_SHA256) : NULL;
    struct sums sums = {.wants_crc = part->crc != NULL, .md5 = md5, .sha256 = sha256};
    AUTO_SOURCE struct source *file = NULL;
    if (!input_open(input, part->offset, part->size, &file, err))
        return false;
    AUTO_SOURCE struct source *summed = source_observe(file, sums_update, &sums);
    AUTO_SOURCE struct source *ahead = threads > 1 ? source_read_ahead(summed) : NULL;
    struct source *payload = ahead ? ahead : summed;
    struct decoder_options options = {.threads = threads};
    struct archive_reading reading = collector_reading(collector);
    if (collector &&
        !archive_visit_compressed_as(payload, ARCHIVE_KIND_TAR, options, &reading, err))
        return false;
    if (!source_copy(payload, NULL, UINT64_MAX, err))
        return false;
    const char *crc = text_format(scratch, "%" PRIu32, cksum_finish(sums.crc));
    if (sha256 && !sum_matches("SHA-256", part->sha256, digest_finish(scratch, sha256), err))
        return false;
    if (md5 && !sum_matches("MD5", part->md5, digest_finish(scratch, md5), err))
        return false;
    return !part->crc || sum_matches("CRC", part->crc, crc, err);
}

/* For a header that cannot be used: whether the file looks whole, and so is another dialect or just
 * a script that mentions makeself. */
static bool shows_no_damage(const struct input *input, const struct makeself *header)
{
    if (!header->parts.count)
        return input->file.size >= HEAD_BYTES || !strstr(input->head, "\nCRCsum=");
    const struct makeself_part *last = header->parts.items[header->parts.count - 1];
    return last->offset + last->size <= input->file.size;
}

bool runfile_unpack(struct input *input, struct collector *collector, unsigned threads,
                    struct error *err)
{
    struct makeself header = {0};
    bool ok = runfile_read_header(collector->spool->arena, input, &header, err);
    if (ok && header.is_driver)
        ok = error_set(err, ERROR_INPUT, "its makeself header is of an unknown kind");
    if (!ok) {
        input->is_unsupported = err->kind == ERROR_INPUT && shows_no_damage(input, &header);
        return false;
    }
    FOR_EACH (part, header.parts)
        if (!runfile_read_part(input, part, collector, threads, err))
            return false;
    return true;
}
