#include "common/system/lock.h"

#include "common/system/file.h"

#include <errno.h>
#include <fcntl.h>

bool lock_take(const char *path, mode_t mode, bool wait, int *fd, struct error *err)
{
    AUTO_FD int opened = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, mode);
    if (opened < 0)
        return error_errno(err, "cannot open the lock %s", path);
    /* Record locks work over NFS, and they name their holder. */
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(opened, wait ? F_SETLKW : F_SETLK, &range) < 0) {
        if ((errno != EAGAIN && errno != EACCES) || fcntl(opened, F_GETLK, &range) < 0)
            return error_errno(err, "cannot lock %s", path);
        error_set(err, ERROR_BUSY, "another run (pid %d) holds the lock %s", range.l_pid, path);
        return error_hint(err, "try again when it has finished, or pass --wait");
    }
    *fd = file_release(&opened);
    return true;
}
