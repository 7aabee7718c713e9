/* The new copy is made beside the old, under a name of its own, so the configuration's rename is
 * the commit and an interrupted copy costs nothing. */
#include "pkgtool/repos/open.h"

#include "common/base/path.h"
#include "common/repository/transfer.h"
#include "common/stream/source.h"

#include <inttypes.h>

const char *repository_copy_path(const struct context *context, const char *alias)
{
    return path_join(context->arena, context_own(context, STATE_DIRECTORY "/repos"), alias);
}

bool repository_copy(const struct context *context, struct repository *repository,
                     const struct index *index, struct error *err)
{
    struct arena *arena = context->arena;
    const char *top = repository_copy_path(context, repository->alias), *place = NULL;
    struct index copied;
    for (unsigned attempt = 1; !place || file_type(place) != FILE_ABSENT; attempt++)
        place = text_format(arena, "%s/%" PRIu64 ".%u", top, index->serial, attempt);
    struct transfer transfer = {arena, context->ui, index, .directory = place};
    if (!medium_find_carried(arena, &index->medium, index->packages, err))
        return false;
    FOR_EACH (package, index->packages)
        if (!package->not_carried)
            LIST_ADD(arena, transfer.packages, package);
    if (!file_check_space(top, packages_bytes(transfer.packages), err))
        return error_hint(err, "free some space there, or leave --copy out");

    repository->medium = (struct medium){place};
    if (transfer_packages(&transfer, err) && transfer_index(&transfer, err) &&
        repository_open(context, repository, &copied, err))
        return repository_write(context, repository, err) &&
               disk_remove_others(top, place, NULL, err);
    disk_discard(place);
    return error_wrap(err, "copying %s", index->medium.location);
}
