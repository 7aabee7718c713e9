/* A write to a shared file damages every stored package that has it, also those that only an older
 * generation uses. */
#pragma once

#include "pkgtool/store/tree.h"

/* In one toolkit, puts back each changed file of which any store has a sound copy, and mends the
 * trees that link to it. What was changed is kept. */
MUST_CHECK bool shared_mend(const struct prefix *prefix, const struct tables *tables,
                            struct error *err);
