#include "common/system/file.h"

#include "common/base/path.h"
#include "common/base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

void file_cleanup(const int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    errno = saved;
}

static enum file_type type_at(const char *path, int flags)
{
    struct stat status;
    if (fstatat(AT_FDCWD, path, &status, flags) < 0)
        return FILE_ABSENT;
    if (S_ISREG(status.st_mode))
        return FILE_REGULAR;
    if (S_ISDIR(status.st_mode))
        return FILE_DIRECTORY;
    return S_ISLNK(status.st_mode) ? FILE_LINK : FILE_SPECIAL;
}

enum file_type file_type(const char *path)
{
    return type_at(path, AT_SYMLINK_NOFOLLOW);
}

enum file_type file_type_followed(const char *path)
{
    return type_at(path, 0);
}

bool file_same(const char *left, const char *right)
{
    struct stat a, b;
    return lstat(left, &a) == 0 && lstat(right, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

const char *file_link_text(struct arena *arena, const char *path)
{
    char text[PATH_MAX];
    ssize_t length = readlink(path, text, sizeof text);
    return length < 0 ? NULL : text_slice(arena, text, (size_t)length);
}

const char *file_real_path(struct arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return text_copy(arena, realpath(path, resolved));
}

const char *file_absolute(struct arena *arena, const char *path)
{
    const char *real = file_real_path(arena, *path ? path : ".");
    if (real || !*path)
        return text_or(real, "/");
    const char *name = path_name(path);
    const char *parent = file_absolute(arena, path_parent(arena, path));
    if (text_equal(name, ".."))
        return path_parent(arena, parent);
    return text_equal(name, ".") ? parent : path_join(arena, parent, name);
}

const char *file_resolve_in_root(struct arena *arena, const char *root, const char *path)
{
    const char *resolved = "";
    for (int links_left = 40; *(path += strspn(path, "/"));) {
        const char *name = text_slice(arena, path, strcspn(path, "/"));
        path += strlen(name);
        const char *next = text_or(path_clean(arena, path_join(arena, resolved, name)), "");
        const char *link = *next ? file_link_text(arena, path_join(arena, root, next)) : NULL;
        if (!link) {
            resolved = next;
            continue;
        }
        if (links_left-- == 0) /* a loop: name something that cannot exist */
            return "/dev/null/too-many-links";
        if (*link == '/')
            resolved = "";
        path = text_format(arena, "%s/%s", link, path);
    }
    return path_join(arena, root, resolved);
}

static uint64_t free_space(const char *path)
{
    SCRATCH_ARENA(scratch);
    struct statvfs status;
    for (; statvfs(path, &status) < 0; path = path_parent(scratch, path))
        if (strlen(path) <= 1)
            return UINT64_MAX;
    if (!status.f_blocks) /* some FUSE filesystems do not say */
        return UINT64_MAX;
    return (uint64_t)(geteuid() == 0 ? status.f_bfree : status.f_bavail) * status.f_frsize;
}

bool file_check_space(const char *path, uint64_t needed, struct error *err)
{
    SCRATCH_ARENA(scratch);
    uint64_t available = free_space(path);
    return needed <= available ||
           error_set(err, ERROR_SYSTEM, "%s needs %s, and only %s is free", path,
                     text_size(scratch, needed), text_size(scratch, available));
}

bool file_open(const char *path, int *fd, uint64_t *size, struct error *err)
{
    struct stat status;
    AUTO_FD int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0 || fstat(opened, &status) < 0)
        return error_errno(err, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        return error_set(err, ERROR_INPUT, "%s is not a regular file", path);
    if (size)
        *size = (uint64_t)status.st_size;
    *fd = file_release(&opened);
    return true;
}

bool file_extent(const char *path, struct extent *extent, struct error *err)
{
    AUTO_FD int fd = -1;
    *extent = (struct extent){.path = path};
    return file_open(path, &fd, &extent->size, err);
}

bool file_read_at(int fd, const char *path, uint64_t offset, void *data, size_t size,
                  struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return error_set(err, ERROR_SYSTEM, "%s shrank while it was being read", path);
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", path);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

bool extent_read(struct arena *arena, struct extent extent, size_t limit, char **data, size_t *size,
                 struct error *err)
{
    AUTO_FD int fd = -1;
    size_t wanted = extent.size < limit ? (size_t)extent.size : limit;
    *data = arena_alloc(arena, wanted + 1);
    if (size)
        *size = wanted;
    return !wanted || (file_open(extent.path, &fd, NULL, err) &&
                       file_read_at(fd, extent.path, extent.offset, *data, wanted, err));
}

bool file_read(struct arena *arena, const char *path, size_t limit, char **data, size_t *size,
               struct error *err)
{
    AUTO_FD int fd = -1;
    uint64_t bytes = 0;
    if (!file_open(path, &fd, &bytes, err))
        return false;
    if (bytes > limit)
        return error_set(err, ERROR_INPUT, "%s is larger than %zu bytes", path, limit);
    *data = arena_alloc(arena, (size_t)bytes + 1);
    if (size)
        *size = (size_t)bytes;
    return file_read_at(fd, path, 0, *data, (size_t)bytes, err);
}

static bool read_to_end(int fd, size_t limit, struct buffer *text)
{
    char chunk[16384];
    ssize_t got = 0;
    while (text->size <= limit && (got = read(fd, chunk, sizeof chunk)) > 0)
        buffer_append(text, chunk, (size_t)got);
    return got >= 0;
}

bool file_read_given(struct arena *arena, const char *path, size_t limit, char **data, size_t *size,
                     struct error *err)
{
    AUTO_FD int fd = text_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                           : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct buffer text = buffer_new(arena);
    if (fd < 0 || !read_to_end(fd, limit, &text)) {
        error_errno(err, "cannot read %s", path);
        if (err->system_errno == ENOENT || err->system_errno == EISDIR)
            err->kind = ERROR_INPUT;
        return error_hint(err, "check the path");
    }
    *data = text.data;
    *size = text.size;
    return text.size <= limit ||
           error_set(err, ERROR_INPUT, "%s is larger than %zu bytes", path, limit);
}

const char *file_read_optional(struct arena *arena, const char *path)
{
    enum { LIMIT = 64 << 20 };
    struct error ignored;
    AUTO_FD int fd = -1;
    struct buffer text = buffer_new(arena);
    return file_open(path, &fd, NULL, &ignored) && read_to_end(fd, LIMIT, &text) &&
                   text.size <= LIMIT
               ? text.data
               : NULL;
}

bool file_list_unsorted(struct arena *arena, const char *path, struct strings *names,
                        struct error *err)
{
    *names = (struct strings){0};
    DIR *directory = opendir(path);
    if (!directory)
        return errno == ENOENT || errno == ENOTDIR || error_errno(err, "cannot list %s", path);
    for (struct dirent *entry; errno = 0, (entry = readdir(directory));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            LIST_ADD(arena, *names, text_copy(arena, entry->d_name));
    bool ok = errno == 0 || error_errno(err, "cannot list %s", path);
    closedir(directory);
    return ok;
}

bool file_list_directory(struct arena *arena, const char *path, struct strings *names,
                         struct error *err)
{
    bool ok = file_list_unsorted(arena, path, names, err);
    strings_sort(*names);
    return ok;
}

bool file_holds(const char *path, const void *data, size_t size)
{
    char chunk[128 << 10];
    AUTO_FD int fd = -1;
    uint64_t bytes = 0;
    struct error ignored;
    if (!file_open(path, &fd, &bytes, &ignored) || bytes != size)
        return false;
    for (size_t done = 0, step; done < size; done += step) {
        step = size - done < sizeof chunk ? size - done : sizeof chunk;
        if (!file_read_at(fd, path, done, chunk, step, &ignored) ||
            memcmp(chunk, (const char *)data + done, step) != 0)
            return false;
    }
    return true;
}

static bool walk(struct arena *arena, const char *top, const char *below, struct strings *paths,
                 struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings names;
    if (!file_list_directory(scratch, path_join(scratch, top, below), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, below, name);
        LIST_ADD(arena, *paths, path);
        if (file_type(path_join(scratch, top, path)) == FILE_DIRECTORY &&
            !walk(arena, top, path, paths, err))
            return false;
    }
    return true;
}

bool file_walk(struct arena *arena, const char *path, struct strings *paths, struct error *err)
{
    *paths = (struct strings){0};
    return walk(arena, path, "", paths, err);
}

struct strings file_glob(struct arena *arena, const char *directory, const char *pattern)
{
    struct buffer full = buffer_new(arena);
    struct strings paths = {0};
    glob_t found = {0};
    for (const char *at = directory; at && *at; at++)
        buffer_printf(&full, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_printf(&full, "%s%s", text_ends(full.data, "/") ? "" : "/", pattern);
    if (directory && glob(full.data, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            LIST_ADD(arena, paths, text_copy(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

const char *file_read_fact(struct arena *arena, const char *directory, const char *name)
{
    return text_trim(arena,
                     text_or(file_read_optional(arena, path_join(arena, directory, name)), ""));
}
