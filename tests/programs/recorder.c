#include "tests/programs/recorder.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void recorder_hold(int directory, const char *name)
{
    if (getenv("RECORD_INTO"))
        (void)openat(directory, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static void list_directory(int fd, int record)
{
    struct dirent **entries = NULL;
    int count = scandirat(fd, ".", &entries, NULL, NULL);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        char link[PATH_MAX] = "";
        struct stat status;
        if (fstatat(fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            (!S_ISLNK(status.st_mode) || readlinkat(fd, name, link, sizeof link - 1) > 0))
            dprintf(record, "%lu\t%u\t%s\t%s\n", status.st_ino, status.st_mode, name, link);
        free(entries[i]);
    }
    free(entries);
}

void recorder_note_sync(int fd)
{
    static atomic_int count;
    const char *folder = getenv("RECORD_INTO");
    char path[PATH_MAX], chunk[65536];
    struct stat status;
    if (!folder || fstat(fd, &status) < 0)
        return;
    snprintf(path, sizeof path, "%s/%06d.%lu.%s", folder, count++, status.st_ino,
             S_ISDIR(status.st_mode) ? "directory" : "file");
    int record = creat(path, 0644);
    if (S_ISDIR(status.st_mode))
        list_directory(fd, record);
    for (ssize_t at = 0, got; (got = pread(fd, chunk, sizeof chunk, at)) > 0; at += got)
        if (write(record, chunk, (size_t)got) != got)
            abort();
    futimens(record, (struct timespec[]){status.st_atim, status.st_mtim});
    close(record);
}

__attribute__((format(printf, 1, 0))) static void record_message(const char *format, va_list args)
{
    const char *path = getenv("RECORD_SYSLOG");
    FILE *file = path ? fopen(path, "ae") : NULL;
    if (file) {
        vfprintf(file, format, args);
        fputc('\n', file);
        fclose(file);
    }
}

__attribute__((format(printf, 2, 3))) void syslog(int priority, const char *format, ...)
{
    (void)priority;
    va_list args;
    va_start(args, format);
    record_message(format, args);
    va_end(args);
}

/* What syslog() becomes where the compiler fortifies by default. */
__attribute__((format(printf, 3, 4))) void
fortified_syslog(int priority, int flag, const char *format, ...) __asm__("__syslog_chk");

void fortified_syslog(int priority, int flag, const char *format, ...)
{
    (void)priority, (void)flag;
    va_list args;
    va_start(args, format);
    record_message(format, args);
    va_end(args);
}
