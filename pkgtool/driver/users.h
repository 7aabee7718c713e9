/* Finds the programs that keep the driver from being unloaded. Without root, only the user's own
 * are seen. */
#pragma once
#include "pkgtool/sysroot/sysroot.h"

/* Those that hold a GPU open, as "python (pid 4711)", but for the services that installer.h stops.
 * /proc is read below `top`. */
struct strings driver_users(const struct sysroot *sysroot, const char *top);
