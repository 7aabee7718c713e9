/* Moves what programs see from one side of a journal to the other: each toolkit, then the default
 * link, then the settings. Both directions go by the disk, so either can be run again after a
 * crash. */
#pragma once
#include "pkgtool/change/change.h"

MUST_CHECK bool switch_forward(const struct change *change, struct error *err);
/* Returns every toolkit to the old side, discards what the change built, and ends the journal.
 * It serves a change that failed and one that was killed, and may itself be interrupted. */
MUST_CHECK bool switch_undo(const struct installation *installation, const struct journal *journal,
                            struct error *err);
