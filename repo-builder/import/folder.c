#include "repo-builder/import/folder.h"

#include "common/base/path.h"
#include "repo-builder/import/importer.h"

#include <string.h>

enum { LARGEST_CHECKSUM_FILE = 4 << 20, DEEPEST_FOLDER = 32, MOST_SKIPS_NAMED = 10 };

/* A login page or a failed transfer under such a name must be an error, not a skipped README. */
static bool is_named_like_download(const char *name)
{
    static const char *const patterns[] = {
        "*.run", "*-run",    "*_linux",   "*.tgz",        "*.txz",
        "*.tar", "*.tar.?z", "*.tar.zst", "*.deb",        "*.rpm",
        "*.whl", "*.zip",    "*.part",    "*.crdownload", "*.solitairetheme8"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (text_glob(name, patterns[i]))
            return true;
    return false;
}

bool folder_read_checksums(struct folder *folder, const struct input *file, bool *is_list,
                           struct error *err)
{
    SCRATCH_ARENA(scratch);
    char *data = NULL;
    size_t size = 0;
    *is_list = false;
    if (file->file.size > LARGEST_CHECKSUM_FILE || importers_know_file(file) ||
        is_named_like_download(file->names.items[0]))
        return true;
    if (!extent_read(scratch, file->file, LARGEST_CHECKSUM_FILE, &data, &size, err))
        return false;
    *is_list = checksum_file_parse(folder->arena, path_name(file->label),
                                   text_from_bytes(scratch, data, size), &folder->checksums) > 0;
    return true;
}

static bool take_files(struct folder *folder, const struct input *input, struct error *err)
{
    struct arena *arena = folder->arena;
    struct strings skipped = {0};
    FOR_EACH (member, input->members) {
        struct input *file = NULL;
        bool is_list = false;
        if (strchr(member->path, '/'))
            continue;
        if (member->content &&
            (!input_from_file(arena, folder->tables, path_join(arena, input->label, member->path),
                              member->content->extent, &file, err) ||
             !folder_read_checksums(folder, file, &is_list, err)))
            return false;
        if (is_list)
            ui_note(folder->ui, "%s lists checksums; the downloads that it names are checked",
                    file->label);
        else if (file && (importers_know_file(file) || is_named_like_download(*file->names.items)))
            LIST_ADD(arena, folder->inputs, file);
        else
            LIST_ADD(arena, skipped, member->path);
    }
    if (skipped.count && folder->notes_skipped)
        ui_note(folder->ui, "skipped in %s (not downloads): %s", input->label,
                strings_summary(arena, skipped, ", ", MOST_SKIPS_NAMED));
    return true;
}

static bool expand_and_check(struct folder *folder, struct input *input, int depth,
                             struct error *err);

static bool expand(struct folder *folder, struct input *input, int depth, struct error *err)
{
    if (importers_know_layout(input)) {
        LIST_ADD(folder->arena, folder->inputs, input);
        return true;
    }
    if (depth > DEEPEST_FOLDER)
        return error_set(err, ERROR_INPUT, "its folders are nested past the limit of %d",
                         DEEPEST_FOLDER);
    if (!take_files(folder, input, err))
        return false;
    /* Sorted out in one pass, since an archive may have very many folders. */
    struct map by_directory = {0};
    FOR_EACH (member, input->members) {
        const char *top = text_slice(folder->arena, member->path, strcspn(member->path, "/"));
        struct members *group = map_obtain(folder->arena, &by_directory, top, sizeof *group);
        LIST_ADD(folder->arena, *group, member);
    }
    struct strings directories = members_top_directories(folder->arena, input->members);
    FOR_EACH (directory, directories) {
        struct input part = *input;
        part.members = *(struct members *)map_get(&by_directory, directory);
        if (!expand_and_check(folder, input_descend(folder->arena, &part, directory), depth + 1,
                              err))
            return false;
    }
    return true;
}

/* A list of checksums speaks for its own folder and those below: two downloads may share a name. */
static bool expand_and_check(struct folder *folder, struct input *input, int depth,
                             struct error *err)
{
    struct folder own = {folder->arena, folder->ui, folder->tables, folder->notes_skipped};
    if (!expand(&own, input, depth, err))
        return false;
    FOR_EACH (found, own.inputs) {
        checksum_list_apply(folder->arena, &own.checksums, found->label, found);
        LIST_ADD(folder->arena, folder->inputs, found);
    }
    return true;
}

bool folder_expand(struct folder *folder, struct input *input, struct error *err)
{
    return expand_and_check(folder, input, 0, err);
}
