/* Prints rows of text in aligned columns, through ui_print() or ui_say(). */
#pragma once
#include "common/ui/ui.h"

DECLARE_LIST(table_rows, struct strings);

struct table {
    struct arena *arena;
    struct table_rows rows;
    const char *indent;
};

#define TABLE_ROW(table, ...) table_add(table, (const char *const[]){__VA_ARGS__, NULL})
void table_add(struct table *table, const char *const *cells);
/* On a terminal, the last column wraps within itself. `print` is ui_print or ui_say. */
void table_print(const struct table *table, struct ui *ui,
                 void (*print)(struct ui *ui, const char *format, ...));
