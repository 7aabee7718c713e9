/* Sends each attempted change to syslog: who asked for it, and what came of it. */
#pragma once
#include "common/cli/cli.h"

/* `err` is NULL on success. */
void audit_log(const char *program, const struct invocation *call, const struct error *err);
