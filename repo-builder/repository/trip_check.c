#include "repo-builder/repository/trip_check.h"

#include "common/base/path.h"
#include "common/binary/platform.h"
#include "common/repository/tool.h"

#include <string.h>

bool folder_is_trip(const struct repo *repo, const struct trip *trip)
{
    return trip && repo->kind == REPO_EXPORT && trip->serial == repo->index.serial &&
           file_type(repo_path(repo, TRIP_FILE)) != FILE_ABSENT;
}

/* By their names in lower case, as on FAT. */
static bool name_allowed(const struct repo *repo, const struct trip *trip, struct map *allowed,
                         struct strings *faults, struct error *err)
{
    static const char *const fixed[] = {SIGNED_RELEASE_FILE, RELEASE_FILE, RELEASE_SIGNATURE_FILE,
                                        EXPORT_FILE, TRIP_FILE};
    struct arena *arena = repo->arena;
    struct strings names = {0};
    struct listed_files listed;
    if (!index_listed_files(arena, repo->index.release, &listed, err))
        return false;
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        LIST_ADD(arena, names, fixed[i]);
    FOR_EACH (file, listed) {
        LIST_ADD(arena, names, file->name);
        LIST_ADD(arena, names, file->stored);
    }
    FOR_EACH (file, trip->files) {
        uint64_t bytes = 0;
        const struct strings pieces = medium_pieces(arena, &repo->medium, file->name, &bytes);
        LIST_ADD_ALL(arena, names, pieces);
        if (!pieces.count)
            strings_add_format(arena, faults, "%s is missing", file->name);
        else if ((text_ends(file->name, ".asc") || text_equal(file->name, DELTA_INDEX_FILE)) &&
                 !medium_check(&repo->medium, *file, NULL, ERROR_IGNORED))
            strings_add_format(arena, faults, "%s has been changed", file->name);
    }
    FOR_EACH (name, names)
        map_add(arena, allowed, text_lower(arena, name));
    return true;
}

/* That list is not signed, so it must hold nothing but lines about the trip's files. */
static bool has_plain_list(const struct repo *repo, const struct map *allowed)
{
    struct arena *arena = repo->arena;
    struct buffer text;
    if (!file_read(arena, repo_path(repo, EXPORT_FILE), 256 << 20, &text, ERROR_IGNORED) ||
        strlen(text.data) != text.size)
        return false;
    FOR_EACH (line, strings_split(arena, text.data, "\r\n")) {
        const struct strings words = strings_split(arena, line, " ");
        if (words.count != 2 || !digest_is_sha256(words.items[0]) ||
            !map_get(allowed, text_lower(arena, words.items[1])))
            return false;
    }
    return true;
}

bool trip_find_faults(const struct repo *repo, struct trip *trip, struct strings *faults,
                      struct error *err)
{
    struct arena *arena = repo->arena;
    const char *record = trips_text(arena, LIST_OF(trips, trip));
    const struct packages tools = tools_among(arena, repo->index.packages);
    struct map allowed = {0}, seen = {0};
    struct strings paths;
    if (!name_allowed(repo, trip, &allowed, faults, err) ||
        !file_walk(arena, repo->directory, &paths, err))
        return false;
    FOR_EACH (path, paths) {
        const enum file_type type = file_type(repo_path(repo, path));
        const char *name = text_lower(arena, path);
        /* tools_check() compares each of these folders with its signed list. */
        const bool is_tool =
            LIST_ANY(tool, tools,
                     path_below(path, path_join(arena, TOOL_DIRECTORY,
                                                platform_find(tool->architecture)->machine)));
        if (type != FILE_DIRECTORY && !is_tool &&
            (type != FILE_REGULAR || !map_get(&allowed, name) || !map_add(arena, &seen, name)))
            strings_add_format(arena, faults, "%s is not part of the trip", path);
    }
    if (!file_holds(repo_path(repo, TRIP_FILE), record, strlen(record)))
        LIST_ADD(arena, *faults, TRIP_FILE " has been changed");
    if (!has_plain_list(repo, &allowed))
        LIST_ADD(arena, *faults, EXPORT_FILE " names other files");
    return true;
}

bool trips_find_missing(struct arena *arena, const struct index *index,
                        const struct inventory *present, struct missing_trips *missing,
                        struct error *err)
{
    const struct inventory named = inventory_named(arena, index);
    struct inventory needed = {.arena = arena};
    struct group_locks groups;
    struct trips trips;
    *missing = (struct missing_trips){0};
    if (!index_read_trips(arena, index, &trips, err) ||
        !index_read_site(arena, index, &groups, err))
        return false;
    FOR_EACH (group, groups)
        inventory_add_locked(&needed, index, &group->world);
    struct map compact = {0};
    FOR_EACH (package, inventory_compact(present))
        map_add(arena, &compact, package->filename);
    FOR_EACH (trip, trips) {
        const struct signed_files lacking =
            LIST_WHERE(arena, file, trip_contents(arena, trip),
                       trip->is_for_mirror && file->size && inventory_find(&named, file->name) &&
                           !inventory_find(present, file->name) && !map_get(&compact, file->name));
        if (LIST_ANY(file, lacking, inventory_find(&needed, file->name)))
            LIST_ADD(arena, missing->needed, trip);
        else if (lacking.count)
            LIST_ADD(arena, missing->outdated, trip);
    }
    return true;
}
