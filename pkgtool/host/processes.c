#include "pkgtool/host/processes.h"

#include "common/base/map.h"
#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/doubt.h"
#include "common/system/file.h"
#include "pkgtool/store/store.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { FIELDS_BEFORE_INODE = 4 };

static void read_process(struct arena *arena, const char *pid, struct mappings *mappings)
{
    SCRATCH_ARENA(scratch);
    struct strings lines = strings_split(
        scratch, file_read_optional(scratch, text_format(scratch, "/proc/%s/maps", pid)), "\n");
    const char *name = lines.count
                           ? file_read_optional(scratch, text_format(scratch, "/proc/%s/comm", pid))
                           : NULL;
    const char *program =
                   text_format(arena, "%s (pid %s)", text_trim(scratch, text_or(name, "?")), pid),
               *previous = NULL;
    FOR_EACH (line, lines) {
        const char *path = strchr(line, '/'), *field = line;
        if (!path || text_equal(path, previous))
            continue;
        previous = path;
        for (int i = 0; i < FIELDS_BEFORE_INODE; i++)
            field += strcspn(field, " ") + (strchr(field, ' ') != NULL);
        struct mapping *mapping = NEW(arena, struct mapping);
        *mapping = (struct mapping){.program = program,
                                    .path = text_replace(arena, path, " (deleted)", ""),
                                    .inode = strtoull(field, NULL, 10)};
        LIST_ADD(arena, *mappings, mapping);
    }
}

struct mappings processes_mappings(struct arena *arena)
{
    struct mappings mappings = {0};
    struct strings names = {0};
    struct error ignored;
    if (file_list_directory(arena, "/proc", &names, &ignored))
        FOR_EACH (name, names)
            if (text_made_of(name, DIGITS))
                read_process(arena, name, &mappings);
    return mappings;
}

/* By inode and name, because overlayfs and btrfs show another device in /proc than in stat(). */
void mappings_find_users(struct arena *arena, struct mappings mappings, struct strings files,
                         struct strings *programs)
{
    SCRATCH_ARENA(scratch);
    struct map wanted = {0};
    FOR_EACH (file, files) {
        struct stat status;
        if (file_status(file, &status))
            map_put(
                scratch, &wanted,
                text_format(scratch, "%" PRIu64 " %s", (uint64_t)status.st_ino, path_name(file)),
                file);
    }
    FOR_EACH (mapping, mappings)
        if (map_get(&wanted, text_format(scratch, "%" PRIu64 " %s", mapping->inode,
                                         path_name(mapping->path))))
            strings_add_once(arena, programs, mapping->program);
}

void mappings_add_bound(struct arena *arena, struct mappings *mappings)
{
    enum { LARGEST_ENVIRONMENT = 8 << 20 };
    DOUBT_TOLERATE(EACCES); /* another user's tree */
    struct strings processes = file_glob(arena, "/proc", "[0-9]*");
    FOR_EACH (process, processes) {
        SCRATCH_ARENA(scratch);
        struct error ignored;
        struct stat status;
        char *data = NULL;
        size_t size = 0;
        if (!file_read_given(scratch, path_join(scratch, process, "environ"), LARGEST_ENVIRONMENT,
                             &data, &size, &ignored))
            continue;
        for (const char *at = data; at < data + size; at += strlen(at) + 1) {
            const char *tree = text_after(at, BOUND_VARIABLE "=");
            const char *list = tree ? path_join(arena, tree, LIST_FILE) : NULL;
            if (!list || !file_status(list, &status))
                continue;
            struct mapping *mapping = NEW(arena, struct mapping);
            *mapping =
                (struct mapping){.program = text_format(arena, "%s (pid %s)",
                                                        file_read_fact(scratch, process, "comm"),
                                                        path_name(process)),
                                 .path = list,
                                 .inode = status.st_ino};
            LIST_ADD(arena, *mappings, mapping);
        }
    }
}
