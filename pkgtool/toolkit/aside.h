/* .pkgtool/aside: conflicts that wait to come back, under their own paths. Nothing is ever deleted
 * from here but by returning it; a second file for one path goes to .pkgtool/displaced for good.
 *
 * While a switch is under way, a conflicting file is a "placeholder" in the tree on its side of the
 * switch, and its public name is one of our links. So it comes and goes with the same rename as the
 * rest. Each step can be repeated after a crash. */
#pragma once
#include "pkgtool/store/tree.h"

MUST_CHECK bool aside_list(const struct prefix *prefix, struct strings *paths, struct error *err);
const char *aside_path(const struct prefix *prefix, const char *path);

/* Keeps the public file safe, durably, and leaves it where it is. */
MUST_CHECK bool aside_keep(const struct prefix *prefix, const char *path, bool displaced,
                           struct error *err);
/* These two do nothing where the tree has a file of its own. */
MUST_CHECK bool aside_add_placeholder(const struct prefix *prefix, const struct tree *tree,
                                      const char *path, struct error *err);
MUST_CHECK bool aside_remove_placeholder(const struct prefix *prefix, const struct tree *tree,
                                         const char *path, struct error *err);
/* Puts the file back under its public name, durably; aside_forget() then drops the spare. */
MUST_CHECK bool aside_restore(const struct prefix *prefix, const char *path, bool may_replace,
                              struct error *err);
MUST_CHECK bool aside_forget(const struct prefix *prefix, const char *path, struct error *err);
