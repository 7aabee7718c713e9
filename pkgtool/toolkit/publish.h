/* The public face of a prefix: real directories, with one link for each file, all of which lead
 * through .pkgtool/current. One rename of that link switches the toolkit. */
#pragma once
#include "pkgtool/store/tree.h"

/* Makes `to` the tree in use. It goes by what is on the disk, so it also finishes or reverses an
 * interrupted switch between the same two trees. */
MUST_CHECK bool publish_tree(const struct prefix *prefix, const struct tree *from,
                             const struct tree *to, struct error *err);
/* Adds each public name that does not lead into the tree. */
void publish_find_faults(const struct prefix *prefix, const struct tree *tree,
                         struct faults *faults);
