/* Where a package's directories really are in one prefix. lib64/x and targets/T/lib/x are one
 * file, by a link that a package ships or one that was there before, and in old toolkits lib64 is
 * a real directory. */
#pragma once
#include "pkgtool/store/tree.h"

struct directories {
    const struct prefix *prefix;
    const struct tree *in_use;
    bool replacing;      /* a broken foreign link is then set aside like any file */
    struct map links;    /* a directory link's path -> its entry */
    struct entries made; /* those entries; a foreign link has no owner */
    struct map resolved;
    const char *escape; /* a foreign link that leads out of the prefix */
};

/* Finds the parts' directory links. */
struct directories directories_plan(const struct prefix *prefix, const struct tree *in_use,
                                    bool replacing, struct parts parts, struct map *link_entries);
const char *directories_resolve(struct directories *directories, const char *directory);
/* Resolves all of `path` but its last name. */
const char *directories_place(struct directories *directories, const char *path);
/* What is at a resolved path and is not ours. */
enum file_type directories_foreign(const struct directories *directories, const char *path);
