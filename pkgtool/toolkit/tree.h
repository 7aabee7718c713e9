/* .pkgtool/<N>: the merged files of a toolkit's packages, as hard links into the store. */
#pragma once
#include "pkgtool/toolkit/store.h"

/* No path in it passes through a link. */
struct tree {
    int64_t number;         /* 0 is the empty tree */
    struct entries entries; /* parents first */
    struct map by_path;
};

/* A package, with its list from the store or the repository. */
struct part {
    struct package *package;
    struct entries entries;
    bool in_store;
};
DECLARE_LIST(parts, struct part);

/* merge.c. Lays the parts out in this prefix, writing nothing. A clash is ERROR_UNSATISFIABLE. */
MUST_CHECK bool tree_merge(const struct prefix *prefix, const struct tree *in_use,
                           struct parts parts, struct tree *tree, struct error *err);

MUST_CHECK bool tree_write(const struct prefix *prefix, const struct tree *tree,
                           struct packages packages, struct error *err);
MUST_CHECK bool tree_read(const struct prefix *prefix, int64_t number, struct tree *tree,
                          struct error *err);
/* Deletes a tree that is not in use, and whatever in the prefix only it needed. */
MUST_CHECK bool tree_discard(const struct prefix *prefix, int64_t number, struct error *err);

/* NULL also for a directory or directory link that was there before. */
const struct entry *tree_owned(const struct tree *tree, const char *path);
/* Where "lib64" or "include" really is. */
const char *tree_directory(const struct tree *tree, const char *name);
/* The text of an entry's link inside the tree; NULL unless it is a link. */
const char *tree_link_text(const struct prefix *prefix, const struct tree *tree,
                           const struct entry *entry);

enum scrutiny { HASH_IF_TOUCHED, HASH_EVERYTHING };
/* One sentence for each file or link of the tree that is not as it was written. */
struct strings tree_faults(const struct prefix *prefix, const struct tree *tree,
                           enum scrutiny scrutiny);
