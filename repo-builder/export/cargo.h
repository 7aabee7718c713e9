/* What an export carries: the union of what several servers need, less what a mirror has, and as
 * deltas or compact where that is asked for. */
#pragma once

#include "repo-builder/export/closure.h"

struct cargo_request {
    struct closure_request closure;                /* but for its profile and lock file */
    struct strings profiles, lock_files, listings; /* paths */
    bool makes_deltas, is_compact;
    const char *scratch; /* a directory for either */
    unsigned jobs;
};

struct cargo {
    struct inventory inventory;
    uint64_t saved_bytes;
    bool has_long_part_names;
    bool is_trip;          /* which is meant to replace the one before */
    bool may_lack_pkgtool; /* some server, for all that its profile says */
};

/* Adds each package in the smallest form that the request allows and its receivers take. Only
 * the request's forms, scratch and jobs count. `artifacts` will go too. */
MUST_CHECK bool cargo_load(const struct repo *repo, const struct cargo_request *request,
                           struct delta_receivers receivers, struct packages packages,
                           struct artifact_list artifacts, struct cargo *cargo, struct error *err);
MUST_CHECK bool cargo_find(const struct repo *repo, const struct cargo_request *request,
                           struct cargo *cargo, struct error *err);
