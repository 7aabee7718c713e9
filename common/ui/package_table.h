/* The listing of a repository's packages, which both tools print. */
#pragma once
#include "common/package/package.h"
#include "common/ui/ui.h"

/* Prints them with `print`, and puts them in the JSON field `key`. */
void package_table_print(struct ui *ui, const char *key, struct packages packages,
                         void (*print)(struct ui *ui, const char *format, ...));
