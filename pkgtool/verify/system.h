/* Verifies a cuDNN and an NCCL that apt or dnf put under /usr. */
#pragma once
#include "common/package/world.h"
#include "pkgtool/sysroot/sysroot.h"
#include "pkgtool/verify/verify.h"

/* Adds no check when there is neither. They may use the libraries of the toolkits in `world`. */
MUST_CHECK bool verify_system(struct arena *arena, const struct sysroot *sysroot,
                              const struct tables *tables, const struct world *world,
                              const struct verify_options *options, struct checks *checks,
                              struct error *err);
