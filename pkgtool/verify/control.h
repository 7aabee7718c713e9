/* The control of an experiment: a GPU stage that fails on a new generation is run on the one in
 * use. What fails the same way there is not the change's fault. */
#pragma once
#include "common/package/world.h"
#include "pkgtool/verify/verify.h"

/* Turns such failures of that toolkit among `checks` into untested ones. `in_use` may be NULL. */
MUST_CHECK bool control_excuse(const struct prefix *prefix, const struct tables *tables,
                               const struct toolkit_state *in_use,
                               const struct verify_options *options, struct checks checks,
                               struct error *err);
