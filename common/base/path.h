/* Path arithmetic; nothing here touches the disk. A "clean" path is relative and has no empty,
 * "." or ".." component; the empty string is its root. */
#pragma once
#include "common/base/arena.h"

#include <stdbool.h>

char *path_join(struct arena *arena, const char *directory, const char *name);
const char *path_name(const char *path);
char *path_parent(struct arena *arena, const char *path); /* "" for a bare name */
/* NULL when the path is absolute or climbs out of its root. */
char *path_clean(struct arena *arena, const char *path);
bool path_is_clean(const char *path); /* also: not empty, and no control characters */
/* What follows `directory` in `path`: "" when they are equal, NULL when it lies elsewhere. */
const char *path_below(const char *path, const char *directory);
/* The text of a link at `link` that leads to `target`; both are clean. */
char *path_link_text(struct arena *arena, const char *link, const char *target);
/* The reverse: the clean path that a link names, or NULL when it leaves the root. */
char *path_link_target(struct arena *arena, const char *link, const char *text);
