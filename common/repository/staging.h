/* Replaces a directory with one that is filled beside it, so that its name never holds a partial
 * copy. A crash may leave the name absent, and a staged directory that the next run clears. */
#pragma once
#include "common/base/error.h"

/* Makes `staged`, fills it, and syncs what it wrote. */
typedef bool staging_fill_fn(void *context, const char *staged, struct error *err);

/* The staged directory's name is fixed, so hold a lock. A failure removes it. */
MUST_CHECK bool staging_replace(const char *directory, staging_fill_fn *fill, void *context,
                                struct error *err);
