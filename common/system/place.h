/* A name in an open directory. The disk layer acts on these and never on paths, so that a link that
 * another user plants or swaps cannot lead root elsewhere. */
#pragma once
#include "common/base/error.h"

struct place {
    int directory;
    const char *name; /* points into the path */
};

void place_cleanup(const struct place *place);
#define AUTO_PLACE(name) CLEANUP(place_cleanup) struct place name = {.directory = -1}

/* Opens the directory that `path` lies in. */
MUST_CHECK bool place_open(const char *path, struct place *place, struct error *err);
/* Root follows a link that another user could have made only to a directory of that user. */
MUST_CHECK bool place_open_directory(const char *path, int *fd, struct error *err);
