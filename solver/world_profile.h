/* What a profile says is installed: its fields "toolkits" and "installed". */
#pragma once
#include "common/package/world.h"

json_t *world_to_profile(const struct world *world);
/* A profile that lists toolkits replaces what was found of other installers' work. */
void world_take_foreign(struct arena *arena, const json_t *profile, struct world *world);
/* A package without its record, as in a profile written by hand, must be among `known`. */
MUST_CHECK bool world_from_profile(struct arena *arena, const json_t *profile,
                                   struct packages known, struct world *world, struct error *err);
