/* The new copy is made beside the old, under a name of its own, so the configuration's rename is
 * the commit and an interrupted copy costs nothing. */
#include "pkgtool/repos/open.h"

#include "common/base/path.h"
#include "common/repository/transfer.h"
#include "common/stream/source.h"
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

static bool holds(struct arena *arena, const char *copy, const struct package *package)
{
    struct stat status;
    return file_status(path_join(arena, copy, package->filename), &status) &&
           (uint64_t)status.st_size == package->size &&
           file_type(path_join(arena, copy, package_list_path(arena, package))) == FILE_REGULAR;
}

const struct medium *repository_copy_holding(const struct sysroot *sysroot,
                                             const struct package *package)
{
    struct strings copies =
        file_glob(sysroot->arena, sysroot_own(sysroot, COPIES_DIRECTORY), "*/*");
    FOR_EACH (copy, copies) {
        if (!holds(sysroot->arena, copy, package))
            continue;
        struct medium *medium = NEW(sysroot->arena, struct medium);
        medium->location = copy;
        return medium;
    }
    return NULL;
}

static bool link_in(struct arena *arena, const char *from, const char *to, const char *name,
                    struct error *err)
{
    return file_type(path_join(arena, to, name)) != FILE_ABSENT ||
           disk_link_durably(path_join(arena, from, name), path_join(arena, to, name), err);
}

/* Its file's name now stands for other bytes. */
static bool is_superseded(const struct index *index, const struct package *package)
{
    FOR_EACH (other, index->packages)
        if (text_equal(other->filename, package->filename))
            return !text_equal(other->sha256, package->sha256);
    return false;
}

/* A later stick often carries only what is new. What its index still names stays on offer, and what
 * a generation has stays for `check --repair`. */
static bool carry_over(const struct sysroot *sysroot, const struct index *index,
                       struct packages installed, const char *old, const char *place,
                       struct error *err)
{
    struct arena *arena = sysroot->arena;
    struct packages wanted = {0};
    struct strings dropped = {0};
    FOR_EACH (package, index->packages)
        LIST_ADD(arena, wanted, package);
    FOR_EACH (package, installed)
        if (!is_superseded(index, package))
            LIST_ADD(arena, wanted, package);
    FOR_EACH (package, wanted)
        if (holds(arena, old, package) &&
            (!link_in(arena, old, place, package->filename, err) ||
             !link_in(arena, old, place, package_list_path(arena, package), err)))
            return false;
    struct strings files = file_glob(arena, old, POOL_DIRECTORY "/*.deb");
    FOR_EACH (file, files)
        if (file_type(path_join(arena, place, path_below(file, old))) == FILE_ABSENT)
            LIST_ADD(arena, dropped, path_name(file));
    if (dropped.count)
        event_note(sysroot->events,
                   "the copy drops what is neither in the new index nor installed: %s",
                   strings_summary(arena, dropped, ", ", MOST_FILES_NAMED));
    return true;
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
    struct transfer transfer = {
        .arena = arena, .events = sysroot->events, .index = index, .directory = place};
    if (!medium_find_carried(arena, &index->medium, index->packages, err) || !doubt_check(err))
        return false;
    FOR_EACH (package, index->packages)
        if (!package->not_carried)
            LIST_ADD(arena, transfer.packages, package);
    if (!file_check_space(top, packages_bytes(transfer.packages), err))
        return error_hint(err, "free some space there, or leave --copy out");

    repository->medium = (struct medium){.location = place};
    bool ok = transfer_packages(&transfer, err);
    FOR_EACH (old, earlier)
        ok = ok && carry_over(sysroot, index, installed, old, place, err);
    ok = ok && transfer_index(&transfer, err) &&
         repository_open(sysroot, policy, repository, &copied, err);
    if (!ok) {
        disk_discard(place);
        return error_wrap(err, "copying %s", index->medium.location);
    }
    return repository_write(sysroot, repository, err) && disk_remove_others(top, place, NULL, err);
}
