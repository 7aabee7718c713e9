/* Runs pkgtool-probe, which may abort or hang without harm. kernels/report.h has its protocol. */
#pragma once
#include "common/cli/cli.h"
#include "pkgtool/verify/verification.h"

/* The probe finds libraries only in `directories`, beside the driver and in the system's places. */
MUST_CHECK bool probe_run(const struct invocation *call, const char *toolkit,
                          struct strings arguments, struct strings directories,
                          struct checks *checks, struct error *err);
/* The "gpus" of a profile; empty when the driver does not answer. */
json_t *probe_list_gpus(struct arena *arena);
/* The directories of LD_LIBRARY_PATH that hold a driver, as in a container. */
struct strings probe_driver_directories(struct arena *arena);
