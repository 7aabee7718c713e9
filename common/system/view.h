/* Part of a file as memory, without a copy where the kernel allows that. */
#pragma once

#include "common/system/file.h"

struct view {
    const char *data;
    void *mapping, *copy; /* one of them holds the data */
    size_t mapping_size;
};
#define AUTO_VIEW(name) __attribute__((cleanup(view_close))) struct view name = {0}

/* All of it is read at once, so a bad sector or a short file is an error here and no signal later.
 */
MUST_CHECK bool view_open(struct extent extent, struct view *view, struct error *err);
void view_close(struct view *view);
