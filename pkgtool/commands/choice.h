/* The toolkit that a command is to use: as it is now, or as a tag keeps it. */
#pragma once

#include "pkgtool/commands/commands.h"
#include "pkgtool/settings/environment.h"

struct toolkit_choice {
    struct prefix prefix;
    int64_t tree;
    struct packages packages;
    bool is_foreign;      /* another installer's CUDA lies under the tree */
    const char *tag_path; /* NULL without --tag */
};

/* `named` is the operand X.Y, or NULL for the default. */
MUST_CHECK bool choose_toolkit(const struct invocation *call,
                               const struct installation *installation, const char *named,
                               struct toolkit_choice *choice, struct error *err);
