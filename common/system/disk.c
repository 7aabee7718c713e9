#include "common/system/disk.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/system/file.h"
#include "common/system/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 8 << 20, SYNCS_AT_ONCE = 8 };

void output_cleanup(struct output *output)
{
    file_cleanup(&output->fd);
    output->fd = -1;
}

bool output_create(struct output *output, const char *path, mode_t mode, struct error *err)
{
    *output = (struct output){.path = path, .durable = true};
    output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return output->fd >= 0 || error_errno(err, "cannot create %s", path);
}

bool output_continue(struct output *output, const char *path, struct error *err)
{
    struct stat status;
    *output = (struct output){.path = path};
    output->fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (output->fd < 0 || fstat(output->fd, &status) < 0)
        return error_errno(err, "cannot write %s", path);
    output->size = (uint64_t)status.st_size;
    return true;
}

bool output_patch(struct output *output, uint64_t offset, const void *data, size_t size,
                  struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t put =
            pwrite(output->fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return error_errno(err, "cannot write %s", output->path);
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

/* Only a hint to the kernel: errors surface in the sync that follows. */
static void start_write_back(struct output *output)
{
    if (output->durable && output->size > output->flushed)
        sync_file_range(output->fd, (off_t)output->flushed, (off_t)(output->size - output->flushed),
                        SYNC_FILE_RANGE_WRITE);
    output->flushed = output->size;
}

bool output_write(struct output *output, const void *data, size_t size, struct error *err)
{
    if (!output_patch(output, output->size, data, size, err))
        return false;
    output->size += size;
    if (output->size - output->flushed >= WRITE_BACK_BYTES)
        start_write_back(output);
    return true;
}

bool output_close(struct output *output, struct error *err)
{
    start_write_back(output);
    int fd = output->fd;
    output->fd = -1;
    return close(fd) == 0 || error_errno(err, "cannot write %s", output->path);
}

bool disk_sync(const char *path, struct error *err)
{
    AUTO_FD int fd = open(*path ? path : ".", O_RDONLY | O_CLOEXEC);
    /* EINVAL: a filesystem, such as a Windows share, that cannot sync a directory. */
    return (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
           error_errno(err, "cannot flush %s to disk", path);
}

static bool sync_one(void *paths, size_t index, struct error *err)
{
    return disk_sync(((const char **)paths)[index], err);
}

bool disk_sync_all(struct strings paths, struct error *err)
{
    /* These threads only wait, and the disk serves many of them with one flush. */
    return parallel_run(paths.count, SYNCS_AT_ONCE, sync_one, paths.items, err);
}

bool disk_set_time(const char *path, time_t time, struct error *err)
{
    const struct timespec times[2] = {{.tv_sec = time}, {.tv_sec = time}};
    return utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW) == 0 ||
           error_errno(err, "cannot set the time of %s", path);
}

bool disk_rename(const char *from, const char *to, struct error *err)
{
    return rename(from, to) == 0 || error_errno(err, "cannot rename %s to %s", from, to);
}

bool disk_hard_link(const char *from, const char *to, struct error *err)
{
    return link(from, to) == 0 || error_errno(err, "cannot link %s to %s", from, to);
}

bool disk_symlink(const char *text, const char *path, struct error *err)
{
    return symlink(text, path) == 0 || error_errno(err, "cannot create the link %s", path);
}

bool disk_make_directory(const char *path, struct error *err)
{
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && file_type(path) == FILE_DIRECTORY))
        return true;
    return error_errno(err, "cannot create the directory %s", path);
}

bool disk_make_directories(const char *path, struct error *err)
{
    if (!*path || file_type_followed(path) == FILE_DIRECTORY)
        return true;
    SCRATCH_ARENA(scratch);
    const char *parent = path_parent(scratch, path);
    return disk_make_directories(parent, err) && disk_make_directory(path, err) &&
           disk_sync(parent, err);
}

bool disk_remove(const char *path, struct error *err)
{
    return unlink(path) == 0 || errno == ENOENT || errno == ENOTDIR ||
           error_errno(err, "cannot remove %s", path);
}

bool disk_remove_if_empty(const char *path, struct error *err)
{
    return rmdir(path) == 0 || errno == ENOENT || errno == ENOTEMPTY || errno == EEXIST ||
           errno == ENOTDIR || errno == EBUSY || error_errno(err, "cannot remove %s", path);
}

bool disk_remove_tree(const char *path, struct error *err)
{
    if (file_type(path) != FILE_DIRECTORY)
        return disk_remove(path, err);
    SCRATCH_ARENA(scratch);
    struct strings names;
    if (!file_list_directory(scratch, path, &names, err))
        return false;
    FOR_EACH (name, names)
        if (!disk_remove_tree(path_join(scratch, path, name), err))
            return false;
    return rmdir(path) == 0 || error_errno(err, "cannot remove %s", path);
}

bool disk_remove_others(const char *directory, const char *kept, const char *also_kept,
                        struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings names;
    if (!file_list_directory(scratch, directory, &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(scratch, directory, name);
        if (!path_below(text_or(kept, ""), path) && !path_below(text_or(also_kept, ""), path) &&
            !disk_remove_tree(path, err))
            return false;
    }
    return true;
}

void disk_discard(const char *path)
{
    struct error ignored;
    if (path && !disk_remove_tree(path, &ignored))
        return;
}

bool disk_write_file(const char *path, const void *data, size_t size, mode_t mode,
                     struct error *err)
{
    AUTO_OUTPUT(output);
    return output_create(&output, path, mode, err) && output_write(&output, data, size, err) &&
           output_close(&output, err);
}

bool disk_replace_file(const char *path, const void *data, size_t size, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *parent = path_parent(scratch, path);
    const char *temporary = path_join(scratch, parent, DISK_TEMPORARY_NAME);
    if (disk_remove(temporary, err) && disk_write_file(temporary, data, size, 0644, err) &&
        disk_sync(temporary, err) && disk_rename(temporary, path, err))
        return disk_sync(parent, err);
    unlink(temporary);
    return false;
}

bool disk_replace_hard_link(const char *from, const char *path, const char *workshop,
                            struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *temporary = path_join(scratch, workshop, DISK_TEMPORARY_NAME);
    return (file_same(from, path) ||
            (disk_remove(temporary, err) && disk_hard_link(from, temporary, err) &&
             disk_rename(temporary, path, err))) &&
           disk_sync(path_parent(scratch, path), err);
}

bool disk_replace_link(const char *text, const char *path, const char *workshop, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *parent = path_parent(scratch, path);
    const char *temporary = path_join(scratch, workshop, DISK_TEMPORARY_NAME);
    /* A plain rename, because NFS rejects every renameat2 flag. */
    if (disk_remove(temporary, err) && disk_symlink(text, temporary, err) &&
        disk_rename(temporary, path, err))
        return disk_sync(parent, err);
    unlink(temporary);
    return false;
}
