#include "repo-builder/export/compact.h"

#include "common/base/path.h"
#include "common/repository/extract.h"
#include "common/system/doubt.h"
#include "common/system/lock.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* Each has a folder, which is named after the package's file list, since that alone decides what it
 * holds. Its record is named after its own hash, so that damage to either file shows. */
struct compact_work {
    const struct delta_making *making;
    const struct package *package;
    struct delta *delta;
};

/* Returns whether a sound one is there. Any other is packed again. */
static bool read_kept(struct compact_work *work, const char *folder)
{
    struct arena *arena = work->making->repo->arena;
    const struct medium medium = {.location = folder};
    struct deltas found = {0};
    DOUBT_TOLERATE(EACCES);
    const struct strings records = file_glob(arena, folder, "*.record");
    const char *text = records.count == 1 ? file_read_optional(arena, records.items[0]) : NULL;
    if (!text ||
        !text_starts(path_name(records.items[0]), digest_sha256(arena, text, strlen(text))) ||
        !deltas_parse(arena, text, strlen(text), &found, ERROR_IGNORED) || found.count != 1)
        return false;
    *work->delta = *found.items[0];
    return medium_check(&medium, work->delta->file, NULL, ERROR_IGNORED);
}

/* Nothing is synced, since it is hashed before each use. */
static bool pack(void *context, const char *folder, struct error *err)
{
    struct compact_work *work = context;
    struct arena *arena = work->making->repo->arena;
    if (!delta_make_compact(work->making, work->package, folder, work->delta, err))
        return false;
    const char *text = deltas_text(arena, LIST_OF(deltas, work->delta));
    return disk_write_file(
        text_format(arena, "%s/%s.record", folder, digest_sha256(arena, text, strlen(text))), text,
        strlen(text), 0644, err);
}

/* Why the repository cannot keep one of that size, or NULL. */
static const char *find_obstacle(const struct repo *repo, uint64_t size)
{
    const char *top = repo_path(repo, COMPACT_DIRECTORY);
    const enum file_type type = file_type(top);
    if (repo->kind == REPO_EXPORT)
        return "it is an export";
    if ((type != FILE_ABSENT && type != FILE_DIRECTORY) ||
        access(type == FILE_ABSENT ? repo->directory : top, W_OK) != 0)
        return "its folder " COMPACT_DIRECTORY " cannot be written";
    return file_free_space(repo->directory) < size ? "its disk is too full" : NULL;
}

/* Another run may be packing the same package, and is waited for. */
static bool pack_and_keep(struct compact_work *work, const char *folder, struct error *err)
{
    struct arena *arena = work->making->repo->arena;
    const char *top = path_parent(arena, folder);
    AUTO_BRIEF_LOCK(lock);
    return disk_make_directory(top, err) &&
           brief_lock_take(&lock, path_join(arena, top, REPOSITORY_LOCK_FILE), true, err) &&
           (read_kept(work, folder) || staging_replace(folder, pack, work, err));
}

static bool obtain(struct compact_work *work, struct error *err)
{
    const struct repo *repo = work->making->repo;
    const char *name = work->package->list_sha256;
    const char *folder = path_join(repo->arena, repo_path(repo, COMPACT_DIRECTORY), name);
    if (!read_kept(work, folder)) {
        const char *obstacle = find_obstacle(repo, work->package->size);
        if (obstacle && !repo->dry_run)
            event_warn(repo->events,
                       "%s cannot keep compact packages, as %s; the next export packs them again",
                       repo->directory, obstacle);
        const bool keeps = !obstacle && !repo->dry_run;
        folder = keeps ? folder : path_join(repo->arena, work->making->directory, name);
        if (!(keeps ? pack_and_keep(work, folder, err) : staging_replace(folder, pack, work, err)))
            return false;
    }
    work->delta->package_sha256 = work->package->sha256;
    work->delta->medium = NEW_WITH(repo->arena, struct medium, .location = folder);
    return true;
}

bool compact_find(const struct delta_making *making, const struct package *package,
                  struct deltas *deltas, struct error *err)
{
    struct arena *arena = making->repo->arena;
    struct compact_work work = {
        .making = making, .package = package, .delta = NEW(arena, struct delta)};
    *deltas = (struct deltas){0};
    if (package->apt_only || !package->unpacked_size)
        return true;
    if (!obtain(&work, err))
        return false;
    const size_t record_bytes = strlen(deltas_text(arena, LIST_OF(deltas, work.delta)));
    if (work.delta->file.size + record_bytes < package->size)
        LIST_ADD(arena, *deltas, work.delta);
    return true;
}
