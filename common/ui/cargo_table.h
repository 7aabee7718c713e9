/* The listings of host packages and of sets of files, which both tools print. */
#pragma once

#include "common/package/cargo.h"
#include "common/ui/ui.h"

/* Prints with `print`, and fills the JSON fields "host_packages" and "files". */
void cargo_table_print(struct ui *ui, struct cargo_list list,
                       void (*print)(struct ui *ui, const char *format, ...));

/* "3 host packages and 1 file" */
const char *cargo_count_text(struct arena *arena, struct cargo_list list);
