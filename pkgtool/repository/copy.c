#include "pkgtool/repository/copy.h"

#include "common/base/path.h"
#include "common/repository/transfer.h"
#include "common/system/doubt.h"

#include <inttypes.h>

#define COPIES_DIRECTORY STATE_DIRECTORY "/repos"

enum { MOST_FILES_NAMED = 5 };

const char *repository_copy_path(const struct sysroot *sysroot, const char *alias)
{
    return path_join(sysroot->arena, sysroot_own(sysroot, COPIES_DIRECTORY), alias);
}

const char *repository_copy_rebase(const struct sysroot *sysroot, const char *alias,
                                   const char *location)
{
    struct arena *arena = sysroot->arena;
    const char *own = path_join(arena, repository_copy_path(sysroot, alias), path_name(location));
    bool is_copy = text_ends(path_parent(arena, location),
                             text_format(arena, "/" COPIES_DIRECTORY "/%s", alias));
    return is_copy && file_type(own) == FILE_DIRECTORY ? own : location;
}

static bool copy_has(struct arena *arena, const char *copy, const struct inventory_file *wanted)
{
    struct stat status;
    return file_status(path_join(arena, copy, wanted->file.name), &status) &&
           (wanted->kind == KIND_FILE_LIST || (uint64_t)status.st_size == wanted->file.size);
}

static bool copy_has_package(struct arena *arena, const char *copy, const struct package *package)
{
    struct inventory files = {.arena = arena};
    inventory_add_package(&files, (struct package *)package);
    return !LIST_ANY(file, files.files, !copy_has(arena, copy, file));
}

const struct medium *repository_copy_holding(const struct sysroot *sysroot,
                                             const struct package *package)
{
    FOR_EACH (copy, file_glob(sysroot->arena, sysroot_own(sysroot, COPIES_DIRECTORY), "*/*")) {
        if (!copy_has_package(sysroot->arena, copy, package))
            continue;
        return NEW_WITH(sysroot->arena, struct medium, .location = copy);
    }
    return NULL;
}

/* A later stick often carries only what is new. So a copy keeps what the index still names, and
 * what a generation has, for `check --repair`; but not a package whose name has got other bytes. */
static struct inventory worth_keeping(struct arena *arena, const struct index *index,
                                      struct packages installed)
{
    struct inventory wanted = inventory_named(arena, index);
    FOR_EACH (package, installed) {
        const struct inventory_file *named = inventory_find(&wanted, package->filename);
        if (!named || text_equal(named->file.sha256, package->sha256))
            inventory_add_package(&wanted, package);
    }
    return wanted;
}

/* Links files from an earlier copy into the new one. A package is of no use without its list. */
static bool carry_over(const struct sysroot *sysroot, const struct inventory *wanted,
                       const char *old, const char *place, struct error *err)
{
    struct arena *arena = sysroot->arena;
    struct strings dropped = {0};
    FOR_EACH (each, wanted->files) {
        const char *path = path_join(arena, place, each->file.name);
        if (each->kind == KIND_DELTA || file_type(path) != FILE_ABSENT)
            continue;
        bool is_there = each->package ? copy_has_package(arena, old, each->package)
                                      : copy_has(arena, old, each);
        if (is_there && !disk_link_durably(path_join(arena, old, each->file.name), path, err))
            return false;
    }
    FOR_EACH (file, file_glob(arena, old, POOL_DIRECTORY "/*.deb"))
        if (file_type(path_join(arena, place, path_below(file, old))) == FILE_ABSENT)
            LIST_ADD(arena, dropped, path_name(file));
    if (dropped.count)
        event_note(sysroot->events,
                   "the copy drops what is neither in the new index nor installed: %s",
                   strings_summary(arena, dropped, ", ", MOST_FILES_NAMED));
    return true;
}

/* Unlike other deltas, a compact package serves for as long as the index names it. */
static bool carry_over_compact(struct transfer *transfer, const char *old, struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct packages coming = inventory_compact(&transfer->coming);
    struct stock stock;
    if (!stock_read(arena, &(struct medium){.location = old}, &stock, ERROR_IGNORED))
        return true;
    FOR_EACH (delta, LIST_WHERE(arena, one, stock.deltas, one->is_compact)) {
        struct package *package = LIST_FIND(one, transfer->index->packages,
                                            text_equal(one->sha256, delta->package_sha256));
        struct inventory files = {.arena = arena};
        if (!package || !package->not_carried || LIST_HAS(coming, package))
            continue;
        inventory_add_deltas(&files, package, LIST_OF(deltas, delta));
        if (LIST_HAS(transfer->kept.as_deltas, package) ||
            LIST_ANY(each, files.files, !copy_has(arena, old, each)))
            continue;
        FOR_EACH (each, files.files) {
            const char *path = transfer_path(transfer, each->file.name);
            if (file_type(path) == FILE_ABSENT &&
                !disk_link_durably(path_join(arena, old, each->file.name), path, err))
                return false;
        }
        inventory_add_deltas(&transfer->kept, package, LIST_OF(deltas, delta));
    }
    return true;
}

static bool fill_copy(const struct sysroot *sysroot, struct transfer *transfer,
                      struct packages installed, struct strings earlier, struct error *err)
{
    const struct inventory wanted = worth_keeping(sysroot->arena, transfer->index, installed);
    FOR_EACH (old, earlier)
        if (!carry_over_compact(transfer, old, err))
            return false;
    if (!transfer_files(transfer, err))
        return false;
    FOR_EACH (old, earlier)
        if (!carry_over(sysroot, &wanted, old, transfer->directory, err))
            return false;
    return transfer_index(transfer, err);
}

bool repository_copy(const struct sysroot *sysroot, struct repository_policy policy,
                     struct repository *repository, const struct index *index,
                     struct packages installed, struct error *err)
{
    struct arena *arena = sysroot->arena;
    const char *top = repository_copy_path(sysroot, repository->alias), *place = NULL;
    struct strings earlier = file_glob(arena, top, "*");
    struct index copied;
    for (unsigned attempt = 1; !place || strings_contain(earlier, place); attempt++)
        place = text_format(arena, "%s/%" PRIu64 ".%u", top, index->serial, attempt);
    struct transfer transfer = {.arena = arena,
                                .events = sysroot->events,
                                .index = index,
                                .coming = inventory_carried(arena, index),
                                .kept.arena = arena,
                                .directory = place};
    if (!doubt_check(err))
        return false;
    if (!file_check_space(top, inventory_bytes(&transfer.coming), err))
        return error_hint(err, "free some space there, or leave --copy out");

    repository->medium = (struct medium){.location = place};
    /* The copy is read back under the same trust before the configuration names it. */
    if (!fill_copy(sysroot, &transfer, installed, earlier, err) ||
        !repository_open(sysroot, policy, repository, &copied, err)) {
        disk_discard(place);
        return error_wrap(err, "copying %s", index->medium.location);
    }
    return repository_write(sysroot, repository, err) && disk_remove_others(top, place, NULL, err);
}
