/* The contents of files. */
#include "common/system/file.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/doubt.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool unreadable(const char *path, struct error *err)
{
    doubt_raise(path);
    return error_errno(err, "cannot read %s", path);
}

bool file_open(const char *path, int *fd, uint64_t *size, struct error *err)
{
    struct stat status;
    AUTO_FD int opened = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (opened < 0 || fstat(opened, &status) < 0)
        return unreadable(path, err);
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
            return unreadable(path, err);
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
        if (errno != EISDIR)
            doubt_raise(path);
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
    return file_open(path, &fd, NULL, &ignored) &&
                   (read_to_end(fd, LIMIT, &text) || unreadable(path, &ignored)) &&
                   text.size <= LIMIT
               ? text.data
               : NULL;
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

bool file_equals(const char *left, const char *right)
{
    char one[64 << 10], other[sizeof one];
    AUTO_FD int left_fd = -1;
    AUTO_FD int right_fd = -1;
    uint64_t size = 0, right_size = 0;
    struct error ignored;
    if (!file_open(left, &left_fd, &size, &ignored) ||
        !file_open(right, &right_fd, &right_size, &ignored) || size != right_size)
        return false;
    for (uint64_t done = 0, step; done < size; done += step) {
        step = size - done < sizeof one ? size - done : sizeof one;
        if (!file_read_at(left_fd, left, done, one, step, &ignored) ||
            !file_read_at(right_fd, right, done, other, step, &ignored) ||
            memcmp(one, other, step) != 0)
            return false;
    }
    return true;
}

const char *file_read_fact(struct arena *arena, const char *directory, const char *name)
{
    return text_trim(arena,
                     text_or(file_read_optional(arena, path_join(arena, directory, name)), ""));
}
