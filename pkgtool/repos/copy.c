/* The new copy is made beside the old, under a name of its own, so the configuration's rename is
 * the commit and an interrupted copy costs nothing. */
#include "pkgtool/repos/open.h"

#include "common/base/path.h"
#include "common/stream/source.h"

#include <inttypes.h>

enum { LARGEST_METADATA = 512 << 20 };

const char *repository_copy_path(const struct context *context, const char *alias)
{
    return path_join(context->arena, context_path(context, "var/lib/pkgtool/repos"), alias);
}

struct copying {
    struct arena *arena;
    const char *from, *to;
    struct strings made;
    struct progress progress;
};

static bool copy_file(struct copying *copying, const char *name, uint64_t limit, struct error *err)
{
    const char *path = path_join(copying->arena, copying->to, name),
               *folder = path_parent(copying->arena, path);
    AUTO_SOURCE struct source *file = NULL;
    AUTO_OUTPUT(output);
    struct extent extent;
    if (file_type(path) != FILE_ABSENT) /* two packages may share a file list */
        return true;
    if (!file_extent(path_join(copying->arena, copying->from, name), &extent, err) ||
        !source_open(extent, &file, err))
        return false;
    if (extent.size > limit)
        return index_mismatch(extent.path, err);
    AUTO_SOURCE struct source *shown = source_observe(file, progress_observe, &copying->progress);
    LIST_ADD(copying->arena, copying->made, path);
    strings_add_once(copying->arena, &copying->made, folder);
    return disk_make_directories(folder, err) && output_create(&output, path, 0644, err) &&
           source_copy(shown, &output, limit, err) && output_close(&output, err);
}

static bool copy_all(struct copying *copying, const struct index *index, struct error *err)
{
    struct arena *arena = copying->arena;
    struct strings lines = strings_split(arena, stanza_get(index->release, "SHA256"), "\n");
    FOR_EACH (line, lines) {
        struct strings words = strings_split(arena, line, " \t");
        if (words.count && digest_is_sha256(words.items[0]) &&
            !copy_file(copying, path_join(arena, BY_HASH_DIRECTORY, words.items[0]),
                       LARGEST_METADATA, err))
            return false;
    }
    FOR_EACH (package, index->packages)
        if (file_type_followed(path_join(arena, copying->from, package->filename)) != FILE_ABSENT &&
            (!copy_file(copying, package->filename, package->size, err) ||
             !copy_file(copying, package_list_path(arena, package), LARGEST_FILE_LIST, err) ||
             !index_check_package(copying->to, package, NULL, err)))
            return false;
    return copy_file(copying, "InRelease", LARGEST_METADATA, err) &&
           disk_sync_all(copying->made, err);
}

static bool remove_other_copies(struct arena *arena, const char *top, const char *kept,
                                struct error *err)
{
    struct strings names;
    if (!file_list_directory(arena, top, &names, err))
        return false;
    FOR_EACH (name, names)
        if (!text_equal(path_join(arena, top, name), kept) &&
            !disk_remove_tree(path_join(arena, top, name), err))
            return false;
    return true;
}

bool repository_copy(const struct context *context, struct repository *repository,
                     const struct index *index, struct error *err)
{
    struct arena *arena = context->arena;
    const char *top = repository_copy_path(context, repository->alias), *place = NULL;
    uint64_t bytes = 0, available = file_free_space(top);
    struct index copied;
    struct error later;
    FOR_EACH (package, index->packages)
        bytes += package->size;
    if (bytes > available)
        return error_set(err, ERROR_SYSTEM, "%s needs %s, and only %s is free", top,
                         text_size(arena, bytes), text_size(arena, available)) ||
               error_hint(err, "free some space there, or leave --copy out");
    for (unsigned attempt = 1; !place || file_type(place) != FILE_ABSENT; attempt++)
        place = text_format(arena, "%s/%" PRIu64 ".%u", top, index->serial, attempt);
    struct copying copying = {arena, repository->location, place,
                              .progress = progress_start(context->ui, "Copying", bytes)};
    bool ok = copy_all(&copying, index, err);
    progress_finish(&copying.progress, ok);
    repository->location = place;
    if (ok && repository_open(context, repository, &copied, err))
        return repository_write(context, repository, err) &&
               remove_other_copies(arena, top, place, err);
    if (!disk_remove_tree(place, &later))
        ui_warn(context->ui, "%s", later.message);
    return error_wrap(err, "copying %s", copying.from);
}
