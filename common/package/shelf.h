/* An index whose records are parsed only when they are asked for. A plan touches few of them, and
 * parsing 20,000 would take longer than all the rest of it. */
#pragma once
#include "common/package/package.h"

enum shelf_key {
    SHELF_NAME, /* its own, or one that it provides */
    SHELF_FAMILY,
    SHELF_LIBRARY, /* a soname or its stem */
    SHELF_TOOLKIT, /* a package or more of each toolkit; this and the next take "" */
    SHELF_ALL,
    SHELF_KEY_COUNT,
};

struct shelf;

/* `text` is borrowed. packages_parse() must have accepted it at some time: here, a record that
 * does not parse is left out. */
struct shelf *shelf_new(struct arena *arena, const char *text);
/* Adds every match that was not taken before, and perhaps a few others. */
void shelf_take(struct shelf *shelf, enum shelf_key key, const char *value,
                struct packages *packages);
