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

const char *repository_copy_path(const struct context *context, const char *alias)
{
    return path_join(context->arena, context_own(context, COPIES_DIRECTORY), alias);
}

const char *repository_copy_rebase(const struct context *context, const char *alias,
                                   const char *location)
{
    struct arena *arena = context->arena;
    const char *own = path_join(arena, repository_copy_path(context, alias), path_name(location));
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

const struct medium *repository_copy_holding(const struct context *context,
                                             const struct package *package)
{
    struct strings copies =
        file_glob(context->arena, context_own(context, COPIES_DIRECTORY), "*/*");
    FOR_EACH (copy, copies) {
        if (!holds(context->arena, copy, package))
            continue;
        struct medium *medium = NEW(context->arena, struct medium);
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
static bool carry_over(const struct context *context, const struct index *index, const char *old,
                       const char *place, struct error *err)
{
    struct arena *arena = context->arena;
    struct generations all = {0};
    struct packages wanted = {0};
    struct strings dropped = {0};
    if (!db_history(context->db, &all, err))
        return false;
    FOR_EACH (package, index->packages)
        LIST_ADD(arena, wanted, package);
    FOR_EACH (generation, all)
        FOR_EACH (state, generation->world.toolkits)
            FOR_EACH (package, state->packages)
                if (!generation->deleted && !is_superseded(index, package))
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
        event_note(&context->ui->events,
                   "the copy drops what is neither in the new index nor installed: %s",
                   strings_summary(arena, dropped, ", ", MOST_FILES_NAMED));
    return true;
}

static bool carry_all_over(const struct context *context, const struct index *index,
                           struct strings earlier, const char *place, struct error *err)
{
    FOR_EACH (old, earlier)
        if (!carry_over(context, index, old, place, err))
            return false;
    return true;
}

bool repository_copy(const struct context *context, struct repository *repository,
                     const struct index *index, struct error *err)
{
    struct arena *arena = context->arena;
    const char *top = repository_copy_path(context, repository->alias), *place = NULL;
    struct strings earlier = file_glob(arena, top, "*");
    struct index copied;
    for (unsigned attempt = 1; !place || strings_contain(earlier, place); attempt++)
        place = text_format(arena, "%s/%" PRIu64 ".%u", top, index->serial, attempt);
    struct transfer transfer = {arena, context->ui, index, .directory = place};
    if (!medium_find_carried(arena, &index->medium, index->packages, err) || !doubt_check(err))
        return false;
    FOR_EACH (package, index->packages)
        if (!package->not_carried)
            LIST_ADD(arena, transfer.packages, package);
    if (!file_check_space(top, packages_bytes(transfer.packages), err))
        return error_hint(err, "free some space there, or leave --copy out");

    repository->medium = (struct medium){place};
    if (transfer_packages(&transfer, err) && carry_all_over(context, index, earlier, place, err) &&
        transfer_index(&transfer, err) && repository_open(context, repository, &copied, err))
        return repository_write(context, repository, err) &&
               disk_remove_others(top, place, NULL, err);
    disk_discard(place);
    return error_wrap(err, "copying %s", index->medium.location);
}
