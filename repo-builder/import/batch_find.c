/* From the paths on a command line to the inputs that they name or hold. */
#include "repo-builder/import/batch.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "repo-builder/import/folder.h"
#include "repo-builder/import/foreign.h"
#include "repo-builder/import/toolkit.h"

#include <errno.h>

static bool find_in_directory(struct folder *folder, const char *path, const char *repository,
                              struct error *err)
{
    struct arena *arena = folder->arena;
    const char *real = file_absolute(arena, path);
    const char *inside = path_below(file_absolute(arena, repository), real);
    struct members all = {0}, members = {0};
    if (inside && !*inside)
        return error_fail(err, ERROR_USAGE, CAUSE("%s is the repository itself", path),
                          HINT("give the repository a directory of its own"));
    if (!members_read_directory(arena, path, &all, err))
        return false;
    FOR_EACH (member, all)
        if (!inside || !path_below(member->path, inside))
            LIST_ADD(arena, members, member);
    struct input *input =
        input_from_members(arena, folder->tables, path, members_without_litter(arena, members));
    LIST_ADD(arena, input->names, path_name(real));
    size_t before = folder->inputs.count, failed_before = folder->failures->count;
    if (!folder_expand(folder, input, err))
        return error_wrap(err, "%s", path);
    for (size_t i = before; i < folder->inputs.count; i++)
        folder->inputs.items[i]->found_in = folder->inputs.items[i] == input ? NULL : path;
    return folder->inputs.count > before || folder->failures->count > failed_before ||
           folder_holds_no_download(path, err);
}

static bool find_in_file(struct folder *folder, const char *path, struct error *err)
{
    struct extent extent;
    struct input *input = NULL;
    bool is_list = false;
    if (file_type_followed(path) == FILE_ABSENT) {
        error_errno(err, "cannot read %s", path);
        error_reclassify(err, ERROR_SYSTEM,
                         err->system_errno == ENOENT ? ERROR_INPUT : ERROR_SYSTEM);
        return error_hint(err, "check the path");
    }
    if (!file_extent(path, &extent, err) ||
        !input_from_file(folder->arena, folder->tables, path, extent, &input, err) ||
        !folder_read_checksums(folder, input, &is_list, err))
        return false;
    if (!is_list)
        LIST_ADD(folder->arena, folder->inputs, input);
    return true;
}

bool batch_find_inputs(struct batch *batch, struct strings paths, const char *repository,
                       struct inputs *inputs, struct error *err)
{
    struct arena *arena = batch->arena;
    struct folder folder = {.arena = arena,
                            .events = batch->events,
                            .tables = batch->tables,
                            .notes_skipped = true,
                            .failures = &batch->failures};
    struct strings toolkits = {0};
    DOUBT_TOLERATE(EACCES); /* each is reported by name */
    FOR_EACH (path, paths) {
        if (file_type_followed(path) == FILE_DIRECTORY
                ? find_in_directory(&folder, path, repository, err)
                : find_in_file(&folder, path, err))
            continue;
        if (err->kind == ERROR_USAGE)
            return false;
        failures_add(arena, &batch->failures, path, err);
    }
    FOR_EACH (input, folder.inputs) {
        const char *toolkit = foreign_system(input) ? NULL : component_named_toolkit(arena, input);
        checksum_list_apply(arena, &folder.checksums, input->label, input);
        if (toolkit)
            strings_add_once(arena, &toolkits, toolkit);
    }
    batch->sibling_toolkit = toolkits.count == 1 ? toolkits.items[0] : NULL;
    *inputs = folder.inputs;
    if (inputs->count)
        return true;
    if (!failures_report(batch->events, batch->failures, err))
        return false;
    return error_fail(err, ERROR_INPUT, CAUSE("%s only lists checksums", paths.items[0]),
                      HINT("name the downloads too"));
}
