/* What NVIDIA's installer needs of this machine. solver/driver.h judges it. */
#pragma once
#include "common/base/json.h"
#include "pkgtool/sysroot/sysroot.h"

/* A profile's "driver_setup". /proc, /sys and /lib/modules are read below `top`. */
json_t *driver_setup_gather(const struct sysroot *sysroot, const char *top);
/* Programs that hold a GPU open, but for the services that are stopped anyway. */
struct strings driver_users(const struct sysroot *sysroot, const char *top);
