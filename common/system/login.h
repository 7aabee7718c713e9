/* Who is behind this run, for the history and for syslog. */
#pragma once
#include "common/base/arena.h"

/* The user who logged in, also after sudo. */
const char *login_name(struct arena *arena);
