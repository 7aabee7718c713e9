/* What is no part of CUDA never enters a toolkit by accident: from there, it would come before the
 * system's own copy on every PATH and in the loader cache. */
#pragma once
#include "solver/core/catalog.h"

enum belonging {
    BELONGS_TO_CUDA,   /* it is part of the stack, or built on it */
    BELONGS_UNKNOWN,   /* nothing shows */
    BELONGS_TO_SYSTEM, /* such as make or zlib */
};

enum belonging belonging_of(const struct resolver *resolver, const struct package *package);
/* "libcublasLt.so.13" is of the family "cuda". */
const char *library_family(const struct resolver *resolver, const char *soname);
