/* Who asked for a change, and what came of it, for syslog and the history. */
#pragma once
#include "common/cli/cli.h"

/* The user who logged in, even behind sudo or su. */
const char *audit_user(struct arena *arena);
/* `err` is NULL on success. */
void audit_log(const char *program, const struct invocation *call, const struct error *err);
