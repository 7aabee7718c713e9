/* `apply`: finds the lock, in a file or under a site's signature, and has the machine match it. */
#include "pkgtool/commands/change/converge.h"

#include "common/package/lock_file.h"
#include "common/repository/trips.h"
#include "pkgtool/commands/setup/trust.h"

#include <inttypes.h>
#include <string.h>

#define SITE_OPTIONS (OPTION(GROUP) | OPTION(FINGERPRINT) | OPTION(CA_FILE) | OPTION(PROXY))
#define USUAL_ALIAS "site"

struct chosen_site {
    struct repositories all;
    struct repository *repository;
    const struct index *index;
    const struct group_lock *group;
    struct trips trips;
};

static bool names_a_repository(const char *operand)
{
    return strstr(operand, "://") || text_starts(operand, "file:") ||
           file_type_followed(operand) == FILE_DIRECTORY;
}

/* A stick and a mirror of one site sign the same name, and share what is pinned for it. The name is
 * read on trust here, and only chooses which keys must have signed it. */
static bool choose_alias(struct arena *arena, struct chosen_site *site, struct error *err)
{
    struct repository *repository = site->repository;
    struct buffer release = {0};
    if (!medium_read(arena, &repository->medium, SIGNED_RELEASE_FILE, 1 << 20, &release, err) &&
        !file_was_absent(err))
        return false;
    const char *name = text_capture(arena, text_or(release.data, ""), "^Origin: *([^\r\n]+)");
    const struct repository *known = LIST_FIND(one, site->all, text_equal(one->pinned.name, name));
    repository->alias = known ? known->alias : USUAL_ALIAS;
    for (unsigned number = 2; !known && repositories_find(site->all, repository->alias); number++)
        repository->alias = text_format(arena, USUAL_ALIAS "%u", number);
    if (known && !repository->medium.http.ca_file && !repository->medium.http.proxy &&
        text_equal(known->medium.location, repository->medium.location))
        repository->medium.http = known->medium.http;
    repository->medium.alias = repository->alias;
    return true;
}

static bool trust_given(const struct invocation *call, struct installation *installation,
                        struct chosen_site *site, struct error *err)
{
    const char *given = call->operands.items[0];
    struct repository *repository = site->repository = NEW(call->arena, struct repository);
    const struct repository *known =
        LIST_FIND(one, site->all, text_equal(one->medium.location, given));
    struct index index;
    bool is_changed = false;
    if (known && !(call->given & (OPTION(CA_FILE) | OPTION(PROXY))))
        repository->medium = known->medium;
    else if (!locate_repository(call, given, &repository->medium, err))
        return false;
    if (!choose_alias(call->arena, site, err) ||
        !trust_repository(call, installation, site->all, repository, &index, &is_changed, err) ||
        !index_parse(call->arena, &index, err))
        return false;
    installation->repository_policy.given = repository;
    return true;
}

/* The one that the last run used, or else the first that is a site's. */
static bool find_known_site(const struct invocation *call, const struct available *available,
                            struct chosen_site *site, struct error *err)
{
    site->repository = LIST_FIND(one, site->all, one->group);
    FOR_EACH (repository, site->all) {
        const struct index *index = available_index_of(available, repository->alias);
        struct group_locks groups = {0};
        if (site->repository || !index)
            continue;
        if (!index_read_site(call->arena, index, &groups, err))
            return false;
        site->repository = groups.count ? repository : NULL;
    }
    return site->repository ||
           error_fail(err, ERROR_USAGE, CAUSE("no repository at hand is a site's"),
                      HINT("name the stick, the mirror or a lock file, as in `pkgtool apply "
                           "/media/stick/site --group NAME --fingerprint FPR`"));
}

static bool choose_group(const struct invocation *call, struct chosen_site *site, struct error *err)
{
    struct arena *arena = call->arena;
    const char *place = site->repository->medium.location;
    const struct repository *last = LIST_FIND(one, site->all, one->group);
    const char *remembered = text_or(site->repository->group, last ? last->group : NULL);
    const char *name = text_or(call->options->group, remembered);
    struct group_locks groups;
    if (!site->index)
        return error_fail(err, ERROR_INPUT,
                          CAUSE("the site's repository, %s, is not at hand", place),
                          HINT("mount it, or name its new place: `pkgtool apply PATH`"));
    if (!index_read_site(arena, site->index, &groups, err) ||
        !index_read_trips(arena, site->index, &site->trips, err))
        return false;
    if (!groups.count)
        return error_fail(err, ERROR_INPUT, CAUSE("%s is a repository, but not a site's", place),
                          HINT("`repo-builder build SITE-FILE STICK` writes one; for this one, use "
                               "`pkgtool repo add` and `pkgtool install`"));
    const struct strings names = LIST_TEXTS(arena, group, groups, group->name);
    site->group = name || groups.count > 1 ? group_locks_find(groups, name) : groups.items[0];
    if (site->group && remembered && !text_equal(remembered, site->group->name))
        event_note(call->events, "this machine moves from the group %s to %s", remembered, name);
    if (site->group)
        return true;
    const char *nearest = name ? strings_nearest(names, name) : NULL;
    return error_fail(
        err, name ? ERROR_UNSATISFIABLE : ERROR_USAGE,
        CAUSE("the site has %s%.100s%s the groups %s", name ? "no group " : "", text_or(name, ""),
              name ? ", only" : "no default among", strings_join(arena, names, ", ")),
        HINT("name this machine's, as in --group %s", text_or(nearest, names.items[0])));
}

static bool remember(const struct installation *installation, struct chosen_site *site,
                     struct error *err)
{
    const struct sysroot *sysroot = installation->sysroot;
    const struct repository *wanted = site->repository;
    struct repositories all; /* opening them may have raised their serials */
    if (!repositories_read(sysroot, &all, err))
        return false;
    struct repository *own = installation->repository_policy.given;
    struct repository *stored = repositories_find(all, wanted->alias);
    own = own ? own : stored;
    FOR_EACH (other, all) {
        if (other == stored || !other->group)
            continue;
        other->group = NULL;
        if (!repository_write(sysroot, other, err))
            return false;
    }
    own->group = site->group->name;
    return repository_write(sysroot, own, err);
}

/* `file` may be NULL. */
static bool is_lacking(struct arena *arena, const struct stock *stock,
                       const struct inventory_file *file)
{
    return file && file->file.size && !stock_has(stock, file->file.name) &&
           !(file->package && deltas_of(arena, stock->deltas, file->package).count);
}

/* A trip leaves out what the profiles have, or with a mirror what earlier trips have carried. */
static bool blame_trips(const struct invocation *call, const struct chosen_site *site,
                        struct error *err)
{
    struct arena *arena = call->arena;
    struct index index = *site->index;
    struct inventory needed = {.arena = arena};
    struct strings numbers = {0};
    struct stock stock;
    const struct trip *last = trips_latest(site->trips);
    if ((err->kind != ERROR_UNSATISFIABLE && err->kind != ERROR_VERIFICATION) || !last ||
        !index_parse(arena, &index, ERROR_IGNORED) ||
        !index_read_stock(arena, &index, false, ERROR_IGNORED) ||
        !stock_read(arena, &index.medium, &stock, ERROR_IGNORED))
        return false;
    inventory_add_locked(&needed, &index, &site->group->world);
    if (!last->is_for_mirror)
        return LIST_ANY(each, needed.files, is_lacking(arena, &stock, each)) &&
               error_replace_hint(
                   err,
                   "this trip left out what the group's profiles have, and this machine "
                   "differs from them; roll back to a generation that had it, if `pkgtool history` "
                   "shows one, or else `repo-builder build SITE-FILE STICK --resend %" PRIu64
                   "` carries everything",
                   last->number);
    FOR_EACH (trip, site->trips)
        if (LIST_ANY(file, trip_contents(arena, trip),
                     is_lacking(arena, &stock, inventory_find(&needed, file->name))))
            strings_add_format(arena, &numbers, "%" PRIu64, trip->number);
    return numbers.count &&
           error_replace_hint(
               err,
               "what is missing came with trip %s; apply from the mirror, and if "
               "that lacks it too, run `repo-builder build SITE-FILE STICK --resend %s`",
               strings_join(arena, numbers, " and "), strings_join(arena, numbers, " --resend "));
}

static void report_site(const struct invocation *call, const struct chosen_site *site)
{
    const struct trip *trip = trips_latest(site->trips);
    ui_set(call->ui, "group", json_text(site->group->name));
    ui_set(call->ui, "trip", trip ? json_integer((json_int_t)trip->number) : json_null());
    if (trip)
        ui_say(call->ui, "The group %s, as of trip %" PRIu64 " (%s) in %s", site->group->name,
               trip->number, trip->time, site->repository->medium.location);
}

static bool open_site(const struct invocation *call, struct host_change *host,
                      struct chosen_site *site, struct error *err)
{
    struct installation *installation = host->installation;
    if (!repositories_read(installation->sysroot, &site->all, err) ||
        (call->operands.count && !trust_given(call, installation, site, err)) ||
        !open_planner(&host->planner, call, installation, err) ||
        (!site->repository && !find_known_site(call, &host->planner.available, site, err)))
        return false;
    site->index = available_index_of(&host->planner.available, site->repository->alias);
    if (!choose_group(call, site, err))
        return false;
    report_site(call, site);
    return true;
}

static bool read_lock_file(const struct invocation *call, struct world *lock, struct error *err)
{
    const char *path = call->operands.items[0];
    if (!(call->given & SITE_OPTIONS)) {
        if (lock_file_read(call->arena, path, lock, err))
            return true;
        error_extend_hint(err, "for a site, give the folder that repo-builder build wrote");
        return false;
    }
    const bool is_absent = file_type_followed(path) == FILE_ABSENT;
    return error_fail(
        err, is_absent ? ERROR_INPUT : ERROR_USAGE,
        CAUSE("%s is %s", path, is_absent ? "not there" : "a file, and not a stick or a mirror"),
        HINT("give the folder that `repo-builder build` wrote, and check that it is mounted; a "
             "lock file takes neither --group nor --fingerprint"));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    const struct options *options = call->options;
    struct convergence run = {.driver.host = {.call = call, .installation = &session.installation}};
    struct host_change *host = &run.driver.host;
    struct chosen_site site = {0};
    struct world lock;
    const bool is_site = !call->operands.count || names_a_repository(call->operands.items[0]);
    if (!call->operands.count && call->given & SITE_OPTIONS & ~OPTION(GROUP))
        return error_fail(err, ERROR_USAGE,
                          CAUSE("--fingerprint, --ca-file and --proxy go with a stick or a URL"),
                          HINT("name it, or leave them out"));
    if ((!is_site && !read_lock_file(call, &lock, err)) ||
        !open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (!options->dry_run && (is_site || lock_has_extras(&lock)) &&
        !host_finish_interrupted(host, err))
        return false;
    if (!(is_site ? open_site(call, host, &site, err)
                  : open_planner(&host->planner, call, host->installation, err)))
        return false;
    run.lock = is_site ? &site.group->world : &lock;
    run.reports_drift = is_site || lock_has_extras(&lock);
    if (!converge_plan(&run, err))
        return is_site && blame_trips(call, &site, err);
    return converge_propose(&run, err) &&
           (!is_site || options->dry_run || remember(host->installation, &site, err)) &&
           converge_carry_out(&run, err);
}

const struct command cmd_apply = {
    .name = "apply",
    .operands = "[STICK|URL|LOCKFILE]",
    .summary = "Make this machine match its group at a site, or a lock file",
    .example = "/media/stick/site --group training --fingerprint FPR",
    .options = SITE_OPTIONS | OPTION(PYTHON) | SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
