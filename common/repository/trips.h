/* What a site's repository signs beside its packages: each group's lock, and a record of each trip.
 */
#pragma once
#include "common/package/site_lock.h"
#include "common/repository/inventory.h"

DECLARE_LIST(signed_files, struct signed_file);

struct trip {
    uint64_t number;
    uint64_t serial; /* of the index that it carried */
    const char *time, *user, *note;
    bool is_for_mirror;
    struct strings changes;
    /* For the latest trip, all that it carries. For an earlier one, what a mirror should still have
     * from it. */
    struct signed_files files;
    struct signed_files compact; /* the packages that some of the latest trip's files stand for */
};
DECLARE_LIST(trips, struct trip);

char *trips_text(struct arena *arena, struct trips trips);
/* Anything malformed is ERROR_INPUT. */
MUST_CHECK bool trips_parse(struct arena *arena, const char *text, struct trips *trips,
                            struct error *err);
struct trip *trips_latest(struct trips trips); /* or NULL */
/* Its files as if none were compact. */
struct signed_files trip_contents(struct arena *arena, const struct trip *trip);
json_t *trip_json(const struct trip *trip); /* without its files */

/* Both are empty for a repository that is no site's. */
MUST_CHECK bool index_read_trips(struct arena *arena, const struct index *index,
                                 struct trips *trips, struct error *err);
MUST_CHECK bool index_read_site(struct arena *arena, const struct index *index,
                                struct group_locks *groups, struct error *err);

/* Adds all of the index that the lock names, which is what a server with nothing needs. */
void inventory_add_locked(struct inventory *inventory, const struct index *index,
                          const struct world *lock);
