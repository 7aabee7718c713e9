/* Finds and mends damage in place. Each step only ever improves things, so it needs no journal. */
#pragma once
#include "pkgtool/change/installation.h"
#include "pkgtool/store/tags.h"
#include "pkgtool/store/tree.h"

/* Hashes every file of a toolkit, and looks at every public name. */
MUST_CHECK bool repair_inspect(const struct installation *installation,
                               const struct toolkit_state *state, struct faults *faults,
                               struct error *err);
/* Links come from the store, and content from the repositories, read only if needed. */
MUST_CHECK bool repair_toolkit(struct installation *installation, const struct toolkit_state *state,
                               struct error *err);

/* The same two for a tagged tree, which programs use too. */
void repair_inspect_tag(const struct installation *installation, const struct tag *tag,
                        struct faults *faults);
MUST_CHECK bool repair_tag(struct installation *installation, const struct tag *tag,
                           struct error *err);
