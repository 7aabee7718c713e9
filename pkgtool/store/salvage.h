/* .pkgtool/displaced: whatever pkgtool did not write, and found where it had to delete or replace
 * something. Call one of these before any such step. Nothing is ever deleted from there. */
#pragma once
#include "pkgtool/sysroot/prefix.h"

/* Whether `file`, at `path` below what is being salvaged, may go. */
typedef bool salvage_judge_fn(const void *context, const char *path, const char *file);

struct salvage {
    const struct prefix *prefix;
    const char *location; /* a file, a link or a directory; it stays as it is */
    const char *name;     /* the path that it is kept under */
    salvage_judge_fn *is_ours;
    const void *context;
};

/* Keeps each file there that is not ours, durably, and warns. */
MUST_CHECK bool salvage_run(const struct salvage *salvage, struct error *err);
/* The same for what differs from `original`, as after a copy that followed the links. */
MUST_CHECK bool salvage_differences(const struct prefix *prefix, const char *location,
                                    const char *original, const char *name, struct error *err);
/* Keeps one file and says nothing. `place` is where, or NULL if it was kept already. */
MUST_CHECK bool salvage_keep(const struct prefix *prefix, const char *file, const char *name,
                             const char **place, struct error *err);
