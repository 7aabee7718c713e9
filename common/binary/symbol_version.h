/* ELF symbol versions, such as GLIBCXX_3.4.30. A library that offers one of a series offers the
 * earlier ones too, so only the newest of each is kept. A "soname:" may stand before them. */
#pragma once
#include "common/base/list.h"

void symbol_versions_add(struct arena *arena, struct strings *versions, const char *version);
/* The one of the same series, or NULL. */
const char *symbol_versions_find(struct strings versions, const char *version);
bool symbol_version_covers(const char *offered, const char *needed); /* both of one series */
