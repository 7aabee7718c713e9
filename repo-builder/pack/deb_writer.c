#include "repo-builder/pack/deb_writer.h"

#include "common/base/path.h"
#include "common/stream/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { AR_HEADER_BYTES = 60, CHUNK_BYTES = 256 << 10 };
#define LARGEST_AR_MEMBER 9999999999U
#define FIXED_TIME 946684800 /* 2000-01-01: tar warns about 1970 */

struct writer {
    struct output output;
    uint64_t header_offset; /* of the open ar member */
    struct deb_packing data;
    struct compressor compressor;
    struct archive *tar;
    struct error *err;
    bool failed;
};

static void writer_cleanup(struct writer *writer)
{
    writer->failed = true; /* libarchive writes while it frees */
    archive_write_free(writer->tar);
    compressor_close(&writer->compressor);
    output_cleanup(&writer->output);
}

static bool ar_begin(struct writer *writer)
{
    static const char placeholder[AR_HEADER_BYTES];
    writer->header_offset = writer->output.size;
    return output_write(&writer->output, placeholder, sizeof placeholder, writer->err);
}

static bool ar_end(struct writer *writer, const char *name)
{
    uint64_t size = writer->output.size - writer->header_offset - AR_HEADER_BYTES;
    if (size > LARGEST_AR_MEMBER)
        return error_set(writer->err, ERROR_INPUT,
                         "one package would be past the .deb format's limit of 9.3 GiB");
    char header[2 * AR_HEADER_BYTES];
    snprintf(header, sizeof header, "%-16.16s%-12d0     0     100644  %-10" PRIu64 "`\n", name,
             FIXED_TIME, size);
    return output_patch(&writer->output, writer->header_offset, header, AR_HEADER_BYTES,
                        writer->err) &&
           output_write(&writer->output, "\n", size % 2, writer->err);
}

static bool writer_open(struct writer *writer, const char *path)
{
    writer->compressor.output = &writer->output;
    return output_create(&writer->output, path, 0644, writer->err) &&
           output_write(&writer->output, "!<arch>\n", 8, writer->err);
}

static bool frame_begin(struct writer *writer, struct deb_packing packing)
{
    return ar_begin(writer) && compressor_begin(&writer->compressor, packing.packing, packing.size,
                                                packing.threads, writer->err);
}

static bool frame_end(struct writer *writer, const char *name)
{
    return compressor_end(&writer->compressor, writer->err) && ar_end(writer, name);
}

static la_ssize_t tar_output(struct archive *tar, void *context, const void *data, size_t size)
{
    (void)tar;
    struct writer *writer = context;
    if (!writer->failed)
        writer->failed = !compressor_write(&writer->compressor, data, size, writer->err);
    return writer->failed ? -1 : (la_ssize_t)size;
}

static bool tar_check(struct writer *writer, bool ok)
{
    if (!ok && !writer->failed)
        error_set(writer->err, ERROR_SYSTEM, "cannot write a tar archive: %s",
                  text_or(archive_error_string(writer->tar), "unknown cause"));
    return ok;
}

static bool tar_begin(struct writer *writer, struct deb_packing packing)
{
    archive_write_free(writer->tar);
    writer->tar = archive_write_new();
    archive_write_set_format_gnutar(writer->tar); /* dpkg rejects pax headers */
    archive_write_set_bytes_per_block(writer->tar, 0);
    return frame_begin(writer, packing) &&
           tar_check(writer,
                     archive_write_open(writer->tar, writer, NULL, tar_output, NULL) == ARCHIVE_OK);
}

static bool tar_end(struct writer *writer, const char *name)
{
    return tar_check(writer, archive_write_close(writer->tar) == ARCHIVE_OK) &&
           frame_end(writer, name);
}

static bool tar_header(struct writer *writer, const char *path, mode_t mode, uint64_t size,
                       const char *link)
{
    SCRATCH_ARENA(scratch);
    struct archive_entry *entry = archive_entry_new();
    archive_entry_copy_pathname(entry, text_format(scratch, "./%s", path));
    archive_entry_copy_symlink(entry, link);
    archive_entry_set_mode(entry, mode);
    archive_entry_set_size(entry, (la_int64_t)size);
    archive_entry_set_mtime(entry, FIXED_TIME, 0);
    archive_entry_copy_uname(entry, "root");
    archive_entry_copy_gname(entry, "root");
    bool ok = archive_write_header(writer->tar, entry) == ARCHIVE_OK;
    archive_entry_free(entry);
    return tar_check(writer, ok);
}

static bool tar_data(struct writer *writer, const void *data, size_t size)
{
    return tar_check(writer, archive_write_data(writer->tar, data, size) == (la_ssize_t)size);
}

static bool tar_copy(struct writer *writer, struct source *source)
{
    char chunk[CHUNK_BYTES];
    for (size_t got = sizeof chunk; got == sizeof chunk;)
        if (!source_fill(source, chunk, sizeof chunk, &got, writer->err) ||
            (got && !tar_data(writer, chunk, got)))
            return false;
    return true;
}

/* dpkg fails on a member whose directory is neither listed nor present. */
static bool tar_directories(struct arena *arena, struct writer *writer, struct map *written,
                            const char *path)
{
    if (!map_add(arena, written, path))
        return true;
    return (!*path || tar_directories(arena, writer, written, path_parent(arena, path))) &&
           tar_header(writer, path, AE_IFDIR | 0755, 0, NULL);
}

static bool tar_member(struct writer *writer, const struct member *member)
{
    const struct content *content = member->content;
    if (!content)
        return tar_header(writer, member->path, AE_IFLNK | 0777, 0, member->link);
    AUTO_SOURCE struct source *source = NULL;
    return tar_header(writer, member->path, AE_IFREG | (content->is_program ? 0755 : 0644),
                      content->extent.size, NULL) &&
           source_open(content->extent, &source, writer->err) && tar_copy(writer, source);
}

/* dpkg wants a link's target in place before the link. */
static int compare_links_last(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    if (!a->content != !b->content)
        return a->content ? -1 : 1;
    return member_compare(a, b);
}

bool deb_write(const char *path, const char *control, struct members members,
               struct deb_packing packing, struct error *err)
{
    SCRATCH_ARENA(scratch);
    CLEANUP(writer_cleanup)
    struct writer writer = {.output = {.fd = -1}, .err = err};
    struct map directories = {0};
    if (!writer_open(&writer, path) || !ar_begin(&writer) ||
        !output_write(&writer.output, "2.0\n", 4, err) || !ar_end(&writer, "debian-binary"))
        return false;
    if (!tar_begin(&writer, (struct deb_packing){.packing = PACKING_QUICK}) ||
        !tar_header(&writer, "control", AE_IFREG | 0644, strlen(control), NULL) ||
        !tar_data(&writer, control, strlen(control)) || !tar_end(&writer, "control.tar.zst"))
        return false;
    if (!tar_begin(&writer, packing) || !tar_directories(scratch, &writer, &directories, ""))
        return false;
    LIST_SORT(members, compare_links_last);
    FOR_EACH (member, members)
        if (!tar_directories(scratch, &writer, &directories, path_parent(scratch, member->path)) ||
            !tar_member(&writer, member))
            return false;
    return tar_end(&writer, "data.tar.zst") && output_close(&writer.output, err);
}

static bool recompress_part(void *context, const struct archive_item *item, struct error *err)
{
    struct writer *writer = context;
    if (text_starts(item->path, "_")) /* a signature, which would no longer hold */
        return true;
    if (!text_starts(item->path, "data.tar"))
        return ar_begin(writer) && source_copy(item->data, &writer->output, item->size, err) &&
               ar_end(writer, item->path);
    AUTO_SOURCE struct source *tar =
        source_decode(item->data, (struct decoder_options){.threads = writer->data.threads});
    return frame_begin(writer, writer->data) && compressor_copy(&writer->compressor, tar, err) &&
           frame_end(writer, "data.tar.zst");
}

bool deb_recompress(struct extent from, const char *path, struct deb_packing packing,
                    struct error *err)
{
    CLEANUP(writer_cleanup)
    struct writer writer = {.output = {.fd = -1}, .data = packing, .err = err};
    AUTO_SOURCE struct source *source = NULL;
    return source_open(from, &source, err) && writer_open(&writer, path) &&
           archive_visit(source, ARCHIVE_KIND_AR,
                         &(struct archive_reading){recompress_part, &writer}, err) &&
           output_close(&writer.output, err);
}
