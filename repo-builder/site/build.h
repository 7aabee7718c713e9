/* `build`: from a site file to a trip. Each step is one that a single command also takes. A step
 * that fails is noted and the others go on, so that one run names every problem. */
#pragma once
#include "common/repository/trips.h"
#include "repo-builder/host/fetch.h"
#include "repo-builder/publish/publish.h"
#include "repo-builder/site/site_file.h"

#define BUILD_STATE_FILE ".build-state"
#define STATE_UNWRITTEN "Unwritten" /* the trip that is signed, and on no stick yet */

struct build_request {
    const struct site_file *site;
    const char *stick;     /* absolute */
    const char *from;      /* in place of the site file's; or NULL */
    const char *note;      /* or NULL */
    struct strings resent; /* numbers of trips */
    struct http_settings http;
    struct buffer keyring;
    uint64_t largest_file; /* 0 for no limit */
    unsigned ignored;      /* for every group; of enum machine_field */
    bool upgrades, is_offline, is_compact;
    unsigned jobs;
};

/* One server of a group. Those with the very same profile count once. */
struct group_server {
    const char *label;
    struct server server;      /* as it is */
    struct driver_route route; /* to the group's lock */
};
DECLARE_LIST(group_servers, struct group_server);

struct group_build {
    const struct site_group *wanted;
    const struct world *last_lock; /* before this run; or NULL */
    const struct world *earlier;   /* the same, if its versions are to stay: NULL for an upgrade */
    struct group_servers members;
    struct world lock;
    struct strings unproved; /* what a dry run could not solve without downloading it */
};
DECLARE_LIST(group_builds, struct group_build);

struct build {
    struct build_request request;
    struct arena *arena;
    struct events *events;
    struct repo *repo;   /* open to change */
    struct stanza state; /* what saves the next run work; see state.c */
    struct feed_cache feeds;
    struct failures problems;
    struct group_builds groups;
    uint64_t bytes_to_fetch; /* in a dry run */

    /* The results. */
    struct trips trips; /* as they were signed; after trip_make(), the last is this one */
    bool is_new_trip;
    bool was_unwritten; /* an earlier run signed it, and did not finish */
    bool was_in_place;  /* nothing had changed, and nothing was written */
};

void build_close(struct build *build);
MUST_CHECK bool build_run(struct build *build, struct error *err);
/* For an index that expires: a trip is to leave with nearly all of its time. */
bool build_must_sign_again(const struct build *build);

/* state.c */
void build_state_read(struct build *build);
MUST_CHECK bool build_state_write(struct build *build, struct error *err);
const char *stamp_of_tree(const struct build *build, const char *path); /* a file or a folder */
const char *stamp_of_inputs(const struct build *build);

/* gather.c */
MUST_CHECK bool gather_downloads(struct build *build, struct error *err);
MUST_CHECK bool gather_files(struct build *build, const struct site_set *set, struct error *err);

/* members.c */
MUST_CHECK bool group_read_members(struct build *build, struct group_build *group,
                                   struct error *err);
/* A copy of the server as it is after its route. The caller closes it. */
MUST_CHECK bool member_foresee(const struct build *build, const struct group_build *group,
                               const struct group_server *member, struct server *after,
                               struct error *err);
bool member_has(const struct group_server *member,
                const struct artifact *package); /* in that version */
/* Says what the profiles of a solved group could not prove. */
void group_warn_of_doubts(const struct build *build, const struct group_build *group);
bool member_blame(const struct group_build *group, const struct group_server *member,
                  struct error *err);

/* Each fills in its part of the group's lock. The compiler comes only once the toolkits are known.
 */
MUST_CHECK bool group_solve_host(struct build *build, struct group_build *group, bool with_compiler,
                                 struct error *err);
MUST_CHECK bool group_solve_toolkits(struct build *build, struct group_build *group,
                                     struct error *err);
MUST_CHECK bool group_solve_python(struct build *build, struct group_build *group,
                                   const struct site_set *set, struct error *err);

/* trip.c. Signs the locks with the trip's record, and writes the stick. */
MUST_CHECK bool trip_make(struct build *build, struct group_locks locks, struct error *err);
uint64_t trip_bytes(const struct trip *trip);
