/* Turns a run of pkgtool-probe into checks. kernels/report.h has its protocol. */
#pragma once
#include "pkgtool/verify/verification.h"

struct probe_request {
    const char *toolkit;
    struct strings arguments;
    struct strings directories; /* where it may find libraries */
    int step_seconds;           /* 0 for the default */
};

MUST_CHECK bool probe_run(struct arena *arena, const struct probe_request *request,
                          struct checks *checks, struct error *err);
