/* A private directory that lasts until the end of a block. */
#pragma once
#include "common/base/arena.h"
#include "common/base/error.h"

/* `parent` is NULL for the temporary directory. */
MUST_CHECK bool scratch_make(struct arena *arena, const char *parent, const char *purpose,
                             const char **path, struct error *err);
void scratch_remove(const char **path);
#define AUTO_SCRATCH CLEANUP(scratch_remove)
