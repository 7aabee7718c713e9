#include "common/system/owner.h"

#include "common/base/path.h"
#include "common/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/fsuid.h>
#include <unistd.h>

static struct owner adopted;

void owner_adopt(const char *directory)
{
    struct stat status;
    if (geteuid() == 0 && file_status_followed(directory, &status))
        adopted = (struct owner){.user = status.st_uid, .group = status.st_gid};
}

const struct owner *owner_adopted(void)
{
    return adopted.user ? &adopted : NULL;
}

bool owner_has(const char *path)
{
    SCRATCH_ARENA(scratch);
    struct stat status;
    for (; !file_status_followed(path, &status); path = path_parent(scratch, path))
        if (strlen(path) <= 1)
            return false;
    return status.st_uid == adopted.user;
}

static void become(struct owner owner)
{
    int saved = errno;
    /* Each returns the earlier id, and cannot fail for root. */
    int earlier_ids[] = {setfsgid(owner.group), setfsuid(owner.user)};
    (void)earlier_ids;
    errno = saved;
}

bool owner_can_reach(const char *path)
{
    if (!adopted.user)
        return false;
    become(adopted);
    AUTO_FD int fd = open(path, O_PATH | O_CLOEXEC);
    become((struct owner){.user = 0, .group = getegid()});
    return fd >= 0 || errno != EACCES;
}

bool owner_begin_acting(int directory)
{
    struct stat status;
    /* A directory of root's is left from an earlier release, and the owner cannot write there. */
    if (!adopted.user || (fstat(directory, &status) == 0 && status.st_uid != adopted.user))
        return false;
    become(adopted);
    return true;
}

void owner_end_acting(const bool *acting)
{
    if (*acting)
        become((struct owner){.user = 0, .group = getegid()});
}
