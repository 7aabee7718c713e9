/* Trees describe themselves, and programs use them whatever the database says. So where the two
 * differ, as after either was lost or restored alone, the database follows the toolkits. */
#pragma once
#include "pkgtool/context.h"

/* Adopts trees that the database does not know, and makes what is in use the current generation.
 * If the database has changed meanwhile, it does nothing and sets `stale`. */
MUST_CHECK bool reconcile(struct context *context, bool *stale, struct error *err);
