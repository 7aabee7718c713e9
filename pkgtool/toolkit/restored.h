/* What a restore or a copy leaves in a toolkit: links of another generation, and copies where links
 * were. */
#pragma once
#include "pkgtool/store/tree.h"

/* Our links that `tree` does not have, and that therefore lead nowhere. */
MUST_CHECK bool restored_find_dangling(const struct prefix *prefix, const struct tree *tree,
                                       struct strings *paths, struct error *err);
MUST_CHECK bool restored_remove_dangling(const struct prefix *prefix, const struct tree *tree,
                                         struct error *err);
/* Makes "current" a link again. Call it before the tree is mended. */
MUST_CHECK bool restored_relink_current(const struct prefix *prefix, int64_t tree,
                                        struct error *err);
/* The same for each public name that is a copy of what it should lead to. */
MUST_CHECK bool restored_relink_names(const struct prefix *prefix, const struct tree *tree,
                                      struct error *err);
