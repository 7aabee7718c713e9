/* The facts of this machine, as a JSON profile. They are the host's, whatever --root says. */
#pragma once
#include "pkgtool/context.h"

/* From the file that --profile names, or else by looking. The caller owns the result. */
MUST_CHECK bool facts_gather(const struct context *context, json_t **profile, struct error *err);

/* Whether programs of a toolkit with these packages need its compat folder on this machine. */
bool facts_need_compat(const struct context *context, struct packages packages);

/* Where /proc, /sys and /lib/modules are read: "/", or what --facts-from names. */
const char *facts_top(const struct context *context);
/* The loaded kernel module's version, with /sys and /proc below `top`; or NULL. */
const char *facts_driver_version(struct arena *arena, const char *top);
