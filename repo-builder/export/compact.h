/* Compact packages. Packing one is slow, so the repository keeps it for later exports. */
#pragma once
#include "repo-builder/export/deltas.h"

/* Gives one delta, or none for a package that is better carried whole. What the repository cannot
 * keep is written below the making's directory. */
MUST_CHECK bool compact_find(const struct delta_making *making, const struct package *package,
                             struct deltas *deltas, struct error *err);
