#include "pkgtool/driver/nouveau.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/disk.h"
#include "common/system/process.h"

#include <string.h>

/* The initial RAM disk loads it too, from its own copy of the settings. */
static bool rebuild_initramfs(struct arena *arena, struct error *err)
{
    const char *debians = process_find(arena, "update-initramfs");
    const char *argv[] = {text_or(debians, process_find(arena, "dracut")),
                          debians ? "-u" : "--force", NULL};
    const struct process process = {.argv = {.items = argv, .count = COUNT_OF(argv) - 1},
                                    .inherits_output = true};
    struct process_result result;
    if (!argv[0])
        return true;
    if (!process_run(arena, &process, &result, err))
        return false;
    return result.exit_status == 0 ||
           error_fail(err, ERROR_SYSTEM, CAUSE("%s failed", path_name(argv[0])),
                      HINT("run '%s %s' and see that it ends well before you reboot",
                           path_name(argv[0]), argv[1]));
}

bool nouveau_disable(const struct sysroot *sysroot, struct error *err)
{
    static const char text[] =
        "# Written by 'pkgtool driver install'. Delete it to use nouveau again.\n"
        "blacklist nouveau\noptions nouveau modeset=0\n";
    const char *path = sysroot_name(sysroot, NOUVEAU_SETTINGS);
    return disk_make_directories(path_parent(sysroot->arena, path), err) &&
           disk_replace_file(path, text, strlen(text), err) &&
           rebuild_initramfs(sysroot->arena, err);
}
