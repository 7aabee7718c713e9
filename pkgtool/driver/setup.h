/* What NVIDIA's installer needs of this machine. solver/driver.h judges it. */
#pragma once
#include "pkgtool/sysroot/sysroot.h"
#include "solver/driver_setup.h"

/* /proc, /sys and /lib/modules are read below `top`. */
struct driver_setup driver_setup_gather(const struct sysroot *sysroot, const char *top);
/* Programs that hold a GPU open, but for the services that are stopped anyway. */
struct strings driver_users(const struct sysroot *sysroot, const char *top);
