#include "repo-builder/export/export.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/repository/transfer.h"
#include "common/system/interrupt.h"
#include "common/trust/succession.h"
#include "repo-builder/repo/by_hash.h"

/* An export deletes what it does not carry, so it must not adopt other files. */
static bool check_place(const struct repo *repo, const char *directory, struct error *err)
{
    struct strings names, others = {0};
    if (!file_list_directory(repo->arena, directory, &names, err))
        return false;
    FOR_EACH (name, names) /* a fresh stick has some of its own */
        if (name[0] != '.' && !text_equal(name, "lost+found") &&
            !text_equal(name, "System Volume Information"))
            LIST_ADD(repo->arena, others, name);
    if (path_below(directory, repo->directory))
        error_set(err, ERROR_USAGE, "%s is the repository itself, or inside it", directory);
    else if (file_type_followed(directory) == FILE_REGULAR ||
             (others.count && !repo_is_export(repo->arena, directory)))
        error_set(err, ERROR_USAGE, "%s is neither empty nor an earlier export", directory);
    else
        return repo_check_no_links(repo->arena, directory, err);
    return error_hint(err, "give the export a new directory of its own");
}

static void note_size(const struct repo *repo, const char *name, struct extent *largest)
{
    struct extent extent;
    struct error absent;
    if (file_extent(repo_path(repo, name), &extent, &absent) && extent.size > largest->size)
        *largest = extent;
}

/* Only packages can be split: the rest is read, or run, in one piece. */
static bool check_fit(const struct repo *repo, struct packages packages, uint64_t limit,
                      uint64_t *bytes, struct error *err)
{
    struct arena *arena = repo->arena;
    struct extent largest = {0};
    struct packages tools = tools_among(arena, packages);
    struct strings programs =
        strings_split(arena, stanza_get(repo->index.release, FIELD_PREFIX "Programs"), " \n");
    note_size(repo, "Packages", &largest);
    note_size(repo, "InRelease", &largest);
    note_size(repo, TABLES_FILE, &largest);
    FOR_EACH (package, packages)
        note_size(repo, package_list_path(arena, package), &largest);
    FOR_EACH (word, programs)
        note_size(repo, word, &largest);
    *bytes = packages_bytes(packages) + 2 * largest.size;
    FOR_EACH (tool, tools)
        *bytes += tool->unpacked_size;
    return !limit || largest.size <= limit ||
           error_fail(
               err, ERROR_USAGE,
               CAUSE("%s is %s, and cannot be split", largest.path, text_size(arena, largest.size)),
               HINT("give --split a larger size"));
}

static bool copy_unsigned(const struct repo *repo, struct transfer *transfer, struct error *err)
{
    struct strings successors;
    if (!file_list_directory(repo->arena, repo_path(repo, SUCCESSORS_DIRECTORY), &successors, err))
        return false;
    FOR_EACH (name, successors)
        if (!transfer_optional(transfer, path_join(repo->arena, SUCCESSORS_DIRECTORY, name), err))
            return false;
    return transfer_optional(transfer, KEY_FILE, err) &&
           transfer_optional(transfer, "Release", err) &&
           transfer_optional(transfer, "Release.gpg", err);
}

static bool delete_others(const struct transfer *transfer, const char *folder, struct error *err)
{
    struct arena *arena = transfer->arena;
    struct strings names;
    struct map written = {0}; /* without regard to case, as on FAT */
    FOR_EACH (name, transfer->written)
        map_put(arena, &written, text_lower(arena, name), name);
    if (!file_list_directory(arena, path_join(arena, transfer->directory, folder), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, name);
        if ((digest_is_sha256(name) || text_glob(name, "*_*_*.deb*")) &&
            !map_get(&written, text_lower(arena, path)) &&
            !by_hash_is_in_grace(path_join(arena, transfer->directory, path)) &&
            !disk_remove(path_join(arena, transfer->directory, path), err))
            return false;
    }
    return true;
}

bool export_write(const struct repo *repo, struct packages packages, const char *directory,
                  uint64_t largest_file, struct error *err)
{
    struct arena *arena = repo->arena;
    struct transfer transfer = {arena,    repo->events, &repo->index,
                                packages, directory,    largest_file};
    const struct medium written = {directory};
    const char *list = path_join(arena, directory, EXPORT_FILE);
    uint64_t bytes = 0;
    if (!check_place(repo, directory, err) || !check_fit(repo, packages, largest_file, &bytes, err))
        return false;
    if (!file_check_space(directory, bytes, err))
        return error_hint(err, "free some space there, or export less with pins and --for");
    interrupt_catch();
    by_hash_supersede(arena, directory);
    /* The list comes first too, so that what an interruption leaves is known for an export. */
    return disk_make_directories(directory, err) &&
           (file_type(list) != FILE_ABSENT || disk_replace_file(list, "", 0, err)) &&
           transfer_packages(&transfer, err) && delete_others(&transfer, "pool", err) &&
           disk_replace_file(list, transfer.pool.data, transfer.pool.size, err) &&
           tools_unpack(&written, packages, err) && copy_unsigned(repo, &transfer, err) &&
           transfer_index(&transfer, err) && delete_others(&transfer, "lists", err) &&
           delete_others(&transfer, BY_HASH_DIRECTORY, err);
}
