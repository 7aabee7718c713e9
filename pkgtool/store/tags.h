/* A tag names a generation, and keeps it from gc. In each toolkit it is the link
 * .pkgtool/tags/NAME to that generation's tree, so it needs no database, also on a node that only
 * mounts the toolkits. */
#pragma once

#include "pkgtool/sysroot/prefix.h"

/* One toolkit's part of a tag. */
struct tag {
    const char *name, *toolkit;
    int64_t generation, tree;
};
DECLARE_LIST(tags, struct tag);

bool tag_name_is_valid(const char *name);
const char *tag_path(const struct prefix *prefix, const char *name);
/* Those of every toolkit, the oldest toolkit first. */
MUST_CHECK bool tags_read(const struct sysroot *sysroot, struct tags *tags, struct error *err);
/* The names of those on a generation. */
struct strings tags_on(struct arena *arena, struct tags tags, int64_t generation);

/* Hold the lock. The first replaces a tag of that name. */
MUST_CHECK bool tag_write(const struct sysroot *sysroot, const struct tag *tag, struct error *err);
MUST_CHECK bool tag_delete(const struct sysroot *sysroot, const struct tag *tag, struct error *err);
