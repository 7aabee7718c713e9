/* Proves that the checks ran on this install, and not on a copy that the loader found elsewhere. */
#include "kernels/probe.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Whether it is named like one of our libraries, or like a part of one. libcudnn.so.9 opens
 * libcudnn_ops.so.9 by its bare name, and the loader may then find another install's. */
static bool is_named_like_ours(const struct probe *probe, const char *name)
{
    for (size_t i = 0; i < probe->must_load_count; i++) {
        const char *ours = file_name(probe->must_load[i]);
        size_t stem = strcspn(ours, ".");
        if (strncmp(name, ours, stem) == 0 && (name[stem] == '.' || name[stem] == '_'))
            return true;
    }
    return false;
}

static bool is_among(const char *const *paths, size_t count, const struct stat *file)
{
    struct stat other;
    for (size_t i = 0; i < count; i++)
        if (stat(paths[i], &other) == 0 && other.st_dev == file->st_dev &&
            other.st_ino == file->st_ino)
            return true;
    return false;
}

static bool is_one_of_ours(const struct probe *probe, const char *path)
{
    struct stat mapped;
    if (stat(path, &mapped) < 0)
        return false;
    return is_among(probe->must_load, probe->must_load_count, &mapped) ||
           is_among(probe->may_load, probe->may_load_count, &mapped);
}

bool check_mapped_files(const struct probe *probe, struct place place)
{
    char line[PATH_MAX + 256];
    bool ok = true;
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps) {
        report(OUTCOME_SKIP, place, "without /proc, the files that were loaded cannot be checked");
        return true;
    }
    while (ok && fgets(line, sizeof line, maps)) {
        line[strcspn(line, "\n")] = '\0';
        const char *path = strchr(line, '/');
        ok = !path || !is_named_like_ours(probe, file_name(path)) || is_one_of_ours(probe, path);
        if (!ok)
            report(OUTCOME_FAIL, place, "%s was loaded, and it is not part of this install", path);
    }
    fclose(maps);
    return ok;
}
