#include "repo-builder/repo/by_hash.h"

#include "common/base/path.h"
#include "common/system/disk.h"
#include "common/system/file.h"
#include "common/trust/index.h"

#include <stdlib.h>
#include <string.h>

enum { GRACE_SECONDS = 3600 };

void by_hash_supersede(struct arena *arena, const char *directory)
{
    const char *release = file_read_optional(arena, path_join(arena, directory, "InRelease"));
    struct strings files = file_glob(arena, directory, BY_HASH_DIRECTORY "/*");
    struct error harmless; /* that file then only goes sooner */
    FOR_EACH (file, files)
        if (release && strstr(release, path_name(file)) &&
            !disk_set_time(file, DISK_NOW, &harmless))
            continue;
}

bool by_hash_is_in_grace(const char *path)
{
    struct stat status;
    return strstr(path, "/" BY_HASH_DIRECTORY "/") && file_status(path, &status) &&
           llabs(time(NULL) - status.st_mtime) < GRACE_SECONDS;
}
