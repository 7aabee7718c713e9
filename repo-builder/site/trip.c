/* Chooses what a trip carries, signs its record, and writes it as an export. */
#include "repo-builder/site/build.h"

#include "common/base/path.h"
#include "common/package/sbom.h"
#include "common/repository/tool.h"
#include "common/system/owner.h"
#include "common/system/scratch.h"
#include "repo-builder/export/export.h"
#include "solver/world_profile.h"

#include <inttypes.h>
#include <string.h>

uint64_t trip_bytes(const struct trip *trip)
{
    uint64_t bytes = 0;
    FOR_EACH (file, trip->files)
        bytes += file->size;
    return bytes;
}

static struct strings never_texts(const struct build *build)
{
    return LIST_TEXTS(build->arena, pin, build->request.site->never, pin->text);
}

static bool has_set(struct arena *arena, const struct server *server, const struct locked_set *set)
{
    const char *directory = set_directory(arena, set->name, set->directory);
    return strings_contain(json_to_strings(arena, json_object_get(server->profile, PROFILE_SETS)),
                           profile_set_text(arena, set->sha256, directory));
}

/* The part of the lock that one server lacks, by its profile. */
static void add_lacking(struct inventory *needs, const struct index *index,
                        const struct world *lock, const struct group_server *member)
{
    struct arena *arena = needs->arena;
    const struct server *server = &member->server;
    const struct strings kept =
        json_to_strings(arena, json_object_get(server->profile, PROFILE_WHEELS));
    struct inventory own = {.arena = arena};
    struct world lacking = {.venvs = lock->venvs,
                            .extras = {.runfile = member->route.runfile,
                                       .host_packages = member->route.host.coming,
                                       .sets = LIST_WHERE(arena, set, lock->extras.sets,
                                                          !has_set(arena, server, set))}};
    FOR_EACH (state, lock->toolkits)
        world_obtain(arena, &lacking, state->version)->packages =
            toolkit_difference(arena, state, world_find(&server->world, state->version));
    inventory_add_locked(&own, index, &lacking);
    FOR_EACH (package, own.packages)
        inventory_add_package(needs, package);
    FOR_EACH (artifact, own.artifacts)
        if (!strings_contain(kept, artifact->file.sha256) ||
            LIST_ANY(set, lacking.extras.sets, text_equal(set->name, artifact->group)))
            inventory_add_artifact(needs, artifact);
}

/* A mirror gets all of each lock, whatever the servers have today. So does --resend without one. */
static struct inventory find_needs(const struct build *build)
{
    struct arena *arena = build->arena;
    const struct index *index = &build->repo->index;
    struct inventory needs = {.arena = arena};
    const bool is_whole = build->request.site->has_mirror || build->request.resent.count;
    FOR_EACH (group, build->groups) {
        if (is_whole)
            inventory_add_locked(&needs, index, &group->lock);
        FOR_EACH (member, group->members) {
            if (!is_whole)
                add_lacking(&needs, index, &group->lock, member);
            FOR_EACH (tool, tools_among(arena, index->packages))
                if (machine_runs(&member->server.machine, tool))
                    inventory_add_package(&needs, tool);
        }
    }
    return needs;
}

static const char *key_of(struct arena *arena, const struct signed_file *file)
{
    return text_format(arena, "%s %s", file->sha256, file->name);
}

static bool is_resent(const struct build *build, const struct trip *trip)
{
    return strings_contain(build->request.resent,
                           text_format(build->arena, "%" PRIu64, trip->number));
}

/* The earlier records, each with only the files that the mirror still has from it. A merge deletes
 * what the index no longer names. */
static struct trips earlier_trips(const struct build *build, struct trips trips, struct map *sent)
{
    struct arena *arena = build->arena;
    const struct inventory named = inventory_named(arena, &build->repo->index);
    struct trips kept = {0};
    FOR_EACH (trip, trips) {
        struct trip *copy = NEW_COPY(arena, trip);
        const bool counts =
            build->request.site->has_mirror && trip->is_for_mirror && !is_resent(build, trip);
        copy->compact = copy->files = (struct signed_files){0};
        FOR_EACH (file, counts ? trip_contents(arena, trip) : copy->files) {
            const struct inventory_file *now = inventory_find(&named, file->name);
            if (now && text_equal(now->file.sha256, file->sha256) &&
                map_add(arena, sent, key_of(arena, file)))
                LIST_ADD(arena, copy->files, file);
        }
        LIST_ADD(arena, kept, copy);
    }
    return kept;
}

/* The index's records of those files. A package's list may go alone. */
static struct inventory inventory_of(struct arena *arena, const struct index *index,
                                     struct signed_files files)
{
    struct inventory inventory = {.arena = arena};
    struct map names = {0};
    FOR_EACH (file, files)
        map_add(arena, &names, file->name);
    FOR_EACH (package, index->packages) {
        if (map_get(&names, package->filename))
            inventory_add_package(&inventory, package);
        else if (map_get(&names, package_list_path(arena, package)))
            inventory_add_file_list(&inventory, package);
    }
    FOR_EACH (artifact, index->artifacts)
        if (map_get(&names, artifact->file.name))
            inventory_add_artifact(&inventory, artifact);
    return inventory;
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct signed_file *)left)->name,
                  ((const struct signed_file *)right)->name);
}

static struct signed_files files_to_carry(const struct build *build, const struct map *sent)
{
    struct arena *arena = build->arena;
    struct signed_files unsent = {0}, files = {0};
    FOR_EACH (each, find_needs(build).files)
        if (!map_get(sent, key_of(arena, &each->file)))
            LIST_ADD(arena, unsent, &each->file);
    FOR_EACH (each, inventory_of(arena, &build->repo->index, unsent).files)
        LIST_ADD(arena, files, &each->file);
    LIST_SORT(files, by_name);
    return files;
}

static void add_text_file(struct arena *arena, const char *name, const char *text,
                          struct signed_files *files)
{
    LIST_ADD_NEW(arena, *files, .name = name, .sha256 = digest_sha256(arena, text, strlen(text)),
                 .size = strlen(text));
}

/* No signature of the index covers the keys. */
static void add_key_files(const struct build *build, struct signed_files *files)
{
    struct arena *arena = build->arena;
    const struct repo *repo = build->repo;
    if (repo->signer.key)
        add_text_file(arena, KEY_FILE, repo->signer.key->public_part.data, files);
    FOR_EACH (path, file_glob(arena, repo->directory, SUCCESSORS_DIRECTORY "/*.asc"))
        add_text_file(arena, path_below(path, repo->directory),
                      text_or(file_read_optional(arena, path), ""), files);
}

static bool includes(struct arena *arena, struct signed_files all, struct signed_files files)
{
    struct map carried = {0};
    FOR_EACH (file, all)
        map_add(arena, &carried, key_of(arena, file));
    return !LIST_ANY(file, files, !map_get(&carried, key_of(arena, file)));
}

static const char *sbom_text(const struct build *build, const struct trip *trip)
{
    struct arena *arena = build->arena;
    const struct inventory carried =
        inventory_of(arena, &build->repo->index, trip_contents(arena, trip));
    AUTO_SBOM struct sbom sbom = sbom_start(arena, build->repo->tables, "repo-builder");
    struct map seen = {0};
    FOR_EACH (artifact, carried.artifacts) {
        if (!map_add(arena, &seen, artifact->file.name))
            continue;
        if (artifact_is_package(artifact))
            sbom_add_host_package(&sbom, artifact);
        else
            sbom_add_file(&sbom, artifact, artifact->group);
    }
    FOR_EACH (package, carried.packages) {
        if (!map_add(arena, &seen, package->filename))
            continue;
        if (package->apt_only && !package->converted)
            sbom_add_host_package(&sbom, artifact_of_package(arena, package));
        else
            sbom_add_package(&sbom, package);
    }
    FOR_EACH (group, build->groups) {
        const char *driver = group->lock.driver;
        if (driver &&
            LIST_ANY(one, carried.artifacts, one->version && strstr(one->version, driver)) &&
            map_add(arena, &seen, driver))
            sbom_add_driver(&sbom, driver);
    }
    sbom_identify(&sbom, "data", text_format(arena, "trip %" PRIu64, trip->number));
    return text_format(arena, "%s\n", json_to_text(arena, sbom.document));
}

static struct strings find_changes(const struct build *build, struct group_locks before,
                                   struct group_locks locks)
{
    struct arena *arena = build->arena;
    struct strings changes = site_lock_changes(arena, before, locks);
    const char *was = strings_join(arena, build->repo->never, " "),
               *now = strings_join(arena, never_texts(build), " ");
    if (!text_equal(was, now))
        strings_add_format(arena, &changes, "never: %s -> %s", *was ? was : "none",
                           *now ? now : "none");
    FOR_EACH (number, build->request.resent)
        strings_add_format(arena, &changes, "what the groups need of trip %s is sent again",
                           number);
    return changes;
}

/* Whether the last trip already serves for this run. */
static bool repeats(const struct build *build, struct trips trips, struct group_locks before,
                    struct group_locks locks)
{
    struct arena *arena = build->arena;
    const struct repo *repo = build->repo;
    const struct trip *last = trips_latest(trips);
    const char *note = build->request.note;
    struct map sent = {0};
    if (!last || last->serial != repo->index.serial || build->request.resent.count ||
        build_must_sign_again(build) || (note && !text_equal(note, last->note)) ||
        last->is_for_mirror != build->request.site->has_mirror ||
        !text_equal(strings_join(arena, never_texts(build), " "),
                    strings_join(arena, repo->never, " ")) ||
        !text_equal(site_lock_text(arena, before), site_lock_text(arena, locks)))
        return false;
    earlier_trips(build, LIST_WHERE(arena, trip, trips, trip != last), &sent);
    struct signed_files files = files_to_carry(build, &sent);
    add_key_files(build, &files);
    return includes(arena, trip_contents(arena, last), files);
}

static bool check_resent(const struct build *build, struct trips trips, struct error *err)
{
    FOR_EACH (number, build->request.resent)
        if (!LIST_ANY(trip, trips,
                      text_equal(text_format(build->arena, "%" PRIu64, trip->number), number)))
            return error_fail(err, ERROR_USAGE, CAUSE("there has been no trip %s", number),
                              HINT("`repo-builder merge` names the trips that the mirror lacks"));
    return true;
}

/* A trip that was signed and never written is made again, under its number. */
static struct trip *compose(struct build *build, struct trips trips, struct strings changes)
{
    struct arena *arena = build->arena;
    const struct trip *last = trips_latest(trips);
    struct map sent = {0};
    struct trip *trip =
        NEW_WITH(arena, struct trip, .number = last ? last->number + 1 : 1,
                 .serial = build->repo->index.serial + 1, .time = text_iso_time(arena, time(NULL)),
                 .user = login_name(arena), .note = build->request.note,
                 .is_for_mirror = build->request.site->has_mirror);
    if (last && text_equal(stanza_get(&build->state, STATE_UNWRITTEN),
                           text_format(arena, "%" PRIu64, last->number))) {
        trip->number = last->number;
        trip->note = text_or(trip->note, last->note);
        LIST_ADD_ALL(arena, trip->changes, last->changes);
        trips = LIST_WHERE(arena, one, trips, one != last);
    }
    FOR_EACH (change, changes)
        strings_add_once(arena, &trip->changes, change);
    build->trips = earlier_trips(build, trips, &sent);
    trip->files = files_to_carry(build, &sent);
    add_key_files(build, &trip->files);
    LIST_ADD(arena, build->trips, trip);
    return trip;
}

/* Puts compact packages in the place of the trip's whole ones. A dry run has only staged what it
 * would add, and counts that whole. */
static bool make_compact(const struct build *build, const char *scratch, struct trip *trip,
                         struct deltas *deltas, struct error *err)
{
    struct arena *arena = build->arena;
    const struct repo *repo = build->repo;
    const struct inventory whole = inventory_of(arena, &repo->index, trip->files);
    const struct packages packages =
        LIST_WHERE(arena, package, whole.packages,
                   !repo->dry_run || file_type(repo_path(repo, package->filename)) != FILE_ABSENT);
    const struct cargo_request request = {
        .is_compact = true, .scratch = scratch, .jobs = build->request.jobs};
    struct cargo cargo = {.inventory.arena = arena};
    if (packages.count < whole.packages.count)
        event_note(build->events,
                   "the new packages are counted whole, so the trip will be smaller");
    if (!cargo_load(repo, &request, (struct delta_receivers){0}, packages, whole.artifacts, &cargo,
                    err))
        return false;
    *deltas = cargo.inventory.deltas;
    trip->compact = LIST_WHERE(
        arena, file, trip->files,
        LIST_ANY(package, cargo.inventory.as_deltas, text_equal(package->filename, file->name)));
    trip->files = LIST_WHERE(arena, file, trip->files, !LIST_HAS(trip->compact, file));
    FOR_EACH (each, cargo.inventory.files)
        if (each->kind == KIND_DELTA)
            LIST_ADD(arena, trip->files, &each->file);
    if (deltas->count)
        add_text_file(arena, DELTA_INDEX_FILE, deltas_text(arena, *deltas), &trip->files);
    return true;
}

/* The same trip in another form keeps its number, since a mirror needs only one of the two. */
static bool repack(struct build *build, const char *scratch, struct deltas *deltas,
                   struct error *err)
{
    struct arena *arena = build->arena;
    struct trip *last = trips_latest(build->trips), again = *last;
    again.files = trip_contents(arena, last);
    again.compact = (struct signed_files){0};
    if (build->request.is_compact && !make_compact(build, scratch, &again, deltas, err))
        return false;
    if (build->is_new_trip || !includes(arena, last->files, again.files)) {
        again.serial = build->repo->index.serial + 1;
        *last = again;
        build->is_new_trip = true;
    }
    return true;
}

static bool sign(struct build *build, const struct trip *trip, struct group_locks locks,
                 struct error *err)
{
    struct arena *arena = build->arena;
    struct repo *repo = build->repo;
    struct contents contents = {.packages = repo->index.packages,
                                .artifacts = repo->index.artifacts};
    repo->never = never_texts(build);
    stanza_set(arena, &contents.site_files, SITE_LOCK_FILE, site_lock_text(arena, locks));
    stanza_set(arena, &contents.site_files, TRIPS_FILE, trips_text(arena, build->trips));
    stanza_set(arena, &contents.site_files, SBOM_FILE, sbom_text(build, trip));
    stanza_set(arena, &build->state, STATE_UNWRITTEN, text_format(arena, "%" PRIu64, trip->number));
    return build_state_write(build, err) && repo_clear_staging(repo, err) &&
           repo_publish(repo, &contents, err) && build_state_write(build, err);
}

/* A mirror counts on each trip, and a folder holds only one. */
static void warn_of_replacing(const struct build *build, const struct trip *trip)
{
    struct arena *arena = build->arena;
    const char *text = file_read_optional(arena, path_join(arena, build->request.stick, TRIP_FILE));
    struct trips found;
    if (!text || !trips_parse(arena, text, &found, ERROR_IGNORED))
        return;
    FOR_EACH (old, found)
        if (LIST_ANY(one, build->trips,
                     one != trip && one->number == old->number && one->files.count))
            event_warn(build->events,
                       "this replaces trip %" PRIu64
                       " in that folder; if the mirror has not merged "
                       "it, build again with --resend %" PRIu64,
                       old->number, old->number);
}

/* No client reads a stick while it is written, so no earlier index is spared. */
static bool finish_stick(const struct build *build, const struct index *index, struct trip *trip,
                         struct error *err)
{
    struct arena *arena = build->arena;
    const char *stick = build->request.stick, *text = trips_text(arena, LIST_OF(trips, trip));
    struct listed_files listed;
    if (!index_listed_files(arena, index->release, &listed, err))
        return false;
    FOR_EACH (path, file_glob(arena, stick, BY_HASH_DIRECTORY "/*"))
        if (digest_is_sha256(path_name(path)) &&
            !LIST_ANY(file, listed, text_equal(file->sha256, path_name(path))) &&
            !disk_remove(path, err))
            return false;
    return disk_replace_file(path_join(arena, stick, TRIP_FILE), text, strlen(text), err) &&
           disk_settle(stick, err);
}

static bool write_stick(const struct build *build, struct trip *trip, struct deltas compact,
                        struct error *err)
{
    AUTO_REPO(signed_repo);
    const struct repo *repo = build->repo;
    const struct repo_request request = {.arena = build->arena,
                                         .events = build->events,
                                         .directory = repo->directory,
                                         .named_keys = STRINGS_OF(repo->index.signer),
                                         .wait = repo->waits};
    if (!repo_open_to_read(&signed_repo, &request, err) ||
        !repo_check_for_clients(&signed_repo, err))
        return false;
    struct cargo cargo = {.inventory = inventory_of(build->arena, &signed_repo.index, trip->files),
                          .is_trip = true};
    FOR_EACH (delta, compact) /* their file lists are among the trip's files */
        inventory_add_delta_alone(&cargo.inventory, delta);
    return export_write(&signed_repo, &cargo, build->request.stick, build->request.largest_file,
                        err) &&
           finish_stick(build, &signed_repo.index, trip, err);
}

bool trip_make(struct build *build, struct group_locks locks, struct error *err)
{
    struct arena *arena = build->arena;
    struct repo *repo = build->repo;
    AUTO_SCRATCH const char *scratch = NULL;
    struct deltas compact = {0};
    struct group_locks before;
    const struct trips trips = build->trips;
    if (!index_read_site(arena, &repo->index, &before, err) || !check_resent(build, trips, err) ||
        (!repo->dry_run && !repo_ensure_key(repo, err)))
        return false;
    build->is_new_trip = !repeats(build, trips, before, locks);
    build->was_unwritten = stanza_get(&build->state, STATE_UNWRITTEN) != NULL;
    struct trip *trip = build->is_new_trip
                            ? compose(build, trips, find_changes(build, before, locks))
                            : trips_latest(trips);
    if ((build->request.is_compact &&
         !scratch_make(arena, scratch_place_for_large_files(), "deltas", &scratch, err)) ||
        !repack(build, scratch, &compact, err))
        return false;
    warn_of_replacing(build, trip);
    if (repo->dry_run)
        return true;
    if (build->is_new_trip && !sign(build, trip, locks, err))
        return false;
    if (!write_stick(build, trip, compact, err))
        return error_wrap(err, "trip %" PRIu64 " is not on the stick yet", trip->number);
    stanza_set(arena, &build->state, STATE_UNWRITTEN, NULL);
    return true;
}
