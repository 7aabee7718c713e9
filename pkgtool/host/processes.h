/* Which running programs have which files mapped. Without root, only the user's own are seen. */
#pragma once
#include "common/base/list.h"

#include <stdint.h>

/* Names the generation that `exec` bound a program to. */
#define BOUND_VARIABLE "PKGTOOL_GENERATION"

struct mapping {
    const char *program; /* "python (pid 4711)" */
    const char *path;    /* as that process sees it, which in a container is not as we do */
    uint64_t inode;
};
DECLARE_LIST(mappings, struct mapping);

struct mappings processes_mappings(struct arena *arena);
/* As if each bound program had mapped its generation's list, since it may load nothing yet. */
void mappings_add_bound(struct arena *arena, struct mappings *mappings);
/* Adds the programs that have mapped any of `files`. */
void mappings_find_users(struct arena *arena, struct mappings mappings, struct strings files,
                         struct strings *programs);
