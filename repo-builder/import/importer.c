#include "repo-builder/import/importer.h"

#include "common/base/path.h"
#include "repo-builder/import/folder.h"
#include "repo-builder/input/checksum_file.h"
#include "repo-builder/input/unpack.h"

#include <string.h>

enum { DEEPEST_NESTING = 4 };

static const struct importer *const file_formats[] = {&importer_deb, &importer_rpm,
                                                      &importer_driver, NULL};
/* The first match wins: a toolkit may hold anything that a later layout is known by. */
static const struct importer *const layouts[] = {&importer_toolkit,
                                                 &importer_toolkit_tree,
                                                 &importer_toolkit_nested,
                                                 &importer_patch,
                                                 &importer_local_repo,
                                                 &importer_tool,
                                                 &importer_wheel,
                                                 &importer_library,
                                                 &importer_samples,
                                                 &importer_component,
                                                 NULL};

static const struct importer *find(const struct importer *const *importers,
                                   const struct input *input)
{
    while (*importers && !(*importers)->recognises(input))
        importers++;
    return *importers;
}

bool importers_know_file(const struct input *input)
{
    return find(file_formats, input) || unpack_recognises(input);
}

bool importers_know_layout(const struct input *input)
{
    return find(layouts, input) != NULL;
}

bool import_needs_flag(const char *fact, const char *flag, struct error *err)
{
    error_set(err, ERROR_INPUT, "%s is not in its content, and its name does not give it", fact);
    return error_hint(err, "restore the download's original name, or add it alone with %s", flag);
}

static bool unknown_input(const char *what, struct error *err)
{
    error_set(err, ERROR_INPUT, "%s", what);
    return error_hint(err, "give a runfile, tarball, .deb, .rpm or wheel of CUDA, cuDNN or NCCL "
                           "for Linux, and move other archives out of the folder");
}

static bool explain_unknown_file(const struct input *input, struct error *err)
{
    if (!input->file.size)
        return error_set(err, ERROR_INPUT, "it is empty");
    if (strcasestr(input->head, "<html") || strcasestr(input->head, "<!doctype") ||
        strstr(input->head, "<?xml")) {
        error_set(err, ERROR_INPUT, "it is a web page, not a download");
        return error_hint(err, "a login or error page was saved in its place; sign in and "
                               "download it again");
    }
    if (text_starts(input->head, "version https://git-lfs"))
        return error_set(err, ERROR_INPUT, "it is a Git LFS pointer, not the file itself");
    return unknown_input("it is of no known format", err);
}

static bool import_members(struct job *job, struct input *input, struct error *err)
{
    const struct importer *layout = find(layouts, input);
    if (!layout) {
        struct folder folder = {job->arena, job->batch->ui, input->tables, .notes_skipped = false};
        if (!folder_expand(&folder, input, err))
            return false;
        FOR_EACH (inner, folder.inputs)
            if (!import_nested(job, input, inner, err))
                return false;
        return folder.inputs.count ||
               unknown_input("it holds no toolkit, library or package that is known here", err);
    }
    if (layout != &importer_local_repo) {
        FOR_EACH (member, input->members)
            if (member->content && !spool_capture(job->spool, member->content, err))
                return false;
    }
    return members_check(input->members, false, err) && layout->import(job, input, err);
}

bool import_input(struct job *job, struct input *input, struct error *err)
{
    if (!input->file.path)
        return import_members(job, input, err);
    if (!checksums_check(input, err))
        return false;
    const struct importer *format = find(file_formats, input);
    if (format)
        return format->import(job, input, err);
    if (!unpack_recognises(input))
        return explain_unknown_file(input, err);
    return unpack(job->spool, input, job->batch->jobs, err) && import_members(job, input, err);
}

bool import_nested(struct job *job, const struct input *outer, struct input *inner,
                   struct error *err)
{
    if (!inner->file.path) {
        inner->depth = outer->depth;
        return import_input(job, inner, err);
    }
    inner->depth = outer->depth + 1;
    if (inner->depth > DEEPEST_NESTING)
        return error_set(err, ERROR_INPUT, "it is past the limit of %d archives inside one another",
                         DEEPEST_NESTING);
    return import_input(job, inner, err) || error_wrap(err, "%s", path_name(inner->label));
}

bool import_member(struct job *job, const struct input *outer, const struct member *member,
                   struct error *err)
{
    struct input *inner = NULL;
    if (!member->content)
        return true;
    return input_from_file(job->arena, job->batch->tables,
                           path_join(job->arena, outer->label, member->path),
                           member->content->extent, &inner, err) &&
           import_nested(job, outer, inner, err);
}

bool import_wrapped_repo(struct job *job, struct input *input, bool *found, struct error *err)
{
    struct input *var = input_descend(job->arena, input, "var");
    struct strings directories = members_top_directories(job->arena, var->members);
    *found = false;
    FOR_EACH (directory, directories) {
        struct input *repo = input_descend(job->arena, var, directory);
        repo->label = input->label;
        *found = importer_local_repo.recognises(repo);
        if (*found)
            return importer_local_repo.import(job, repo, err);
    }
    return true;
}
