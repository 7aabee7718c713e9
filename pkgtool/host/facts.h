/* The facts of the machine that pkgtool runs on, whatever --root says; or those of a profile. */
#pragma once
#include "common/base/event.h"
#include "common/package/package.h"

struct host {
    struct arena *arena;
    struct events *events;
    const char *top;          /* /proc, /sys and /lib/modules are read below it */
    const char *profile_path; /* a file that stands in for looking; or NULL */
    json_t *profile;          /* once it was asked for */
};

void host_close(struct host *host); /* accepts NULL */
/* Read or gathered once. The host owns the result. */
MUST_CHECK bool host_profile(struct host *host, json_t **profile, struct error *err);
/* Whether programs of a toolkit with these packages need its compat folder on this machine. */
bool host_needs_compat(struct host *host, struct packages packages);

/* The loaded kernel module's version, with /sys and /proc below `top`; or NULL. */
const char *facts_driver_version(struct arena *arena, const char *top);
