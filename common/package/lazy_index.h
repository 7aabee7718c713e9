/* An index whose records are parsed only when they are asked for. A plan touches few of them, and
 * parsing 20,000 would take longer than all the rest of it. */
#pragma once
#include "common/package/package.h"

enum lookup_key {
    LOOKUP_NAME, /* its own, or one that it provides */
    LOOKUP_FAMILY,
    LOOKUP_LIBRARY, /* a soname or its stem */
    LOOKUP_TOOLKIT, /* a package or more of each toolkit; this and the next take "" */
    LOOKUP_ALL,
    LOOKUP_KEY_COUNT,
};

struct lazy_index;

/* `text` is borrowed. packages_parse() must have accepted it at some time: here, a record that
 * does not parse is left out. */
struct lazy_index *lazy_index_new(struct arena *arena, const char *text);
/* Adds every match that was not taken before, and perhaps a few others. */
void lazy_index_take(struct lazy_index *index, enum lookup_key key, const char *value,
                     struct packages *packages);
