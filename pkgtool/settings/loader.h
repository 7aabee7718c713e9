/* What makes the default toolkit, and no other, visible to programs: the loader cache and PATH.
 * These go by what is on the disk, and cover the modulefiles too; under --prefix there are only
 * those. `generation` is the one in use, and says whether the default was asked for. */
#pragma once
#include "pkgtool/context.h"
#include "pkgtool/store/faults.h"

/* With `run_ldconfig`, also refreshes the cache. */
MUST_CHECK bool loader_refresh(const struct context *context, const struct generation *generation,
                               bool run_ldconfig, struct error *err);
MUST_CHECK bool loader_find_faults(const struct context *context,
                                   const struct generation *generation, struct faults *faults,
                                   struct error *err);
/* Whether the cache lacks the default toolkit's directory, as after --no-ldconfig. */
bool loader_cache_is_behind(const struct context *context);
