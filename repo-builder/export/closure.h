/* Chooses the packages that an export must carry. It runs pkgtool's own solver on the server's
 * profile, so it chooses what the server will ask for. */
#pragma once
#include "common/package/pin.h"
#include "repo-builder/repo/repo.h"

/* With no pin, lock file or profile, everything is carried. */
struct closure_request {
    struct pins pins;
    const char *profile, *lock_file; /* paths, or NULL */
    unsigned ignored;                /* of enum machine_field */
};

MUST_CHECK bool closure_find(const struct repo *repo, const struct closure_request *request,
                             struct packages *packages, struct error *err);
