/* Which running programs have which files mapped. Without root, only the user's own are seen. */
#pragma once
#include "common/base/list.h"

#include <stdint.h>

struct mapping {
    const char *program; /* "python (pid 4711)" */
    const char *path;    /* as that process sees it, which in a container is not as we do */
    uint64_t inode;
};
DECLARE_LIST(mappings, struct mapping);

struct mappings processes_mappings(struct arena *arena);
/* Adds the programs that have mapped any of `files`. */
void mappings_find_users(struct arena *arena, struct mappings mappings, struct strings files,
                         struct strings *programs);
