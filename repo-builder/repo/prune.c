#include "repo-builder/repo/prune.h"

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

static bool is_ours(const char *name)
{
    return digest_is_sha256(name) || text_glob(name, "*_*_*.deb") ||
           text_glob(name, "*_*_*.deb.part[0-9]*") || text_glob(name, "*_*_*.deb.new");
}

bool prune_folder(const char *top, const char *folder, struct strings named, struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings names;
    struct map kept = {0};
    FOR_EACH (path, named)
        map_put(scratch, &kept, text_lower(scratch, path), path);
    if (!file_list_directory(scratch, path_join(scratch, top, folder), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(scratch, folder, name), *file = path_join(scratch, top, path);
        if (!is_ours(name) || map_get(&kept, text_lower(scratch, path)) || is_in_grace(file))
            continue;
        if (!disk_remove(file, err))
            return false;
    }
    return true;
}
