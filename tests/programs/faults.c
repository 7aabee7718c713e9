/* Preloaded into a tool, this strikes at its Nth change to the disk. FAULT_AT is N, and FAULT_MARK
 * a file that is made if N is reached. The strike is the error FAULT_ERRNO, the signal
 * FAULT_SIGNAL, or a run of the program FAULT_LDCONFIG on FAULT_ROOT. Children are left alone. */
#include "tests/programs/recorder.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long countdown;

static int setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void arm(void)
{
    countdown = setting("FAULT_AT");
    unsetenv("LD_PRELOAD");
}

static bool strikes(void)
{
    if (--countdown != 0)
        return false;
    const char *mark = getenv("FAULT_MARK");
    char *ldconfig[] = {getenv("FAULT_LDCONFIG"), "-r", getenv("FAULT_ROOT"), NULL};
    pid_t child = 0;
    if (mark)
        close(creat(mark, 0644));
    if (ldconfig[0] && posix_spawn(&child, ldconfig[0], NULL, NULL, ldconfig, environ) == 0)
        waitpid(child, NULL, 0);
    if (setting("FAULT_SIGNAL"))
        raise(setting("FAULT_SIGNAL"));
    errno = setting("FAULT_ERRNO");
    return errno != 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTERCEPT(result, name, parameters, arguments, observation)                                \
    result name parameters                                                                         \
    {                                                                                              \
        result(*real) parameters = dlsym(RTLD_NEXT, #name);                                        \
        if (strikes())                                                                             \
            return -1;                                                                             \
        observation;                                                                               \
        return real arguments;                                                                     \
    }

INTERCEPT(int, renameat, (int from_fd, const char *from, int fd, const char *to),
          (from_fd, from, fd, to), recorder_hold(fd, to))
INTERCEPT(int, linkat, (int from_fd, const char *from, int fd, const char *to, int flags),
          (from_fd, from, fd, to, flags), )
INTERCEPT(int, symlinkat, (const char *text, int fd, const char *name), (text, fd, name), )
INTERCEPT(int, unlinkat, (int fd, const char *name, int flags), (fd, name, flags),
          recorder_hold(fd, name))
INTERCEPT(int, mkdirat, (int fd, const char *name, mode_t mode), (fd, name, mode), )
INTERCEPT(int, fsync, (int fd), (fd), recorder_note_sync(fd))
INTERCEPT(int, fdatasync, (int fd), (fd), recorder_note_sync(fd))
INTERCEPT(ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at),
          (fd, data, size, at), )
/* NOLINTEND(bugprone-macro-parentheses) */
