/* A file being written. */
#include "common/system/disk.h"

#include "common/system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { WRITE_BACK_BYTES = 8 << 20 };

void output_cleanup(struct output *output)
{
    file_cleanup(&output->fd);
    output->fd = -1;
}

bool output_create(struct output *output, const char *path, mode_t mode, struct error *err)
{
    *output = (struct output){.path = path, .durable = true};
    return disk_open(path, O_WRONLY | O_CREAT | O_EXCL, mode, &output->fd, err);
}

bool output_continue(struct output *output, const char *path, struct error *err)
{
    struct stat status;
    *output = (struct output){.path = path};
    if (!disk_open(path, O_WRONLY | O_CREAT, 0644, &output->fd, err))
        return false;
    if (fstat(output->fd, &status) < 0)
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
