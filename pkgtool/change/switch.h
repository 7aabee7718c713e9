/* Moves the visible system from one side of a journal to the other. */
#pragma once
#include "pkgtool/context.h"

MUST_CHECK bool switch_forward(const struct context *context, const struct journal *journal,
                               const struct generation *target, struct error *err);
/* Returns every toolkit to the old side, discards what the change built, and ends the journal.
 * It serves a change that failed and one that was killed, and may itself be interrupted. */
MUST_CHECK bool switch_undo(const struct context *context, const struct journal *journal,
                            struct error *err);
