#include "repo-builder/import/batch.h"

#include "common/base/path.h"
#include "common/system/parallel.h"
#include "repo-builder/import/folder.h"
#include "repo-builder/import/importer.h"
#include "repo-builder/import/toolkit.h"

#include <errno.h>

/* Each import has threads of its own too; this bounds the memory of them all. */
enum { MOST_IMPORTS_AT_ONCE = 3 };

static bool find_in_directory(struct folder *folder, const char *path, const char *repository,
                              struct error *err)
{
    struct arena *arena = folder->arena;
    const char *real = file_absolute(arena, path);
    const char *inside = path_below(file_absolute(arena, repository), real);
    struct members all = {0}, members = {0};
    if (inside && !*inside) {
        error_set(err, ERROR_USAGE, "%s is the repository itself", path);
        return error_hint(err, "give the repository a directory of its own");
    }
    if (!members_read_directory(arena, path, &all, err))
        return false;
    FOR_EACH (member, all)
        if (!inside || !path_below(member->path, inside))
            LIST_ADD(arena, members, member);
    struct input *input =
        input_from_members(arena, folder->tables, path, members_without_litter(arena, members));
    LIST_ADD(arena, input->names, path_name(real));
    size_t before = folder->inputs.count;
    if (!folder_expand(folder, input, err))
        return error_wrap(err, "%s", path);
    if (folder->inputs.count > before)
        return true;
    error_set(err, ERROR_INPUT, "%s holds no download", path);
    return error_hint(err, "give a folder with runfiles, tarballs, .deb or .rpm files or wheels");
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
    struct folder folder = {arena, batch->ui, batch->tables, .notes_skipped = true};
    struct strings toolkits = {0};
    FOR_EACH (path, paths)
        if (!(file_type_followed(path) == FILE_DIRECTORY
                  ? find_in_directory(&folder, path, repository, err)
                  : find_in_file(&folder, path, err)))
            return false;
    FOR_EACH (input, folder.inputs) {
        const char *toolkit = component_named_toolkit(arena, input);
        checksum_list_apply(arena, &folder.checksums, input->label, input);
        if (toolkit)
            strings_add_once(arena, &toolkits, toolkit);
    }
    batch->sibling_toolkit = toolkits.count == 1 ? toolkits.items[0] : NULL;
    *inputs = folder.inputs;
    if (inputs->count)
        return true;
    error_set(err, ERROR_INPUT, "%s only lists checksums", paths.items[0]);
    return error_hint(err, "name the downloads too");
}

static uint64_t input_bytes(const struct input *input)
{
    uint64_t bytes = input->file.size;
    FOR_EACH (member, input->members)
        bytes += member->content ? member->content->extent.size : 0;
    return bytes;
}

struct run {
    struct batch *batch;
    struct inputs inputs;
    struct staged_list *results; /* one for each input */
    struct progress progress;
};

static bool import_one(void *context, size_t index, struct error *err)
{
    struct run *run = context;
    struct arena *arena = run->batch->arena;
    struct input *input = run->inputs.items[index];
    uint64_t bytes = input_bytes(input);
    CLEANUP(spool_cleanup) struct spool spool = spool_new(arena, batch_new_path(run->batch), bytes);
    AUTO_DIGEST struct digest *digest = input->file.path ? digest_new(DIGEST_SHA256) : NULL;
    struct job job = {run->batch, arena, &spool};
    const char *sha256 = NULL;
    input->digest = digest;
    input->progress = &run->progress;
    if (!import_input(&job, input, err) ||
        (digest && !input_finish_hash(arena, input, &sha256, err))) {
        error_wrap(err, "%s", input->label);
        return err->kind == ERROR_INPUT && error_hint(err, "download or copy that file again");
    }
    progress_advance(&run->progress, digest ? 0 : bytes);
    FOR_EACH (staged, job.staged) {
        staged->label = input->label;
        staged->package->download =
            text_replace(arena, text_printable(arena, path_name(input->label)), "\n", "\\x0a");
        staged->package->download_sha256 = sha256;
        if (!package_seal(arena, staged->package, err))
            return false;
    }
    run->results[index] = job.staged;
    return true;
}

bool batch_import(struct batch *batch, struct inputs inputs, struct staged_list *staged,
                  struct error *err)
{
    uint64_t total = 0;
    FOR_EACH (input, inputs)
        total += input_bytes(input);
    if (!file_check_space(path_parent(batch->arena, batch->staging), total, err))
        return error_hint(err, "free some space there, or add fewer downloads; each is unpacked "
                               "beside the repository first");
    struct run run = {batch, inputs, arena_alloc(batch->arena, inputs.count * sizeof *run.results),
                      progress_start(batch->ui, "Importing", total)};
    unsigned at_once = batch->jobs < MOST_IMPORTS_AT_ONCE ? batch->jobs : MOST_IMPORTS_AT_ONCE;
    bool ok = parallel_run(inputs.count, at_once, import_one, &run, err);
    progress_finish(&run.progress, ok);
    for (size_t i = 0; i < inputs.count; i++)
        FOR_EACH (one, run.results[i])
            LIST_ADD(batch->arena, *staged, one);
    return ok;
}
