/* Preloaded into a tool, this strikes at its Nth call of the kind FAULT_CALLS; by default, those
 * that change the disk. FAULT_AT is N, and FAULT_MARK a file that is made if N is reached. The
 * strike is the error FAULT_ERRNO, the signal FAULT_SIGNAL, or a run of the program FAULT_LDCONFIG
 * on FAULT_ROOT. With FAULT_LASTS, every later call of that kind fails too. FAULT_COUNT is a file
 * that gets the number of calls. Children are left alone. */
#include "tests/programs/recorder.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_long calls;
static long fault_at;
static const char *watched;
static pid_t armed;

static int setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

__attribute__((constructor)) static void arm(void)
{
    fault_at = setting("FAULT_AT");
    watched = getenv("FAULT_CALLS") ? getenv("FAULT_CALLS") : "change";
    armed = getpid();
    unsetenv("LD_PRELOAD");
}

__attribute__((destructor)) static void tell_count(void)
{
    const char *path = getenv("FAULT_COUNT");
    bool counts = path && getpid() == armed;
    armed = 0;
    if (counts)
        dprintf(creat(path, 0644), "%ld", (long)calls);
}

static bool strikes(const char *kind)
{
    if (!armed || strcmp(kind, watched) != 0 || getpid() != armed)
        return false;
    long call = ++calls;
    if (!fault_at || call < fault_at || (call > fault_at && !setting("FAULT_LASTS")))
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

/* No disk is behind a pipe, and GPGME 1.18 crashes when a read from one fails. */
static bool is_pipe(int fd)
{
    return lseek(fd, 0, SEEK_CUR) < 0;
}

#define IN_LIBC(name) dlsym(RTLD_NEXT, #name)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define INTERCEPT(kind, failure, result, name, parameters, arguments, observation)                 \
    result name parameters                                                                         \
    {                                                                                              \
        result(*real) parameters = IN_LIBC(name);                                                  \
        if (strikes(kind))                                                                         \
            return failure;                                                                        \
        observation;                                                                               \
        return real arguments;                                                                     \
    }
#define CHANGE(name, parameters, arguments, observation)                                           \
    INTERCEPT("change", -1, int, name, parameters, arguments, observation)

CHANGE(renameat, (int from_fd, const char *from, int fd, const char *to), (from_fd, from, fd, to),
       recorder_hold(fd, to))
CHANGE(linkat, (int from_fd, const char *from, int fd, const char *to, int flags),
       (from_fd, from, fd, to, flags), )
CHANGE(symlinkat, (const char *text, int fd, const char *name), (text, fd, name), )
CHANGE(unlinkat, (int fd, const char *name, int flags), (fd, name, flags), recorder_hold(fd, name))
CHANGE(mkdirat, (int fd, const char *name, mode_t mode), (fd, name, mode), )
CHANGE(fsync, (int fd), (fd), recorder_note_sync(fd))
INTERCEPT("change", -1, ssize_t, pwrite, (int fd, const void *data, size_t size, off_t at),
          (fd, data, size, at), )

INTERCEPT("stat", -1, int, fstatat, (int fd, const char *name, struct stat *status, int flags),
          (fd, name, status, flags), )
INTERCEPT("stat", -1, int, fstat, (int fd, struct stat *status), (fd, status), )
INTERCEPT(is_pipe(fd) ? "" : "read", -1, ssize_t, read, (int fd, void *data, size_t size),
          (fd, data, size), )
INTERCEPT("read", -1, ssize_t, pread, (int fd, void *data, size_t size, off_t at),
          (fd, data, size, at), )
INTERCEPT("readlink", -1, ssize_t, readlink, (const char *path, char *text, size_t size),
          (path, text, size), )
INTERCEPT("readlink", NULL, char *, realpath, (const char *path, char *text), (path, text), )
INTERCEPT("readdir", NULL, struct dirent *, readdir, (DIR * directory), (directory), )
INTERCEPT("open", -1, int, pipe2, (int ends[2], int flags), (ends, flags), )
/* NOLINTEND(bugprone-macro-parentheses) */

static int open_at(int fd, const char *name, int flags, va_list rest)
{
    int (*real)(int, const char *, int, ...) = IN_LIBC(openat);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    return strikes("open") ? -1 : real(fd, name, flags, mode);
}

int openat(int fd, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int opened = open_at(fd, name, flags, rest);
    va_end(rest);
    return opened;
}

int open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int opened = open_at(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return opened;
}

#ifndef SANITIZED /* AddressSanitizer has its own */
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

void *malloc(size_t size)
{
    return strikes("allocation") ? NULL : libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return strikes("allocation") ? NULL : libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return strikes("allocation") ? NULL : libc_realloc(memory, size);
}
#endif
