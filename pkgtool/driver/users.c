#include "pkgtool/driver/users.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/file.h"

struct strings driver_users(const struct sysroot *sysroot, const char *top)
{
    SCRATCH_ARENA(scratch);
    /* The kernel cuts the name of a process to 15 characters. */
    struct strings services =
        strings_split(scratch, "nvidia-persiste nv-fabricmanage nv-hostengine", " ");
    struct strings descriptors = file_glob(scratch, top, "proc/[0-9]*/fd/*"), users = {0};
    FOR_EACH (descriptor, descriptors) {
        if (!text_starts(text_or(file_link_text(scratch, descriptor), ""), "/dev/nvidia"))
            continue;
        const char *process = path_parent(scratch, path_parent(scratch, descriptor));
        const char *name = file_read_fact(scratch, process, "comm");
        if (!strings_contain(services, name))
            strings_add_once(sysroot->arena, &users,
                             text_format(sysroot->arena, "%s (pid %s)", name, path_name(process)));
    }
    return users;
}
