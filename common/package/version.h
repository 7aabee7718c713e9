/* Versions, ordered as dpkg orders them. */
#pragma once
#include "common/base/arena.h"

#include <stdbool.h>

bool version_is_valid(const char *version);
int version_compare(const char *left, const char *right);
int version_compare_items(const void *left, const void *right); /* for LIST_SORT */
/* Whole components from the left: 9.18.1.3 starts with 9.18, but not with 9.1. */
bool version_starts_with(const char *version, const char *prefix);
/* "1:9.18.1-2+cuda13.0" has the upstream version "9.18.1" and the revision "2". A version with no
 * revision has revision "1". */
const char *version_upstream(struct arena *arena, const char *version);
const char *version_revision(struct arena *arena, const char *version);
unsigned long version_epoch(const char *version); /* 0 where there is none */
const char *version_head(struct arena *arena, const char *version, int components);
/* A component's value, or 0 where there is none. */
unsigned long version_component(const char *version, int index);
bool version_is_dotted(const char *text, int fewest, int most); /* numbers and dots alone */
