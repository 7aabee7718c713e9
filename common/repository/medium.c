#include "common/repository/medium.h"

#include "common/base/map.h"
#include "common/base/path.h"

#include <errno.h>
#include <string.h>

#define PART_MARK ".part"
enum { LARGEST_EXPORT_LIST = 64 << 20 };

bool medium_is_remote(const struct medium *medium)
{
    return http_is_url(medium->location);
}

char *medium_path(struct arena *arena, const struct medium *medium, const char *name)
{
    /* Some servers read a plus sign as a blank. */
    return path_join(arena, medium->location,
                     medium_is_remote(medium) ? text_url_escape(arena, name) : name);
}

char *medium_part_name(struct arena *arena, const char *name, unsigned part)
{
    return text_format(arena, "%s" PART_MARK "%03u", name, part);
}

struct prefetched {
    const char *name;
    bool ok;
    struct buffer contents;
    struct error failure;
};

bool medium_prefetch(struct arena *arena, struct medium *medium, const char *name, size_t limit,
                     struct error *err)
{
    const char *url = medium_path(arena, medium, name);
    AUTO_SOURCE struct source *source = NULL;
    struct prefetched *file = NEW(arena, struct prefetched);
    file->name = name;
    file->contents = buffer_new(arena);
    medium->prefetched = file;
    if (!http_open(&medium->http, url, 0, &source, err)) {
        file->failure = *err;
        return false;
    }
    file->ok = http_read_opened(source, url, limit, &file->contents, &file->failure);
    return true;
}

static bool read_prefetched(struct arena *arena, const struct prefetched *file, char **data,
                            size_t *size, struct error *err)
{
    if (!file->ok) {
        *err = file->failure;
        return false;
    }
    *data = text_slice(arena, file->contents.data, file->contents.size);
    *size = file->contents.size;
    return true;
}

bool medium_read(struct arena *arena, const struct medium *medium, const char *name, size_t limit,
                 char **data, size_t *size, struct error *err)
{
    const char *path = medium_path(arena, medium, name);
    if (!medium_is_remote(medium))
        return file_read(arena, path, limit, data, size, err);
    if (medium->prefetched && text_equal(medium->prefetched->name, name))
        return read_prefetched(arena, medium->prefetched, data, size, err);
    struct buffer contents = buffer_new(arena);
    bool ok = http_read(&medium->http, path, limit, &contents, err);
    *data = contents.data;
    *size = contents.size;
    return ok;
}

/* File names and their hashes. `listed` stays NULL unless this is an export. */
static bool read_export_list(struct arena *arena, const struct medium *medium,
                             struct stanza **listed, struct error *err)
{
    char *data = NULL;
    size_t size = 0;
    if (!medium_read(arena, medium, EXPORT_FILE, LARGEST_EXPORT_LIST, &data, &size, err))
        return err->system_errno != EHOSTUNREACH; /* for an absent file, some servers say 403 */
    struct strings lines = strings_split(arena, text_from_bytes(arena, data, size), "\n");
    *listed = NEW(arena, struct stanza);
    FOR_EACH (line, lines) {
        struct strings words = strings_split(arena, line, " *");
        struct field *field = NEW(arena, struct field);
        if (words.count != 2 || !path_is_clean(words.items[1]))
            continue;
        *field = (struct field){.name = words.items[1], .value = words.items[0]};
        LIST_ADD(arena, **listed, field);
    }
    return true;
}

static const char *whole_name(struct arena *arena, const char *name)
{
    const char *suffix = strrchr(name, '.');
    const char *number = suffix ? text_after(suffix, PART_MARK) : NULL;
    return number && text_made_of(number, DIGITS) ? text_slice(arena, name, (size_t)(suffix - name))
                                                  : name;
}

bool medium_read_inventory(struct arena *arena, const struct medium *medium,
                           struct inventory *inventory, struct error *err)
{
    struct stanza *listed = NULL;
    if (!read_export_list(arena, medium, &listed, err))
        return false;
    *inventory = (struct inventory){.medium = medium, .is_export = listed != NULL};
    if (listed)
        FOR_EACH (file, *listed)
            map_put(arena, &inventory->listed, whole_name(arena, file->name), file);
    return true;
}

/* One that an export lists counts even if it is gone, so that reading it names the missing part. */
bool inventory_has(const struct inventory *inventory, const struct package *package)
{
    SCRATCH_ARENA(scratch);
    const char *path = medium_path(scratch, inventory->medium, package->filename);
    if (map_get(&inventory->listed, package->filename))
        return true;
    if (medium_is_remote(inventory->medium))
        return !inventory->is_export;
    return file_type_followed(path) != FILE_ABSENT ||
           file_type_followed(medium_part_name(scratch, path, 1)) != FILE_ABSENT;
}

bool medium_find_carried(struct arena *arena, const struct medium *medium, struct packages packages,
                         struct error *err)
{
    struct inventory inventory;
    if (!medium_read_inventory(arena, medium, &inventory, err))
        return false;
    FOR_EACH (package, packages)
        package->not_carried = !inventory_has(&inventory, package);
    return true;
}

static bool open_piece(struct arena *arena, const struct medium *medium, const char *name,
                       struct source **source, struct error *err)
{
    const char *path = medium_path(arena, medium, name);
    struct extent extent;
    return medium_is_remote(medium)
               ? http_open(&medium->http, path, 0, source, err)
               : file_extent(path, &extent, err) && source_open(extent, source, err);
}

static bool missing(const struct medium *medium, const char *name, struct error *err)
{
    return error_fail(err, ERROR_TRUST, CAUSE("%s/%s is missing", medium->location, name),
                      HINT(COPY_AGAIN));
}

static bool differs(const struct medium *medium, const char *name, struct error *err)
{
    return error_fail(err, ERROR_TRUST,
                      CAUSE("%s/%s does not match its signed hash: it was damaged or altered",
                            medium->location, name),
                      HINT(COPY_AGAIN));
}

/* Leaves `err` alone unless the export's list shows a part of `name` to be at fault. */
static bool blame_part(const struct medium *medium, const char *name, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const uint64_t largest_part = (uint64_t)16 << 30;
    struct stanza *listed = NULL;
    struct error failure;
    if (!read_export_list(scratch, medium, &listed, &failure) || !listed)
        return false;
    FOR_EACH (part, *listed) {
        AUTO_SOURCE struct source *file = NULL;
        if (text_equal(part->name, name) || !text_equal(whole_name(scratch, part->name), name))
            continue;
        if (!open_piece(scratch, medium, part->name, &file, &failure))
            return failure.system_errno == ENOENT && missing(medium, part->name, err);
        AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
        AUTO_SOURCE struct source *hashed = source_digest(file, digest);
        if (!source_copy(hashed, NULL, largest_part, &failure) ||
            !text_equal(digest_finish(scratch, digest), part->value))
            return error_fail(err, ERROR_TRUST,
                              CAUSE("%s/%s is damaged or cut short", medium->location, part->name),
                              HINT("copy that part again from the export"));
    }
    return false;
}

bool medium_mismatch(const struct medium *medium, const char *name, struct error *err)
{
    return differs(medium, name, err) || blame_part(medium, name, err);
}

struct joined {
    struct source source, *piece;
    struct arena *arena;
    const struct medium *medium;
    const char *name;
    unsigned part; /* 0 while it is, or may be, one whole file */
    uint64_t left, piece_bytes;
};

static bool open_next(struct joined *joined, struct error *err)
{
    const char *name = joined->name;
    bool first = !joined->piece && !joined->part;
    if (!first && (!joined->part || !joined->piece_bytes))
        return medium_mismatch(joined->medium, name, err);
    source_close(joined->piece);
    joined->piece = NULL;
    joined->piece_bytes = 0;
    if (first && open_piece(joined->arena, joined->medium, name, &joined->piece, err))
        return true;
    const char *part = medium_part_name(joined->arena, name, ++joined->part);
    if ((!first || err->system_errno == ENOENT) &&
        open_piece(joined->arena, joined->medium, part, &joined->piece, err))
        return true;
    error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
    return err->system_errno == ENOENT && (missing(joined->medium, first ? name : part, err) ||
                                           blame_part(joined->medium, name, err));
}

static bool joined_read(struct source *source, void *data, size_t capacity, size_t *got,
                        struct error *err)
{
    struct joined *joined = (struct joined *)source;
    *got = 0;
    if (!joined->piece && !open_next(joined, err))
        return false;
    for (;;) {
        if (!joined->piece->read(joined->piece, data, capacity, got, err))
            return false;
        if (*got > joined->left)
            return medium_mismatch(joined->medium, joined->name, err);
        joined->left -= *got;
        joined->piece_bytes += *got;
        if (*got || !joined->left)
            return true;
        if (!open_next(joined, err))
            return false;
    }
}

static void joined_close(struct source *source)
{
    struct joined *joined = (struct joined *)source;
    source_close(joined->piece);
    arena_free(joined->arena);
}

struct source *medium_open(const struct medium *medium, const char *name, uint64_t size)
{
    struct joined *joined = heap_alloc(sizeof *joined);
    *joined = (struct joined){.source = {.read = joined_read, .close = joined_close},
                              .piece = NULL,
                              .arena = arena_new(),
                              .medium = medium,
                              .name = name,
                              .left = size};
    return &joined->source;
}
