/* What makes the default toolkit, and no other, visible to programs: the loader cache and PATH. */
#pragma once
#include "pkgtool/context.h"

/* Goes by what is on the disk, and keeps the modulefiles current too. With `run_ldconfig`, also
 * refreshes the cache. Under --prefix there are only the modulefiles. */
MUST_CHECK bool loader_refresh(const struct context *context, bool run_ldconfig, struct error *err);
