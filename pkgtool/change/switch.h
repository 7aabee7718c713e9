/* Moves the visible system from one side of a journal to the other. */
#pragma once
#include "pkgtool/change/change.h"

MUST_CHECK bool switch_forward(const struct change *change, struct error *err);
/* Returns every toolkit to the old side, discards what the change built, and ends the journal.
 * It serves a change that failed and one that was killed, and may itself be interrupted. */
MUST_CHECK bool switch_undo(const struct installation *installation, const struct journal *journal,
                            struct error *err);
