/* Preloaded into a tool, this kills it at, or fails, its Nth change to the disk.
 * FAULT_AT is N, FAULT_ERRNO the error (0 kills), and FAULT_MARK a file that is made if N is
 * reached. Child processes are left alone. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_long countdown;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void arm(void)
{
    countdown = setting("FAULT_AT");
    unsetenv("LD_PRELOAD");
}

static bool strikes(const char *path)
{
    if ((path && strstr(path, "pkgtool-gpg-")) || --countdown != 0)
        return false;
    const char *mark = getenv("FAULT_MARK");
    if (mark)
        close(creat(mark, 0644));
    errno = (int)setting("FAULT_ERRNO");
    if (!errno)
        raise(SIGKILL);
    return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
#define INTERCEPT(result, name, parameters, arguments, path)                                       \
    result name parameters                                                                         \
    {                                                                                              \
        result(*real) parameters = dlsym(RTLD_NEXT, #name);                                        \
        return strikes(path) ? -1 : real arguments;                                                \
    }

INTERCEPT(int, rename, (const char *from, const char *to), (from, to), to)
INTERCEPT(int, link, (const char *from, const char *to), (from, to), to)
INTERCEPT(int, symlink, (const char *text, const char *path), (text, path), path)
INTERCEPT(int, unlink, (const char *path), (path), path)
INTERCEPT(int, rmdir, (const char *path), (path), path)
INTERCEPT(int, mkdir, (const char *path, mode_t mode), (path, mode), path)
INTERCEPT(int, fsync, (int fd), (fd), NULL)
/* NOLINTEND(readability-inconsistent-declaration-parameter-name,bugprone-macro-parentheses) */
