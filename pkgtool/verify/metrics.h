/* The result of `verify` in Prometheus's text format, as the node exporter's textfile collector
 * reads it. */
#pragma once

#include "pkgtool/verify/verification.h"

struct verify_metrics {
    struct checks checks; /* none when it could not run */
    int exit_status;
    int64_t generation;
    double seconds;
};

/* Replaces the file in one rename, so a collector never reads half of it. */
MUST_CHECK bool metrics_write(const char *path, const struct verify_metrics *metrics,
                              struct error *err);
