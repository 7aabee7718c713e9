/* Runs pkgtool-probe, which may abort or hang without harm. kernels/report.h has its protocol. */
#pragma once
#include "common/cli/cli.h"
#include "pkgtool/verify/verification.h"
#include "solver/machine.h"

/* The probe finds libraries only in `directories`, beside the driver and in the system's places. */
MUST_CHECK bool probe_run(const struct invocation *call, const char *toolkit,
                          struct strings arguments, struct strings directories,
                          struct checks *checks, struct error *err);

/* What libcuda says; nothing when it is absent or does not answer. */
struct driver_answer {
    const char *cuda; /* the newest toolkit that it was made for, as "12.2" */
    struct gpus gpus;
};
struct driver_answer probe_ask_driver(struct arena *arena);
/* The directories of LD_LIBRARY_PATH that hold a driver, as in a container. */
struct strings probe_driver_directories(struct arena *arena);
