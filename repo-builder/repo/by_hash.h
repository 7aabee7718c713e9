/* A client that has read the old InRelease asks for the old index next, so that outlives a publish.
 */
#pragma once
#include "common/base/arena.h"

#include <stdbool.h>

/* Call it before InRelease is replaced: the grace of what that names starts now. */
void by_hash_supersede(struct arena *arena, const char *directory);
/* For a file that InRelease does not name. */
bool by_hash_is_in_grace(const char *path);
