/* .pkgtool/aside: foreign files that conflict with the tree in use, under their own paths. A file
 * leaves only by returning to its place; a second file for one path goes to .pkgtool/displaced.
 *
 * During a switch, the tree on the file's side of it holds a placeholder, which is a second name
 * for that file, and the public name is one of our links. So the file comes and goes with the same
 * rename as the rest. Each step can be repeated after a crash. */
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
