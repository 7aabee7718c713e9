/* Files for pkg-config, one for each library of a tree that a linker can name. NVIDIA ships few,
 * and those hold a fixed path. These lie inside the tree and find it from their own place, so they
 * switch with it. */
#pragma once

#include "pkgtool/store/tree.h"

#define PKG_CONFIG_DIRECTORY OWN_FILE "pkgconfig"

/* Those that are right already are left alone. */
MUST_CHECK bool pkg_config_write(const struct prefix *prefix, const struct tree *tree,
                                 struct packages packages, struct error *err);
