/* Ctrl-C and its kin become an ordinary error, so that a change undoes itself. A second signal
 * kills at once, which the journal covers. */
#pragma once
#include "common/base/error.h"

void interrupt_catch(void);
MUST_CHECK bool interrupt_check(struct error *err); /* fails once a signal has come */
