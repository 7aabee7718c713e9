#include "repo-builder/repository/prune.h"

#include "common/base/path.h"
#include "common/repository/index.h"
#include "common/system/disk.h"
#include "common/system/file.h"

#include <stdlib.h>
#include <string.h>

enum { GRACE_SECONDS = 3600 };

void prune_start_grace(struct arena *arena, const char *top)
{
    const char *release = file_read_optional(arena, path_join(arena, top, SIGNED_RELEASE_FILE));
    struct strings files = file_glob(arena, top, BY_HASH_DIRECTORY "/*");
    struct error harmless; /* that file then only goes sooner */
    FOR_EACH (file, files)
        if (release && strstr(release, path_name(file)) &&
            !disk_set_time(file, DISK_NOW, &harmless))
            continue;
}

static bool is_in_grace(const char *path)
{
    struct stat status;
    return strstr(path, "/" BY_HASH_DIRECTORY "/") && file_status(path, &status) &&
           llabs(time(NULL) - status.st_mtime) < GRACE_SECONDS;
}

static bool is_hash(const char *stem)
{
    return text_made_of(stem, DIGITS "abcdef") && strlen(stem) == LONGEST_POOL_NAME;
}

struct pruning {
    struct arena *arena;
    const char *top;
    struct map named; /* by their names in lower case */
    struct map noted; /* the same, by their stems */
};

static struct strings read_pending(struct arena *arena, const char *top)
{
    return strings_split(arena, file_read_optional(arena, path_join(arena, top, PENDING_FILE)),
                         "\n");
}

/* The sections' own index files, of which nothing else tells. */
static void add_listed(struct arena *arena, const char *top, struct strings *names)
{
    const char *release = file_read_optional(arena, path_join(arena, top, SIGNED_RELEASE_FILE));
    FOR_EACH (word, strings_split(arena, release, " \n"))
        if (text_starts(word, HOST_DIRECTORY "/"))
            LIST_ADD(arena, *names, word);
}

bool prune_note(const char *top, struct strings names, struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings all = read_pending(scratch, top);
    LIST_ADD_ALL(scratch, all, names);
    add_listed(scratch, top, &all);
    const char *text = text_format(scratch, "%s\n", strings_join(scratch, all, "\n"));
    return !all.count ||
           disk_replace_file(path_join(scratch, top, PENDING_FILE), text, strlen(text), err);
}

static bool is_ours(const struct pruning *pruning, const char *path)
{
    /* Earlier releases added ".new" while they copied a package. */
    const char *stem = text_lower(pruning->arena, copy_stem(pruning->arena, path));
    if (copy_is_temporary(path) || text_glob(path_name(path), "*_*_*.deb.new"))
        return true;
    return map_get(&pruning->noted, stem) ||
           (is_hash(path_name(stem)) && !strstr(path, POOL_DIRECTORY "/"));
}

static bool prune_folder(const struct pruning *pruning, const char *folder, struct error *err)
{
    struct arena *arena = pruning->arena;
    struct strings names;
    if (!file_list_directory(arena, path_join(arena, pruning->top, folder), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, name),
                   *file = path_join(arena, pruning->top, path);
        if (map_get(&pruning->named, text_lower(arena, path)) || !is_ours(pruning, path) ||
            is_in_grace(file))
            continue;
        if (!disk_remove(file, err))
            return false;
    }
    return true;
}

/* Those that go when they are empty, each before the one that holds it. */
static bool list_optional_folders(struct arena *arena, const char *top, struct strings *folders,
                                  struct error *err)
{
    struct strings sections;
    if (!file_list_directory(arena, path_join(arena, top, HOST_DIRECTORY), &sections, err))
        return false;
    FOR_EACH (section, sections) {
        LIST_ADD(arena, *folders, section_path(arena, section, POOL_DIRECTORY));
        LIST_ADD(arena, *folders, section_path(arena, section, REPODATA_DIRECTORY));
        LIST_ADD(arena, *folders, path_join(arena, HOST_DIRECTORY, section));
    }
    LIST_ADD(arena, *folders, HOST_DIRECTORY);
    LIST_ADD(arena, *folders, FILES_DIRECTORY);
    return true;
}

static bool prune_optional_files(const struct pruning *pruning, struct error *err)
{
    static const char *const names[] = {ARTIFACTS_FILE_NAME, SITE_LOCK_FILE, TRIPS_FILE, SBOM_FILE,
                                        TRIP_FILE};
    struct arena *arena = pruning->arena;
    /* In any other folder, a file with the name of a site's is the user's own. */
    const bool was_a_sites = file_type(path_join(arena, pruning->top, TRIPS_FILE)) == FILE_REGULAR;
    for (size_t i = 0; i < (was_a_sites ? COUNT_OF(names) : 1); i++) {
        const char *path = path_join(arena, pruning->top, names[i]);
        if (!map_get(&pruning->named, text_lower(arena, names[i])) &&
            file_type(path) == FILE_REGULAR && !disk_remove(path, err))
            return false;
    }
    return true;
}

/* They only save time, so one that cannot be deleted stops nothing. */
static void prune_compact_packages(const struct pruning *pruning)
{
    struct arena *arena = pruning->arena;
    const char *top = path_join(arena, pruning->top, COMPACT_DIRECTORY);
    struct strings names = {0};
    if (file_type(top) != FILE_DIRECTORY || file_is_unreadable(top) ||
        !file_list_directory(arena, top, &names, ERROR_IGNORED))
        return;
    FOR_EACH (name, names) {
        const char *list = text_or(text_after(name, ".new-"), name);
        if (digest_is_sha256(list) &&
            !map_get(&pruning->named, path_join(arena, LISTS_DIRECTORY, list)))
            disk_discard(path_join(arena, top, name));
    }
}

bool prune(const char *top, struct strings named, struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings optional = {0};
    struct pruning pruning = {.arena = scratch, .top = top};
    FOR_EACH (path, named)
        map_add(scratch, &pruning.named, text_lower(scratch, path));
    FOR_EACH (path, read_pending(scratch, top))
        map_add(scratch, &pruning.noted, text_lower(scratch, copy_stem(scratch, path)));
    if (!prune_folder(&pruning, POOL_DIRECTORY, err) ||
        !list_optional_folders(scratch, top, &optional, err))
        return false;
    /* Only an export has deltas. Their index goes first, so that it names none that is gone. */
    if (file_type(path_join(scratch, top, EXPORT_FILE)) != FILE_ABSENT) {
        LIST_ADD(scratch, optional, DELTAS_DIRECTORY);
        if (!strings_contain(named, DELTA_INDEX_FILE) &&
            !disk_remove(path_join(scratch, top, DELTA_INDEX_FILE), err))
            return false;
    }
    FOR_EACH (folder, optional) {
        const char *path = path_join(scratch, top, folder);
        if (file_type(path) == FILE_DIRECTORY &&
            (!prune_folder(&pruning, folder, err) || !disk_remove_if_empty(path, err)))
            return false;
    }
    if (!prune_optional_files(&pruning, err) || !prune_folder(&pruning, LISTS_DIRECTORY, err) ||
        !prune_folder(&pruning, BY_HASH_DIRECTORY, err))
        return false;
    prune_compact_packages(&pruning);
    return disk_remove(path_join(scratch, top, PENDING_FILE), err);
}
