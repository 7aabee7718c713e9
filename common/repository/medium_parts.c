/* Reads a file that an export may have split into parts, and names the part that is at fault. */
#include "common/repository/medium.h"

#include <errno.h>

/* A piece is a whole file, or one part. */
static bool open_piece(struct arena *arena, const struct medium *medium, const char *name,
                       struct source **source, struct error *err)
{
    const char *path = medium_path(arena, medium, name);
    struct extent extent;
    if (medium_is_remote(medium))
        return http_open(&medium->http, path, 0, source, err);
    return file_extent(path, &extent, err) && source_open(extent, source, err);
}

static void report_missing(const struct medium *medium, const char *name, struct error *err)
{
    error_fail(err, ERROR_TRUST, CAUSE("%s/%s is missing", medium->location, name),
               HINT(COPY_AGAIN));
}

/* Replaces the error about a whole file with one about its first missing or damaged part, if the
 * export's list shows one. The user then has only that part to copy again. */
static void narrow_to_faulty_part(const struct medium *medium, const char *name, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const uint64_t largest_part = (uint64_t)16 << 30;
    struct stanza *listed = NULL;
    struct error failure;
    if (!export_list_read(scratch, medium, &listed, &failure) || !listed)
        return;
    FOR_EACH (part, *listed) {
        AUTO_SOURCE struct source *file = NULL;
        if (!copy_is_part(part->name) ||
            !text_equal(copy_stem(scratch, part->name), copy_stem(scratch, name)))
            continue;
        if (!open_piece(scratch, medium, part->name, &file, &failure)) {
            if (failure.system_errno == ENOENT)
                report_missing(medium, part->name, err);
            return;
        }
        if (!copy_source(scratch, file, &(struct copy){.sha256 = part->value, .size = largest_part},
                         &failure)) {
            error_fail(err, ERROR_TRUST,
                       CAUSE("%s/%s is damaged or cut short", medium->location, part->name),
                       HINT("copy that part again from the export"));
            return;
        }
    }
}

bool medium_mismatch(const struct medium *medium, const char *name, struct error *err)
{
    error_fail(err, ERROR_TRUST,
               CAUSE("%s/%s does not match its signed hash: it was damaged or altered",
                     medium->location, name),
               HINT(COPY_AGAIN));
    narrow_to_faulty_part(medium, name, err);
    return false;
}

/* A source that reads the pieces in turn, and insists on the signed size. */
struct joined {
    struct source source, *piece;
    struct arena *arena;
    const struct medium *medium;
    const char *name, *stem; /* the second is how the names of its parts start */
    unsigned part;           /* 0 while it is, or may be, one whole file */
    uint64_t left, piece_bytes;
};

/* Returns false. If the piece is absent, the message names `name`. */
static bool explain_unopened(const struct joined *joined, const char *name, struct error *err)
{
    error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
    if (err->system_errno == ENOENT) {
        report_missing(joined->medium, name, err);
        narrow_to_faulty_part(joined->medium, joined->name, err);
    }
    return false;
}

/* The whole file or, if there is none, its first part. */
static bool open_first(struct joined *joined, struct error *err)
{
    if (open_piece(joined->arena, joined->medium, joined->name, &joined->piece, err))
        return true;
    const char *const stems[] = {copy_stem(joined->arena, joined->name), joined->name};
    const size_t count = text_equal(stems[0], stems[1]) ? 1 : 2;
    joined->part = 1;
    for (size_t i = 0; i < count && err->system_errno == ENOENT; i++) {
        joined->stem = stems[i];
        if (open_piece(joined->arena, joined->medium,
                       copy_part_name(joined->arena, joined->stem, 1), &joined->piece, err))
            return true;
    }
    return explain_unopened(joined, joined->name, err);
}

/* For when a piece has ended early. A whole file is then too short, and an empty part is refused so
 * that a server cannot offer parts for ever. */
static bool open_next(struct joined *joined, struct error *err)
{
    if (!joined->part || !joined->piece_bytes)
        return medium_mismatch(joined->medium, joined->name, err);
    source_close(joined->piece);
    joined->piece = NULL;
    joined->piece_bytes = 0;
    const char *part = copy_part_name(joined->arena, joined->stem, ++joined->part);
    if (open_piece(joined->arena, joined->medium, part, &joined->piece, err))
        return true;
    return explain_unopened(joined, part, err);
}

static bool joined_read(struct source *source, void *data, size_t capacity, size_t *got,
                        struct error *err)
{
    struct joined *joined = (struct joined *)source;
    *got = 0;
    if (!joined->piece && joined->part) /* an earlier read failed to open it */
        return medium_mismatch(joined->medium, joined->name, err);
    if (!joined->piece) {
        struct error attempts = {0}; /* a reader's error must not keep the whole file's absence */
        if (!open_first(joined, &attempts)) {
            *err = attempts;
            return false;
        }
    }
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

bool medium_copy(struct arena *arena, const struct medium *medium, struct signed_file file,
                 struct copy *copy, struct error *err)
{
    AUTO_SOURCE struct source *stored = medium_open(medium, file.name, file.size);
    copy->sha256 = file.sha256;
    copy->size = file.size;
    if (copy_source(arena, stored, copy, err))
        return true;
    return copy->differs ? medium_mismatch(medium, file.name, err) : false;
}

bool medium_check(const struct medium *medium, struct signed_file file, struct progress *progress,
                  struct error *err)
{
    SCRATCH_ARENA(scratch);
    return medium_copy(scratch, medium, file, &(struct copy){.progress = progress}, err);
}
