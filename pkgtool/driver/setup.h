/* What NVIDIA's installer needs of this machine. solver/driver.h judges it. */
#pragma once
#include "pkgtool/context.h"

/* A profile's "driver_setup". It honours --facts-from. */
json_t *driver_setup_gather(const struct context *context);
/* Programs that hold a GPU open, but for the services that are stopped anyway. */
struct strings driver_users(const struct context *context);
