/* A toolkit's directory, /usr/local/cuda-X.Y, and pkgtool's own folder in it. */
#pragma once
#include "common/system/file.h"
#include "pkgtool/context.h"

#define PREFIX_OWN ".pkgtool"
#define RESERVE_FILE "reserve"

struct prefix {
    const struct context *context;
    struct arena *arena;
    const char *toolkit;
    const char *path;
    /* Links of two trees at once that this run has seen to be right, so that a switch need not
     * look again. Libraries are never among them: a stray ldconfig may change those at any time. */
    struct map *settled;
};

struct prefix prefix_of(const struct context *context, const char *toolkit);
const char *prefix_public(const struct prefix *prefix, const char *path);
const char *prefix_own(const struct prefix *prefix, const char *path); /* below .pkgtool */
const char *prefix_in_tree(const struct prefix *prefix, int64_t tree, const char *path);
/* Where `path` leads, from the prefix; NULL when that is outside it. */
const char *prefix_resolve(const struct prefix *prefix, const char *path);

/* The text of the public link for `path`, which leads through .pkgtool/current. */
const char *prefix_link_text(const struct prefix *prefix, const char *path);
/* Atomically, and with no temporary name where users could see it. `path` is a full path. */
MUST_CHECK bool prefix_replace_link(const struct prefix *prefix, const char *text, const char *path,
                                    struct error *err);
bool prefix_has_our_link(const struct prefix *prefix, const char *path);
int64_t prefix_tree_in_use(const struct prefix *prefix); /* 0 when there is none */
MUST_CHECK bool prefix_list_trees(const struct prefix *prefix, struct strings *numbers,
                                  struct error *err);

/* Refuses a cuda-X.Y that is only another name of another toolkit's directory. */
MUST_CHECK bool prefix_check_not_alias(const struct prefix *prefix, struct error *err);

/* The versions of every cuda-X.Y, whoever made it. A directory with two names counts once. */
MUST_CHECK bool prefixes_list(const struct context *context, struct strings *toolkits,
                              struct error *err);
/* Adds to `world` the toolkits that something else installed. */
MUST_CHECK bool prefixes_find_foreign(const struct context *context, struct world *world,
                                      struct error *err);
