/* The variables that choose a toolkit, for `env`, `exec` and the modulefiles alike. They are those
 * of EasyBuild's and Spack's CUDA modules, less the ones that are named after those tools. */
#pragma once

#include "pkgtool/sysroot/prefix.h"

/* Each path is the toolkit's directory, or lies below it. */
struct toolkit_paths {
    const char *home;   /* what CUDA_HOME is */
    const char *tree;   /* what leads to pkgtool's files; NULL when there are none */
    bool tree_is_apart; /* `home` is another installer's toolkit, and the tree goes before it */
};

struct variable {
    const char *name;
    struct strings paths;
    bool is_search_path; /* they go in front of its value, and do not replace it */
};
DECLARE_LIST(variables, struct variable);

struct toolkit_paths environment_public_paths(const struct prefix *prefix);
/* Through one tree, whatever is in use later. */
struct toolkit_paths environment_fixed_paths(const struct prefix *prefix, const char *tree,
                                             bool is_foreign);
struct variables environment_of(struct arena *arena, struct toolkit_paths paths);
/* For the front of LD_LIBRARY_PATH, on a machine whose driver needs it. */
const char *environment_compat(struct arena *arena, struct toolkit_paths paths);
