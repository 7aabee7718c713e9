#include "repo-builder/site/build.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "repo-builder/export/export.h"

#include <string.h>

#define FIELD_DONE "Done" /* the stamp of the inputs, the lock and the stick after the last run */

enum { LARGEST_LOCK = 64 << 20 };

void build_close(struct build *build)
{
    FOR_EACH (group, build->groups)
        FOR_EACH (member, group->members)
            server_close(&member->server);
    feed_cache_close(&build->feeds);
}

bool build_must_sign_again(const struct build *build)
{
    const struct index *index = &build->repo->index;
    return build->repo->valid_days != index->valid_days ||
           (index->valid_until && time(NULL) > index->signed_at + SECONDS_PER_DAY);
}

/* Returns `succeeded`. */
static bool note(struct build *build, bool succeeded, const char *part, struct error *err)
{
    if (succeeded)
        return true;
    error_record_context(err, "%s", part);
    failures_add(build->arena, &build->problems, part, err);
    *err = (struct error){0};
    return false;
}

static bool goes_on(const struct build *build)
{
    return interrupt_check(ERROR_IGNORED) && doubt_check(ERROR_IGNORED) &&
           !LIST_ANY(problem, build->problems, file_had_no_room(&problem->error));
}

static void solve_group(struct build *build, struct group_build *group)
{
    struct arena *arena = build->arena;
    const struct site_group *wanted = group->wanted;
    const char *part = text_format(arena, "the group %s", wanted->name);
    struct error err = {0};
    event_status(build->events, "Solving %s", part);
    if (!note(build, group_read_members(build, group, &err), part, &err))
        return;
    const bool has_host = note(build, group_solve_host(build, group, false, &err), part, &err);
    if (!has_host && wanted->driver) /* so that the driver's absence is not blamed on each pin */
        FOR_EACH (member, group->members)
            member->route = (struct driver_route){.version_afterwards =
                                                      text_or(wanted->driver->version, "9999")};
    if (goes_on(build) && note(build, group_solve_toolkits(build, group, &err), part, &err) &&
        has_host && strings_contain(wanted->host, HOST_COMPILER))
        note(build, group_solve_host(build, group, true, &err), part, &err);
    FOR_EACH (set, wanted->python)
        if (goes_on(build))
            note(build, group_solve_python(build, group, set, &err), part, &err);
    if (has_host)
        group_warn_of_doubts(build, group);
}

static void lock_files(struct build *build, struct group_build *group, struct map *gathered)
{
    struct arena *arena = build->arena;
    struct error err = {0};
    FOR_EACH (set, group->wanted->files) {
        if (goes_on(build) && map_add(arena, gathered, set->name))
            note(build, gather_files(build, set, &err), text_format(arena, "the set %s", set->name),
                 &err);
        LIST_ADD_NEW(arena, group->lock.extras.sets, .name = set->name, .directory = set->directory,
                     .sha256 =
                         set_sha256(arena, artifacts_in_group(arena, build->repo->index.artifacts,
                                                              true, set->name)));
    }
}

static bool read_lock(const struct build *build, struct group_locks *locks, struct error *err)
{
    const char *path = build->request.site->lock_path, *text = NULL;
    if (file_type_followed(path) == FILE_ABSENT) {
        if (build->trips.count && !build->request.upgrades)
            event_warn(
                build->events,
                "%s is missing, so the newest versions are taken; %s is a copy of the last one",
                path, repo_path(build->repo, SITE_LOCK_FILE));
        return true;
    }
    if (!file_read_given_text(build->arena, path, LARGEST_LOCK, &text, err))
        return false;
    if (site_lock_parse(build->arena, text, locks, err))
        return true;
    *locks = (struct group_locks){0};
    return build->request.upgrades ||
           error_wrap_with_hint(
               err, CAUSE("%s", path),
               HINT("put the last sound copy back, or make a new one with --upgrade"));
}

/* Its own files would count as downloads, or go into a set, on the next run. */
static bool check_stick(const struct build *build, struct error *err)
{
    struct arena *arena = build->arena;
    const struct site_file *site = build->request.site;
    struct strings sources = {0};
    LIST_ADD_ALL(arena, sources, site->downloads);
    FOR_EACH (group, site->groups)
        LIST_ADD_ALL(arena, sources, LIST_TEXTS(arena, set, group->files, set->path));
    FOR_EACH (source, sources)
        if (path_below(build->request.stick, file_absolute(arena, source)))
            return error_fail(
                err, ERROR_USAGE,
                CAUSE("%s lies in %s, which the site file names", build->request.stick, source),
                HINT("write the trip to a folder elsewhere"));
    const char *stick = build->request.stick;
    const char *name = text_capture(
        arena, text_or(file_read_optional(arena, path_join(arena, stick, SIGNED_RELEASE_FILE)), ""),
        "^Origin: *([^\r\n]+)");
    if (!export_check_place(arena, build->repo->directory, stick, err))
        return false;
    return !name || text_equal(name, build->repo->index.name) ||
           file_type(path_join(arena, stick, TRIP_FILE)) == FILE_ABSENT ||
           error_fail(err, ERROR_USAGE,
                      CAUSE("%s holds a trip of another site, %.100s", stick, name),
                      HINT("name another folder, or empty that one if its trip is of no more use"));
}

/* A pin of `never` that is misspelt would rule nothing out. */
static void warn_of_unknown_bans(const struct build *build)
{
    struct arena *arena = build->arena;
    const struct index *index = &build->repo->index;
    struct strings known = LIST_TEXTS(arena, family, build->repo->tables->families, family->name);
    LIST_ADD(arena, known, FAMILY_CUDA);
    LIST_ADD(arena, known, FAMILY_DRIVER);
    LIST_ADD_ALL(arena, known, LIST_TEXTS(arena, package, index->packages, package->name));
    FOR_EACH (one, index->artifacts)
        LIST_ADD(arena, known,
                 wheel_is_named(arena, one->name) ? wheel_project(arena, one) : one->name);
    FOR_EACH (pin, build->request.site->never) {
        const char *nearest =
            strings_contain(known, pin->name) ? NULL : strings_nearest(known, pin->name);
        if (nearest)
            event_warn(build->events, "never %s names nothing that is known; did you mean %s?",
                       pin->text, nearest);
    }
}

static const char *stamp_of_run(const struct build *build, const char *inputs)
{
    return text_format(build->arena, "%s %s %s", inputs,
                       stamp_of_tree(build, build->request.site->lock_path),
                       stamp_of_tree(build, build->request.stick));
}

static bool is_in_place(const struct build *build, const char *inputs)
{
    const struct build_request *request = &build->request;
    const struct trip *last = trips_latest(build->trips);
    return last && !request->upgrades && !request->resent.count && !build_must_sign_again(build) &&
           (!request->note || text_equal(request->note, last->note)) &&
           text_equal(stanza_get(&build->state, FIELD_DONE), stamp_of_run(build, inputs));
}

/* A new group in the place of one that is gone has most likely been renamed. */
static const struct group_lock *find_lock(const struct build *build, struct group_locks earlier,
                                          const struct site_group *wanted)
{
    const struct group_lock *lock = group_locks_find(earlier, wanted->name);
    if (lock)
        return lock;
    lock = LIST_FIND(
        one, earlier,
        !LIST_ANY(group, build->request.site->groups, text_equal(group->name, one->name)) &&
            !LIST_ANY(group, build->groups, group->last_lock == &one->world));
    if (lock)
        event_note(build->events,
                   "the new group %s starts from the versions of %s, which is gone; "
                   "its servers need --group %s once",
                   wanted->name, lock->name, wanted->name);
    return lock;
}

static bool solve_groups(struct build *build, struct group_locks *locks, struct error *err)
{
    struct arena *arena = build->arena;
    struct group_locks earlier = {0};
    struct map gathered = {0};
    if (!read_lock(build, &earlier, err))
        return false;
    /* Without its downloads, each pin would fail too, or be fetched. */
    if (!note(build, gather_downloads(build, err), "the downloads", err))
        build->request.is_offline = true;
    FOR_EACH (wanted, build->request.site->groups) {
        const struct group_lock *lock = find_lock(build, earlier, wanted);
        struct group_build *group = NEW_WITH(arena, struct group_build, .wanted = wanted,
                                             .last_lock = lock ? &lock->world : NULL);
        group->earlier = build->request.upgrades ? NULL : group->last_lock;
        LIST_ADD(arena, build->groups, group);
        lock_files(build, group, &gathered);
        if (goes_on(build))
            solve_group(build, group);
        LIST_ADD_NEW(arena, *locks, .name = wanted->name, .world = group->lock);
    }
    return interrupt_check(err) &&
           failures_report_as(build->events, build->problems, "no trip was made", "", err);
}

static bool may_lack_pkgtool(const struct build *build)
{
    return LIST_ANY(group, build->groups,
                    !group->wanted->servers.count ||
                        LIST_ANY(member, group->members, !server_has_pkgtool(&member->server)));
}

bool build_run(struct build *build, struct error *err)
{
    struct arena *arena = build->arena;
    const char *lock_path = build->request.site->lock_path;
    struct group_locks locks = {0};
    build->feeds = (struct feed_cache){.arena = arena,
                                       .events = build->events,
                                       .http = build->request.http,
                                       .keyring = build->request.keyring};
    build_state_read(build);
    if (!check_stick(build, err) ||
        !index_read_trips(arena, &build->repo->index, &build->trips, err))
        return false;
    const char *inputs = stamp_of_inputs(build);
    build->was_in_place = is_in_place(build, inputs);
    if (build->was_in_place)
        return true;
    stanza_set(arena, &build->state, FIELD_DONE, NULL);
    if (!solve_groups(build, &locks, err))
        return false;
    warn_of_unknown_bans(build);
    if (!build->trips.count && may_lack_pkgtool(build) &&
        !tools_among(arena, build->repo->index.packages).count)
        event_note(build->events, "the site has no pkgtool to carry; if a server lacks it, put the "
                                  "release tarball among the downloads");
    /* The lock goes first, so that a trip that fails halfway is made again with the same versions.
     */
    const char *text = site_lock_text(arena, locks);
    if (!build->repo->dry_run && !file_holds(lock_path, text, strlen(text)) &&
        !disk_replace_file(lock_path, text, strlen(text), err))
        return false;
    if (!trip_make(build, locks, err))
        return false;
    stanza_set(arena, &build->state, FIELD_DONE, stamp_of_run(build, inputs));
    return build_state_write(build, err);
}
