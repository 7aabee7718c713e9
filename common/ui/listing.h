/* The listing of a repository's packages, which both tools print. */
#pragma once
#include "common/package/artifact.h"
#include "common/package/package.h"
#include "common/ui/ui.h"

/* Prints them with `print`, and puts them in the JSON field `key`. One that is also among
 * `artifacts` is left to their table. */
void package_table_print(struct ui *ui, const char *key, struct packages packages,
                         struct artifact_list artifacts,
                         void (*print)(struct ui *ui, const char *format, ...));

/* The listings of host packages and of sets of files, which both tools print. */
/* Prints with `print`, and fills the JSON fields "host_packages" and "files". */
void artifact_table_print(struct ui *ui, struct artifact_list list,
                          void (*print)(struct ui *ui, const char *format, ...));

/* "3 host packages and 1 file" */
const char *artifacts_count_text(struct arena *arena, struct artifact_list list);
