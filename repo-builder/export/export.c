#include "repo-builder/export/export.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "repo-builder/export/refill.h"

#include <errno.h>
#include <string.h>

enum { MOST_FILES_NAMED = 8 };

bool export_check_place(struct arena *arena, const char *source, const char *directory,
                        struct error *err)
{
    if (path_below(directory, source))
        return error_fail(err, ERROR_USAGE,
                          CAUSE("%s is the repository itself, or inside it", directory),
                          HINT("give the export a new directory of its own"));
    return repo_check_kind(arena, directory, REPO_EXPORT, err) &&
           repo_check_no_links(arena, directory, err);
}

static void note_size(const struct repo *repo, const char *name, struct extent *largest)
{
    struct extent extent;
    if (file_extent(repo_path(repo, name), &extent, ERROR_IGNORED) && extent.size > largest->size)
        *largest = extent;
}

/* Only packages and artifacts can be split: the rest is read, or run, in one piece. */
static bool check_fit(const struct repo *repo, const struct transfer *transfer, uint64_t *bytes,
                      struct error *err)
{
    uint64_t limit = transfer->largest_file;
    struct listed_files listed;
    struct arena *arena = repo->arena;
    struct extent largest = {0};
    struct packages tools = tools_among(arena, transfer->coming.packages);
    struct strings programs =
        strings_split(arena, stanza_get(repo->index.release, FIELD_PREFIX "Programs"), " \n");
    if (!index_listed_files(arena, repo->index.release, &listed, err))
        return false;
    FOR_EACH (file, listed)
        note_size(repo, file->name, &largest);
    note_size(repo, SIGNED_RELEASE_FILE, &largest);
    FOR_EACH (each, transfer->coming.files)
        if (each->kind == KIND_FILE_LIST)
            note_size(repo, each->file.name, &largest);
    FOR_EACH (word, programs)
        note_size(repo, word, &largest);
    *bytes = inventory_bytes(&transfer->coming) + 2 * largest.size;
    FOR_EACH (tool, tools)
        *bytes += tool->unpacked_size;
    return !limit || largest.size <= limit ||
           error_fail(
               err, ERROR_USAGE,
               CAUSE("%s is %s, and cannot be split", largest.path, text_size(arena, largest.size)),
               HINT("give --split a larger size"));
}

/* An earlier release may have signed such a name, and a server that runs one may need it. */
static void warn_of_long_names(const struct transfer *transfer)
{
    struct strings names = {0};
    FOR_EACH (each, transfer->coming.files) {
        const char *name = path_name(each->file.name);
        if (transfer->largest_file && each->file.size > transfer->largest_file)
            name = copy_part_name(
                transfer->arena,
                transfer->has_long_part_names ? name : copy_stem(transfer->arena, name), 1);
        if (strlen(name) > LONGEST_DISC_NAME)
            LIST_ADD(transfer->arena, names, name);
    }
    if (names.count)
        event_note(transfer->events, "a stick takes these names, but a Joliet disc does not: %s",
                   strings_summary(transfer->arena, names, ", ", MOST_FILES_NAMED));
}

/* Returns their bytes. */
static uint64_t find_files_in_place(struct transfer *transfer)
{
    const struct medium here = {.location = transfer->directory};
    struct progress progress = progress_start(transfer->events, "Comparing", 0);
    struct inventory_files likely = {0};
    uint64_t bytes = 0;
    struct stat status;
    DOUBT_TOLERATE(EIO);
    FOR_EACH (each, transfer->coming.files) {
        const bool is_split = transfer->largest_file && each->file.size > transfer->largest_file;
        if (each->kind == KIND_FILE_LIST || is_split ||
            !file_status(transfer_path(transfer, each->file.name), &status) ||
            !S_ISREG(status.st_mode))
            continue;
        LIST_ADD(transfer->arena, likely, each);
        progress.total += each->file.size;
    }
    FOR_EACH (each, likely) {
        if (!medium_check(&here, each->file, &progress, ERROR_IGNORED))
            continue;
        map_add(transfer->arena, &transfer->in_place, each->file.name);
        bytes += each->file.size;
    }
    return bytes;
}

/* The earlier export's files that are of no more use, with their bytes. The list comes from a
 * stick, so it may name anything. */
static struct strings find_spare_files(const struct transfer *transfer, uint64_t *bytes)
{
    struct strings spare = {0};
    struct map seen = {0};
    struct stat status;
    FOR_EACH (name, transfer->earlier) {
        if (!layout_is_in_a_pool(name) || map_get(&transfer->in_place, name) ||
            !map_add(transfer->arena, &seen, name) ||
            !file_status(transfer_path(transfer, name), &status))
            continue;
        LIST_ADD(transfer->arena, spare, name);
        *bytes += (uint64_t)status.st_size;
    }
    return spare;
}

static void announce_leaving(const struct transfer *transfer, struct strings spare)
{
    struct arena *arena = transfer->arena;
    struct map known = {0};
    struct strings leaving = {0};
    FOR_EACH (each, transfer->coming.files)
        map_add(arena, &known, copy_stem(arena, each->file.name));
    FOR_EACH (name, spare)
        if (map_add(arena, &known, copy_stem(arena, name)) && !text_equal(name, DELTA_INDEX_FILE))
            LIST_ADD(arena, leaving, copy_stem(arena, name));
    if (leaving.count)
        event_note(transfer->events,
                   "this replaces the earlier export in %s, which loses %zu file%s: %s",
                   transfer->directory, leaving.count, text_plural(leaving.count),
                   strings_summary(arena, leaving, ", ", MOST_FILES_NAMED));
}

static bool make_room(const struct transfer *transfer, struct strings spare, struct error *err)
{
    struct buffer lines = buffer_new(transfer->arena);
    FOR_EACH (each, transfer->coming.files)
        if (each->kind != KIND_DELTA && map_get(&transfer->in_place, each->file.name))
            buffer_printf(&lines, "%s  %s\n", each->file.sha256, each->file.name);
    if (!disk_remove(transfer_path(transfer, DELTA_INDEX_FILE), err))
        return false;
    FOR_EACH (name, spare) /* on a full stick, even the list needs that room */
        if (!disk_remove(transfer_path(transfer, name), err))
            return false;
    interrupt_after_change("the earlier export has lost the files that made room");
    return disk_replace_file(transfer_path(transfer, EXPORT_FILE), lines.data, lines.size, err) &&
           disk_settle(transfer->directory, err);
}

/* The earlier export is given up first only where both do not fit. */
static bool prepare_directory(struct transfer *transfer, uint64_t bytes, bool dry_run, bool is_trip,
                              struct error *err)
{
    uint64_t spare_bytes = 0;
    if (!export_list_names(transfer->arena, transfer->directory, &transfer->earlier, err))
        return false;
    bytes -= find_files_in_place(transfer);
    const struct strings spare = find_spare_files(transfer, &spare_bytes);
    if (!interrupt_check(err) || !doubt_check(err))
        return false;
    if (bytes > spare_bytes && !file_check_space(transfer->directory, bytes - spare_bytes, err))
        return error_hint(err, "free some space there, or export less with pins and --for");
    if (!is_trip)
        announce_leaving(transfer, spare);
    if (bytes <= file_free_space(transfer->directory))
        return true;
    event_note(transfer->events,
               "there is no room for both exports, so the earlier one goes first");
    return dry_run || make_room(transfer, spare, err);
}

bool export_write(const struct repo *repo, const struct cargo *cargo, const char *directory,
                  uint64_t largest_file, struct error *err)
{
    struct transfer transfer = {.arena = repo->arena,
                                .events = repo->events,
                                .index = &repo->index,
                                .coming = cargo->inventory,
                                .directory = directory,
                                .largest_file = largest_file,
                                .has_long_part_names = cargo->has_long_part_names};
    uint64_t bytes = 0;
    AUTO_BRIEF_LOCK(lock);
    if (!check_fit(repo, &transfer, &bytes, err))
        return false;
    const char *parent = path_parent(repo->arena, directory);
    if (file_type_followed(parent) == FILE_ABSENT)
        event_note(repo->events, "%s is new too; if it is meant to be a stick, that is not mounted",
                   parent);
    if (!repo->dry_run && !repo_lock_export(repo->arena, directory, repo->waits, &lock, err))
        return false;
    if (!prepare_directory(&transfer, bytes, repo->dry_run, cargo->is_trip, err))
        return false;
    warn_of_long_names(&transfer);
    const struct refill_keys keys = {
        .meanwhile = repo->index.key_file.data,
        .afterwards = repo->index.key_file.data,
        .statements =
            LIST_TEXTS(repo->arena, path,
                       file_glob(repo->arena, repo->directory, SUCCESSORS_DIRECTORY "/*.asc"),
                       path_below(path, repo->directory))};
    return repo->dry_run || refill(&transfer, keys, err);
}
