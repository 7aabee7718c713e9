#include "common/repository/tool.h"

#include "common/base/path.h"
#include "common/binary/platform.h"
#include "common/package/version.h"
#include "common/repository/extract.h"
#include "common/repository/index.h"
#include "common/system/process.h"

static const char *const architectures[] = {"amd64", "arm64"};

static struct package *newest_for(struct packages packages, const char *architecture)
{
    struct package *newest = NULL;
    FOR_EACH (package, packages)
        if (text_equal(package->name, PACKAGE_TOOL) && !package->not_carried &&
            text_equal(package->architecture, architecture) &&
            (!newest || version_compare(package->version, newest->version) > 0))
            newest = package;
    return newest;
}

struct packages tools_among(struct arena *arena, struct packages packages)
{
    struct packages tools = {0};
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        struct package *newest = newest_for(packages, architectures[i]);
        if (newest)
            LIST_ADD(arena, tools, newest);
    }
    return tools;
}

static const char *folder_for(struct arena *arena, const char *architecture)
{
    return path_join(arena, TOOL_DIRECTORY, platform_find(architecture)->machine);
}

/* The package's files below TOOL_PLACE, with paths from there. */
static struct entries tool_files(struct arena *arena, struct entries entries)
{
    struct entries files = {0};
    FOR_EACH (entry, entries) {
        struct entry *file = NEW_COPY(arena, entry);
        file->path = path_below(entry->path, TOOL_PLACE);
        if (file->type == ENTRY_FILE && file->path && *file->path)
            LIST_ADD(arena, files, file);
    }
    return files;
}

void tool_list_hashes(const struct package *package, struct entries entries, struct buffer *lines)
{
    FOR_EACH (file, tool_files(lines->arena, entries))
        buffer_printf(lines, "\n %s  %s/%s", file->sha256,
                      folder_for(lines->arena, package->architecture), file->path);
}

/* The first path that is not as signed, or NULL. An extra file counts too, since the loader would
 * use a planted library. */
static const char *first_difference(struct arena *arena, const char *directory,
                                    struct entries files)
{
    struct strings present = {0}, expected = {0};
    FOR_EACH (file, files) {
        const char *path = path_join(arena, directory, file->path), *sha256 = NULL;
        LIST_ADD(arena, expected, file->path);
        if (!file_sha256(arena, path, &sha256, ERROR_IGNORED) || !text_equal(sha256, file->sha256))
            return path;
    }
    if (!file_walk(arena, directory, &present, ERROR_IGNORED))
        return directory;
    FOR_EACH (path, present)
        if (!strings_contain(expected, path) &&
            file_type(path_join(arena, directory, path)) != FILE_DIRECTORY)
            return path_join(arena, directory, path);
    return NULL;
}

bool tool_extract(const struct medium *medium, const struct package *package, const char *directory,
                  struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct extraction extraction = {
        .medium = medium, .package = package, .directory = directory, .threads = 1};
    if (!index_read_file_list(scratch, medium, package, &extraction.entries, err))
        return false;
    extraction.entries = tool_files(scratch, extraction.entries);
    if (!first_difference(scratch, directory, extraction.entries))
        return true;
    return disk_make_directories(path_parent(scratch, directory), err) &&
           package_extract(&extraction, err);
}

bool tools_unpack(const struct medium *medium, struct packages packages, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *top = medium_path(scratch, medium, TOOL_DIRECTORY);
    if (!tools_among(scratch, packages).count && file_type(top) != FILE_DIRECTORY)
        return true;
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const struct package *tool = newest_for(packages, architectures[i]);
        const char *directory = medium_path(scratch, medium, folder_for(scratch, architectures[i]));
        bool ok =
            tool ? tool_extract(medium, tool, directory, err) : disk_remove_tree(directory, err);
        if (!ok)
            return false;
    }
    return disk_remove_if_empty(top, err);
}

bool tools_check(const struct medium *medium, struct packages packages, struct error *err)
{
    SCRATCH_ARENA(scratch);
    FOR_EACH (tool, tools_among(scratch, packages)) {
        struct entries entries;
        if (!index_read_file_list(scratch, medium, tool, &entries, err))
            return false;
        const char *path = first_difference(
            scratch, medium_path(scratch, medium, folder_for(scratch, tool->architecture)),
            tool_files(scratch, entries));
        if (path)
            return error_fail(err, ERROR_TRUST, CAUSE("%s is not as it was signed", path),
                              HINT("do not run it; `repo-builder sign REPO`, a new export or any "
                                   "merge puts it back"));
    }
    return true;
}

const char *bundle_own_directory(struct arena *arena)
{
    const char *top = path_parent(arena, process_own_directory(arena));
    return file_type_followed(path_join(arena, top, TOOL_MARK)) == FILE_REGULAR ? top : NULL;
}
