/* A directory that only this user can enter. It is removed at the end of the block, on every path.
 */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"

/* `parent` is NULL for the temporary directory. */
MUST_CHECK bool scratch_make(struct arena *arena, const char *parent, const char *purpose,
                             const char **path, struct error *err);
const char *scratch_place_for_large_files(void); /* not /tmp, which is often in memory */
void scratch_remove(const char **path);
#define AUTO_SCRATCH CLEANUP(scratch_remove)
