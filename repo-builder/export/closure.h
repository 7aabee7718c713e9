/* Which packages an export must carry. It solves as pkgtool will on the server. */
#pragma once
#include "common/package/pin.h"
#include "repo-builder/repo/repo.h"

/* Goes by `pins`, --lock and --for; with none of them, it is everything. */
MUST_CHECK bool closure_find(const struct repo *repo, const struct invocation *call,
                             struct pins pins, struct packages *packages, struct error *err);
