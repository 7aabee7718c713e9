/* The permissions of a toolkit, which a copy or a restore often changes. */
#pragma once
#include "pkgtool/store/tree.h"

mode_t modes_of_file(const struct entry *entry);
/* Whether `file` should be executable, and is not even for its owner. That alone is damage. */
bool modes_cannot_run(const char *file, const struct entry *entry);
/* Adds each other mode that keeps users out, or lets them in. */
MUST_CHECK bool modes_find_faults(const struct prefix *prefix, const struct tree *tree,
                                  struct faults *faults, struct error *err);
MUST_CHECK bool modes_mend(const struct prefix *prefix, const struct tree *tree, struct error *err);
