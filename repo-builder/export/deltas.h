/* Makes the deltas of an export. The repository must still have the packages that a server has,
 * since their files are the bases. */
#pragma once

#include "common/package/delta.h"
#include "repo-builder/repository/repo.h"

/* What one server has, and what it is to get. */
struct delta_receiver {
    struct packages installed, coming;
    int delta_format; /* the latest that its pkgtool applies; 0 for none */
    bool has_pkgtool, needs_long_part_names;
};
DECLARE_LIST(delta_receivers, struct delta_receiver);

struct delta_making {
    const struct repo *repo;
    struct delta_receivers receivers;
    const char *directory; /* the deltas are written below it, as in a repository */
    unsigned jobs;
};

/* Gives no delta for a package that is better carried whole. */
MUST_CHECK bool deltas_make(const struct delta_making *making, const struct package *package,
                            struct deltas *deltas, struct error *err);

/* Writes it below `into`. The files are unpacked in the making's own directory meanwhile. */
MUST_CHECK bool delta_make_compact(const struct delta_making *making, const struct package *package,
                                   const char *into, struct delta *delta, struct error *err);

/* One file of a delta. With no base, `base_sha256` is NULL and `base` is empty. */
struct delta_source {
    const char *sha256, *base_sha256;
    struct extent file, base;
};
DECLARE_LIST(delta_sources, struct delta_source);

/* Writes it below `directory`, and fills `delta` in but for its package and its format. */
MUST_CHECK bool delta_write(struct arena *arena, const char *directory,
                            struct delta_sources sources, unsigned jobs, struct delta *delta,
                            struct error *err);
