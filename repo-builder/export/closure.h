/* Chooses the packages that an export must carry. It runs pkgtool's own solver on the server's
 * profile, so it chooses what the server will ask for. */
#pragma once
#include "common/package/pin.h"
#include "repo-builder/export/deltas.h"
#include "repo-builder/repository/repo.h"

/* With nothing named and no profile, everything is carried. */
struct closure_request {
    struct strings operands; /* pins, and the names of host packages */
    struct strings host_names, sets, without;
    const char *profile, *lock_file; /* paths, or NULL */
    const char *python;              /* in place of the server's own; or NULL */
    const char *packaging;           /* of the driver; or NULL */
    unsigned ignored;                /* of enum machine_field */
};

struct closure_result {
    struct delta_receiver receiver; /* with the packages to carry */
    struct artifact_list artifacts;
};

MUST_CHECK bool closure_find(const struct repo *repo, const struct closure_request *request,
                             struct closure_result *result, struct error *err);
