/* Fills a new database from what the prefixes hold, after the old one was lost. */
#pragma once
#include "pkgtool/context.h"

/* Does nothing unless the database has never been used and a prefix has generations. */
MUST_CHECK bool rebuild_database(struct context *context, struct error *err);
