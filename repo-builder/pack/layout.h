/* Where a package's files go in a toolkit. */
#pragma once
#include "common/format/file_list.h"
#include "common/package/tables.h"
#include "repo-builder/input/member.h"

/* The toolkit whose directory the members lie in ("13.0"), or NULL. */
const char *layout_toolkit(struct arena *arena, struct members members);
/* Why a package with these members cannot live in a toolkit, or NULL. */
const char *layout_obstacle(struct members members);
/* `overlap` is set to a path that two different members would take. */
MUST_CHECK bool layout_entries(struct arena *arena, struct members members, struct entries *entries,
                               const char **overlap, struct error *err);
/* Adds the links that ldconfig and update-alternatives would have made, and those that put
 * the programs of the package's family into bin. Needs the sonames. */
void layout_derive_links(struct arena *arena, const struct tables *tables, const char *family,
                         struct entries *entries);
