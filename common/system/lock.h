/* An exclusive lock that ends with its descriptor or its process. */
#pragma once
#include "common/base/error.h"

#include <sys/types.h>

/* Unless `wait` is set, a lock that is held is ERROR_BUSY, with the holder's pid. */
MUST_CHECK bool lock_take(const char *path, mode_t mode, bool wait, int *fd, struct error *err);
