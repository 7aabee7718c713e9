#include "repo-builder/input/spool.h"

#include <string.h>

/* NVIDIA's largest download unpacks to about 10 GB in 30,000 files, and expands about 4 times. */
#define GIB ((uint64_t)1 << 30)
#define MOST_BYTES (128 * GIB)
#define LARGEST_MEMBER (16 * GIB)
enum { MOST_MEMBERS = 250000, MOST_EXPANSION = 100 };

#define SEGMENT_BYTES GIB /* well below FAT32's limit */

struct spool spool_new(struct arena *arena, const char *directory, uint64_t download_bytes)
{
    uint64_t allowed = GIB + MOST_EXPANSION * download_bytes;
    allowed = allowed < MOST_BYTES ? allowed : MOST_BYTES;
    return (struct spool){arena, directory, {.fd = -1}, 0, allowed, allowed, MOST_MEMBERS};
}

void spool_cleanup(struct spool *spool)
{
    output_cleanup(&spool->segment);
    disk_discard(spool->directory);
}

static bool past_limit(struct error *err)
{
    return error_hint(err, "no real download comes near this limit; check where the file is from");
}

static bool reserve(struct spool *spool, uint64_t size, struct error *err)
{
    struct arena *arena = spool->arena;
    if (size > LARGEST_MEMBER)
        return error_set(err, ERROR_INPUT, "it holds a file past the limit of 16 GiB") ||
               past_limit(err);
    if (size > spool->bytes_left)
        return error_set(err, ERROR_INPUT, "it expands past the limit of %s for a file of its size",
                         text_size(arena, spool->bytes_allowed)) ||
               past_limit(err);
    spool->bytes_left -= size;
    if (spool->segment.fd >= 0 && spool->segment.size + size <= SEGMENT_BYTES)
        return true;
    const char *path = text_format(arena, "%s/%u", spool->directory, spool->segment_count++);
    bool ok = (spool->segment.fd < 0 || output_close(&spool->segment, err)) &&
              disk_make_directory(spool->directory, err) &&
              output_create(&spool->segment, path, 0600, err);
    spool->segment.durable = false;
    return ok;
}

static bool starts_a_program(const char *head, size_t size)
{
    return (size >= 4 && memcmp(head, "\177ELF", 4) == 0) ||
           (size >= 2 && memcmp(head, "#!", 2) == 0);
}

static bool store(struct spool *spool, struct source *data, uint64_t size, struct content *content,
                  struct error *err)
{
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *hashed = source_digest(data, digest);
    char head[4];
    size_t got = 0;
    if (!reserve(spool, size, err))
        return false;
    uint64_t offset = spool->segment.size;
    if (!source_fill(hashed, head, sizeof head, &got, err) ||
        !output_write(&spool->segment, head, got, err) ||
        !source_copy(hashed, &spool->segment, size, err))
        return false;
    *content = (struct content){{spool->segment.path, offset, spool->segment.size - offset},
                                digest_finish(spool->arena, digest),
                                starts_a_program(head, got)};
    return true;
}

static bool fill_member(struct collector *collector, const struct archive_item *item,
                        struct member *member, struct error *err)
{
    struct spool *spool = collector->spool;
    if (item->type == ITEM_SYMLINK) {
        member->link = text_copy(spool->arena, item->link);
        return true;
    }
    if (item->type == ITEM_FILE) {
        member->content = NEW(spool->arena, struct content);
        return store(spool, item->data, item->size, member->content, err);
    }
    const struct member *first = map_get(&collector->by_path, item->link);
    if (!first)
        return error_set(err, ERROR_INPUT,
                         "its member '%s' is a hard link to '%s', which it does not hold",
                         item->path, item->link);
    member->content = first->content;
    member->link = first->link;
    /* In an rpm's cpio, the bytes come with the last of the links. */
    if (first->content && !first->content->extent.size && item->size)
        return store(spool, item->data, item->size, member->content, err);
    /* Each name is packed as a copy, so it counts towards the limit. */
    return !first->content || reserve(spool, first->content->extent.size, err);
}

bool spool_collect(void *collector, const struct archive_item *item, struct error *err)
{
    struct collector *into = collector;
    struct arena *arena = into->spool->arena;
    if (into->spool->members_left-- == 0)
        return error_set(err, ERROR_INPUT, "it is past the limit of %d members", MOST_MEMBERS) ||
               past_limit(err);
    if (item->type == ITEM_DIRECTORY)
        return true;
    if (map_get(&into->by_path, item->path))
        return error_set(err, ERROR_INPUT, "it holds the member '%s' twice", item->path);
    struct member *member = NEW(arena, struct member);
    member->path = text_copy(arena, item->path);
    if (!fill_member(into, item, member, err))
        return false;
    map_put(arena, &into->by_path, member->path, member);
    LIST_ADD(arena, into->members, member);
    return true;
}

bool spool_capture(struct spool *spool, struct content *content, struct error *err)
{
    AUTO_SOURCE struct source *source = NULL;
    return content->sha256 || (source_open(content->extent, &source, err) &&
                               store(spool, source, content->extent.size, content, err));
}

bool spool_text(struct spool *spool, const char *path, const char *text, struct member **member,
                struct error *err)
{
    size_t size = strlen(text);
    if (!reserve(spool, size, err))
        return false;
    struct content *content = NEW(spool->arena, struct content);
    *content = (struct content){{spool->segment.path, spool->segment.size, size},
                                digest_sha256(spool->arena, text, size),
                                false};
    *member = member_moved(spool->arena, &(struct member){.content = content}, path);
    return output_write(&spool->segment, text, size, err);
}
