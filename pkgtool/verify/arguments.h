/* Writes the probe's arguments, which kernels/protocol.h describes. */
#pragma once
#include "common/package/tables.h"

struct probe_arguments {
    struct arena *arena;
    struct strings list;
};

/* One build of a library, as it is installed. */
struct build {
    const char *path;    /* of the main library; NULL when there is none to verify */
    const char *version; /* what it must report; NULL when nothing says */
    const struct family_variant *variant;
};

void arguments_add(struct probe_arguments *arguments, const char *option, const char *value);
void arguments_add_flag(struct probe_arguments *arguments, const char *flag);
void arguments_add_family(struct probe_arguments *arguments, const struct family_facts *family,
                          struct build build);
/* For a build that pkgtool did not install, whose files no list names. */
void arguments_add_files(struct probe_arguments *arguments, const struct family_facts *family,
                         struct strings files);
