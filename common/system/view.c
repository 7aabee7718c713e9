#include "common/system/view.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22 /* kernels before 5.14 refuse it */
#endif

static bool map(int fd, struct extent extent, struct view *view)
{
    const uint64_t lead = extent.offset % (uint64_t)sysconf(_SC_PAGESIZE);
    const size_t size = (size_t)(lead + extent.size);
    char *mapping = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, (off_t)(extent.offset - lead));
    if (mapping == MAP_FAILED)
        return false;
    *view = (struct view){.data = mapping + lead, .mapping = mapping, .mapping_size = size};
    if (madvise(mapping, size, MADV_POPULATE_READ) == 0)
        return true;
    view_close(view);
    return false;
}

bool view_open(struct extent extent, struct view *view, struct error *err)
{
    AUTO_FD int fd = -1;
    *view = (struct view){.data = ""};
    if (!extent.size)
        return true;
    if (!file_open(extent.path, &fd, NULL, err))
        return false;
    if (map(fd, extent, view))
        return true;
    view->data = view->copy = heap_alloc((size_t)extent.size);
    return file_read_at(fd, extent.path, extent.offset, view->copy, (size_t)extent.size, err);
}

void view_close(struct view *view)
{
    if (view->mapping)
        munmap(view->mapping, view->mapping_size);
    free(view->copy);
    *view = (struct view){0};
}
