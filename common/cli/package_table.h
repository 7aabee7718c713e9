/* The listing of a repository's packages, which both tools print. */
#pragma once
#include "common/cli/ui.h"
#include "common/package/package.h"

/* Prints them with `print`, and puts them in the JSON field `key`. */
void package_table_print(struct ui *ui, const char *key, struct packages packages,
                         void (*print)(struct ui *ui, const char *format, ...));
