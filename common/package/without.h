/* --without: patterns of the components that a toolkit's pin leaves out. */
#pragma once

#include "common/base/error.h"
#include "common/base/list.h"

/* In a pin's text, the patterns follow this, with commas between them. */
#define WITHOUT_MARK "/without="
#define WITHOUT_MATCHES_NOTHING "--without %s matches no component of that toolkit"

/* `text` may hold several, with commas between them. A bad one is ERROR_USAGE. */
MUST_CHECK bool without_add(struct arena *arena, const char *text, struct strings *patterns,
                            struct error *err);

/* "nsight" and "nsight*" both match nsight-compute-12.8 and cuda-nsight-12-8, and "npp" matches
 * libnpp-dev-12-8. Each pattern that matches is added to `matched`, unless that is NULL. */
bool without_matches(struct arena *arena, struct strings patterns, const char *component,
                     struct strings *matched);
bool without_needs_toolkit(struct error *err); /* sets the error, and returns false */
