#include "repo-builder/export/closure.h"

#include "common/format/profile_file.h"
#include "common/package/lock_file.h"
#include "common/repository/tool.h"
#include "solver/driver.h"
#include "solver/overrule.h"
#include "solver/solver.h"
#include "solver/world_profile.h"

struct closure {
    const struct repo *repo;
    struct arena *arena;
    const struct tables *tables;
    bool has_profile;
    struct machine machine;
    struct world world;
    struct packages packages;
};

/* A plan's package may come from the profile, so the repository's own record of it is looked up. */
static void carry(struct closure *closure, const struct package *package)
{
    struct package *own = packages_find_same(closure->repo->index.packages, package);
    if (own && !LIST_HAS(closure->packages, own))
        LIST_ADD(closure->arena, closure->packages, own);
}

/* The other pins are then solved for the driver that the server is about to have. */
static bool carry_driver(struct closure *closure, const struct pin *pin, struct error *err)
{
    struct package *driver = NULL;
    if (!driver_choose(closure->arena, closure->tables, &closure->machine,
                       closure->repo->index.packages, pin, &driver, err))
        return false;
    struct driver_plan plan = driver_plan(closure->arena, closure->tables, &closure->machine,
                                          driver, (struct strings){0});
    FOR_EACH (warning, plan.judgement.warnings)
        event_warn(closure->repo->events, "on the server, %s", warning);
    if (!(closure->machine.ignored & FIELD_DRIVER))
        closure->machine.driver = driver->upstream;
    carry(closure, driver);
    if (driver_accept(closure->arena,
                      text_format(closure->arena, "install driver %s", driver->upstream),
                      &plan.judgement, err))
        return true;
    return error_replace_hint(err,
                              "take along what that needs, and then export with that field of the "
                              "profile's driver_setup corrected");
}

/* Each plan starts from the server as it is, so the lock file and the pins work in any order. */
static void carry_plan(struct closure *closure, const struct plan *plan)
{
    FOR_EACH (note, plan->notes)
        event_note(closure->repo->events, "%s", note);
    FOR_EACH (warning, plan->warnings)
        event_warn(closure->repo->events, "%s", warning);
    FOR_EACH (state, plan->world.toolkits) {
        struct packages coming =
            toolkit_difference(closure->arena, state, world_find(&closure->world, state->version));
        FOR_EACH (package, coming)
            carry(closure, package);
    }
}

static struct resolver *start_resolver(const struct closure *closure)
{
    return resolver_new(closure->arena, closure->tables, &closure->machine, &closure->world,
                        (struct supply){.known = closure->repo->index.packages});
}

/* Without a profile, a toolkit that the lock file calls foreign is taken to be on the server. */
static bool carry_lock_file(struct closure *closure, const char *path, struct error *err)
{
    struct world wanted;
    struct plan plan;
    if (!lock_file_read(closure->arena, path, &wanted, err))
        return false;
    FOR_EACH (state, wanted.toolkits)
        if (state->foreign_release && !closure->has_profile)
            world_obtain(closure->arena, &closure->world, state->version)->foreign_release =
                state->foreign_release;
    if (!resolver_match(start_resolver(closure), &wanted, &plan, err))
        return false;
    carry_plan(closure, &plan);
    return true;
}

/* With neither pins nor a lock file, the export carries the upgrades for the profile. */
static bool solve(struct closure *closure, struct pins pins, const char *lock, struct error *err)
{
    struct pins others = {0};
    struct plan plan;
    FOR_EACH (pin, pins) {
        if (!text_equal(pin->name, FAMILY_DRIVER) && !text_equal(pin->name, PACKAGE_DRIVER))
            LIST_ADD(closure->arena, others, pin);
        else if (!carry_driver(closure, pin, err))
            return false;
    }
    if (lock && !carry_lock_file(closure, lock, err))
        return false;
    if (!others.count && (lock || pins.count))
        return true;
    struct resolver *resolver = start_resolver(closure);
    bool ok = others.count ? resolver_install(resolver, others, &plan, err)
                           : resolver_upgrade(resolver, &plan, err);
    if (!ok)
        return false;
    carry_plan(closure, &plan);
    return true;
}

bool closure_find(const struct repo *repo, const struct closure_request *request,
                  struct packages *packages, struct error *err)
{
    const char *path = request->profile, *lock = request->lock_file;
    struct pins pins = request->pins;
    AUTO_JSON json_t *profile = NULL;
    struct closure closure = {.repo = repo,
                              .arena = repo->arena,
                              .tables = tables_newer(repo->tables, repo->index.tables)};
    *packages = repo_carried(repo);
    if (!path && !lock && !pins.count)
        return true;
    if (path && !profile_file_read(repo->events, path, &profile, err))
        return false;
    if (path &&
        (!machine_from_profile(repo->arena, profile, &closure.machine, err) ||
         !world_from_profile(repo->arena, profile, repo->index.packages, &closure.world, err)))
        return error_wrap(err, "%s", path);
    closure.has_profile = path != NULL;
    closure.machine = machine_without(&closure.machine, request->ignored);
    if (!solve(&closure, pins, lock, err))
        return false;
    struct packages tools = tools_among(repo->arena, repo->index.packages);
    FOR_EACH (tool, tools)
        if (!closure.machine.architecture ||
            text_equal(tool->architecture, closure.machine.architecture))
            carry(&closure, tool);
    LIST_SORT(closure.packages, package_compare);
    *packages = closure.packages;
    return true;
}
