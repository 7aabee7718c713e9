/* Forward compatibility: cuda-compat holds a newer driver's libraries, which run a toolkit on an
 * older kernel module. They fail on a newer module, so they are used only where they are needed. */
#pragma once
#include "common/package/package.h"

#define COMPAT_PREFIX "cuda-compat-"
#define COMPAT_DIRECTORY "compat"

bool package_is_compat(const struct package *package);
struct package *packages_find_compat(struct packages packages); /* or NULL */
/* The driver branch from which `compat` is not needed; 0 when its version does not tell. */
unsigned long compat_branch(const struct package *compat);
/* `driver` is the kernel module's version, or NULL when that is not known. */
bool compat_is_needed(const struct package *compat, const char *driver);
