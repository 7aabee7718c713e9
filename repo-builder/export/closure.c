#include "repo-builder/export/closure.h"

#include "common/package/lock_file.h"
#include "common/package/version.h"
#include "common/repository/tool.h"
#include "common/repository/trips.h"
#include "repo-builder/host/server.h"
#include "repo-builder/python/proof.h"
#include "solver/solver.h"
#include "solver/world_profile.h"

struct closure {
    const struct repo *repo;
    struct arena *arena;
    struct server *server;
    struct pins pins; /* for toolkits */
    struct strings without, sets;
    struct host_order host;
    const struct world *locked; /* or NULL */
    struct packages packages;
    struct artifact_list artifacts;
};

/* A plan's package may come from the profile, so the repository's own record of it is looked up. */
static void carry(struct closure *closure, const struct package *package)
{
    struct package *own = packages_find_same(closure->repo->index.packages, package);
    if (own && !LIST_HAS(closure->packages, own))
        LIST_ADD(closure->arena, closure->packages, own);
}

/* One that lies in the main pool goes as the package that it is there, with its file list. */
static void carry_artifact(struct closure *closure, struct artifact *artifact)
{
    FOR_EACH (package, closure->repo->index.packages)
        if (text_equal(package->filename, artifact->file.name))
            carry(closure, package);
    if (artifact->group && !LIST_HAS(closure->artifacts, artifact))
        LIST_ADD(closure->arena, closure->artifacts, artifact);
}

static void carry_route(struct closure *closure, const struct driver_route *route)
{
    host_closure_warn(closure->repo, route);
    if (route->runfile)
        carry(closure, route->runfile);
    FOR_EACH (package, route->host.coming)
        carry_artifact(closure, package);
}

/* Each plan starts from the server as it is, so the lock file and the pins work in any order. */
static void carry_plan(struct closure *closure, const struct plan *plan)
{
    FOR_EACH (note, plan->notes)
        event_note(closure->repo->events, "%s", note);
    FOR_EACH (warning, plan->warnings)
        event_warn(closure->repo->events, "%s", warning);
    FOR_EACH (state, plan->world.toolkits) {
        struct packages coming = toolkit_difference(
            closure->arena, state, world_find(&closure->server->world, state->version));
        FOR_EACH (package, coming)
            carry(closure, package);
        if (coming.count)
            strings_add_once(closure->arena, &closure->host.toolkits, state->version);
    }
}

static struct resolver *start_resolver(const struct closure *closure)
{
    struct server *server = closure->server;
    return resolver_new(closure->arena, server->tables, &server->machine, &server->world,
                        (struct supply){.known = closure->repo->index.packages});
}

/* Without a profile, a toolkit that the lock file calls foreign is taken to be on the server. */
static bool carry_lock_file(struct closure *closure, struct error *err)
{
    struct plan plan;
    FOR_EACH (state, closure->locked->toolkits)
        if (state->foreign_release && !closure->server->profile)
            world_obtain(closure->arena, &closure->server->world, state->version)->foreign_release =
                state->foreign_release;
    if (!resolver_match(start_resolver(closure), closure->locked, &plan, err))
        return false;
    carry_plan(closure, &plan);
    return true;
}

static bool carry_toolkits(struct closure *closure, bool upgrades, struct error *err)
{
    struct plan plan;
    if (closure->locked && !carry_lock_file(closure, err))
        return false;
    if (!closure->pins.count && closure->without.count)
        return without_needs_toolkit(err);
    if (!closure->pins.count && !upgrades)
        return true;
    struct resolver *resolver = start_resolver(closure);
    resolver_leave_out(resolver, closure->without);
    if (!(upgrades
              ? resolver_upgrade(resolver, &plan, err)
              : resolver_install_for(resolver, (struct strings){0}, closure->pins, &plan, err)))
        return false;
    carry_plan(closure, &plan);
    return true;
}

/* The toolkits are solved for the driver and the libraries that the server is about to have, and
 * the compiler for those toolkits. So the host packages are planned before them, and again after.
 */
static bool solve(struct closure *closure, bool upgrades, struct error *err)
{
    const struct repo *repo = closure->repo;
    const struct server before = *closure->server;
    struct host_order early = {.driver = closure->host.driver,
                               .packaging = closure->host.packaging};
    struct driver_route route;
    FOR_EACH (name, closure->host.names)
        if (!text_equal(name, HOST_COMPILER))
            LIST_ADD(closure->arena, early.names, name);
    if (!host_closure_plan(repo, &before, early, &route, err))
        return false;
    if (closure->locked && closure->locked->extras.packaging)
        route.version_afterwards = closure->locked->driver;
    route_foresee(closure->arena, &route, &closure->server->machine, &closure->server->system);
    if (!carry_toolkits(closure, upgrades, err)) {
        if (err->cause == CAUSE_BAD_NAME &&
            artifacts_in_group(closure->arena, repo->index.artifacts, true, err->subject).count)
            return error_replace_hint(err, "that is a set, which --files %s carries", err->subject);
        if (err->kind == ERROR_UNSATISFIABLE && repo->index.deltas.count)
            error_extend_hint(err, "what is here only as a delta, or compact for an older pkgtool, "
                                   "must come from the builder's repository");
        return false;
    }
    struct strings present = toolkits_to_compile_for(
        closure->arena, &before.world,
        closure->host.toolkits.count ? closure->packages : repo->index.packages);
    FOR_EACH (toolkit, present)
        strings_add_once(closure->arena, &closure->host.toolkits, toolkit);
    if (!host_closure_plan(repo, &before, closure->host, &route, err))
        return false;
    if (closure->host.names.count && !before.system.format)
        event_warn(repo->events,
                   "the host packages go without their dependencies; only --for, with "
                   "a profile that names the distribution, shows which are lacking");
    carry_route(closure, &route);
    return true;
}

static bool carry_set(struct closure *closure, const char *name, const char *python,
                      struct error *err)
{
    struct arena *arena = closure->arena;
    struct artifact_list carried = artifacts_carried(arena, closure->repo->index.artifacts);
    struct artifact_list set = artifacts_in_group(arena, carried, true, name);
    struct strings sets = artifacts_groups(arena, carried, true);
    if (!set.count)
        return error_fail(err, ERROR_UNSATISFIABLE,
                          CAUSE("the repository has no set called %s%s%s", name,
                                sets.count ? "; there is " : "", strings_join(arena, sets, ", ")),
                          HINT("`repo-builder add REPO --files NAME PATH` makes one"));
    if (!set_require_whole(
            arena, artifacts_in_group(arena, closure->repo->index.artifacts, true, name), err))
        return false;
    const struct strings kept =
        json_to_strings(arena, json_object_get(closure->server->profile, PROFILE_WHEELS));
    const struct artifact_list lacking =
        LIST_WHERE(arena, file, set, !strings_contain(kept, file->file.sha256));
    LIST_ADD_ALL(arena, closure->artifacts, lacking);
    if (lacking.count < set.count)
        event_note(closure->repo->events, "the server has %zu of the wheels of %s, which stay here",
                   set.count - lacking.count, name);
    return !closure->server->profile ||
           wheels_prove(closure->repo, closure->server, python, set, err);
}

static bool choose_version(struct closure *closure, const struct venv *pin, struct error *err)
{
    struct arena *arena = closure->arena;
    const struct venv *found =
        LIST_FIND(venv, venvs_of_sets(arena, closure->repo->index.artifacts, pin->name),
                  venv_pin_accepts(pin, venv));
    if (found)
        strings_add_once(arena, &closure->sets, found->set);
    return found ||
           error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("the repository has no set of wheels for %s%s", venv_label(arena, pin),
                            pin->sha256 ? " with the hash in the lock file" : ""),
                      HINT("`repo-builder list REPO` shows its sets"));
}

/* Also a version with a lower number, since the set may have been made anew. */
static void choose_newer_versions(struct closure *closure)
{
    FOR_EACH (present, closure->server->world.venvs) {
        const struct venvs versions =
            venvs_of_sets(closure->arena, closure->repo->index.artifacts, present->name);
        if (!present->is_held && versions.count &&
            !text_equal(versions.items[0]->sha256, present->sha256))
            strings_add_once(closure->arena, &closure->sets, versions.items[0]->set);
    }
}

/* The wheels may be meant for a Python that the profile does not show, so a lack is no refusal. */
static void add_what_venvs_need(struct closure *closure, const char *python)
{
    struct arena *arena = closure->arena;
    const struct repo *repo = closure->repo;
    const struct artifact_list offer = host_system_offer(
        arena, &closure->server->system, repo->index.artifacts, (struct packages){0});
    FOR_EACH (set, closure->sets) {
        const struct venv *venv =
            venv_of_set(arena, set, artifacts_in_group(arena, repo->index.artifacts, true, set));
        const char *name = server_lacks_for_venv(closure->server, python);
        if (!venv->wheels.count || !name)
            continue;
        if (LIST_ANY(package, offer, text_equal(package->name, name)))
            strings_add_once(arena, &closure->host.names, name);
        else if (!strings_contain(closure->host.names, name))
            event_warn(repo->events,
                       "the server cannot make a virtual environment for %s without %s; first run "
                       "`repo-builder fetch REPO --host %s --for PROFILE`",
                       set, name, name);
    }
}

/* A lock file's host packages go as they are named, since the server takes no others for it. */
static bool carry_extras(struct closure *closure, const struct lock_extras *extras,
                         struct error *err)
{
    struct arena *arena = closure->arena;
    const struct index *index = &closure->repo->index;
    struct inventory found = {.arena = arena};
    inventory_add_locked(&found, index,
                         &(struct world){.extras = {.runfile = extras->runfile,
                                                    .host_packages = extras->host_packages}});
    FOR_EACH (package, extras->host_packages)
        if (!LIST_ANY(each, found.files, text_equal(each->file.sha256, package->file.sha256)))
            return error_fail(
                err, ERROR_UNSATISFIABLE,
                CAUSE("the lock file names the host package %s, which the repository lacks",
                      artifact_label(arena, package)),
                HINT("export from the repository that it was frozen from"));
    FOR_EACH (package, found.packages)
        carry(closure, package);
    FOR_EACH (artifact, found.artifacts)
        carry_artifact(closure, artifact);
    FOR_EACH (set, extras->sets)
        strings_add_once(arena, &closure->sets, set->name);
    return true;
}

static bool read_request(struct closure *closure, const struct closure_request *request,
                         struct error *err)
{
    struct arena *arena = closure->arena;
    struct world *locked = request->lock_file ? NEW(arena, struct world) : NULL;
    struct strings texts = {0}, operands = {0};
    struct venvs venvs = {0};
    struct pins pins = {0};
    if (locked && !lock_file_read(arena, request->lock_file, locked, err))
        return false;
    closure->locked = locked;
    if (locked && locked->driver && !locked->extras.packaging &&
        !version_starts_with(text_or(closure->server->machine.driver, ""), locked->driver))
        strings_add_format(arena, &texts, FAMILY_DRIVER "=%s", locked->driver);
    FOR_EACH (name, request->host_names)
        strings_add_once(arena, names_the_driver(name) ? &texts : &closure->host.names, name);
    LIST_ADD_ALL(arena, closure->sets, request->sets);
    if (locked && !carry_extras(closure, &locked->extras, err))
        return false;
    if (!venvs_take_pins(arena, request->operands, &venvs, &operands, err))
        return false;
    if (locked)
        LIST_ADD_ALL(arena, venvs, locked->venvs);
    FOR_EACH (pin, venvs)
        if (!choose_version(closure, pin, err))
            return false;
    FOR_EACH (text, operands)
        strings_add_once(arena, is_host_name(closure->repo, text) ? &closure->host.names : &texts,
                         text);
    if (!pins_parse(arena, texts, &pins, err))
        return false;
    FOR_EACH (pin, pins) {
        struct driver_route route;
        if (!text_equal(pin->name, FAMILY_DRIVER) && !text_equal(pin->name, PACKAGE_DRIVER)) {
            LIST_ADD(arena, closure->pins, pin);
            continue;
        }
        /* Of several drivers all go along, and the toolkits are solved for the last. */
        if (closure->host.driver) {
            if (!host_closure_plan(closure->repo, closure->server,
                                   (struct host_order){.driver = closure->host.driver,
                                                       .packaging = request->packaging},
                                   &route, err))
                return false;
            carry_route(closure, &route);
        }
        closure->host.driver = pin;
    }
    return true;
}

/* The solver may choose these as if they were there whole. */
static struct packages find_baseless(const struct repo *repo, int latest_format)
{
    struct arena *arena = repo->arena;
    const struct deltas usable =
        LIST_WHERE(arena, delta, repo->index.deltas, delta_format(delta) <= latest_format);
    return LIST_WHERE(
        arena, package, repo->index.packages,
        package->not_carried &&
            deltas_find_baseless(&repo->medium, package, deltas_of(arena, usable, package)));
}

bool closure_find(const struct repo *repo, const struct closure_request *request,
                  struct closure_result *result, struct error *err)
{
    AUTO_SERVER(server);
    struct closure closure = {.repo = repo,
                              .arena = repo->arena,
                              .server = &server,
                              .without = request->without,
                              .host.packaging = request->packaging};
    bool names_nothing = !request->operands.count && !request->host_names.count &&
                         !request->sets.count && !request->lock_file && !request->without.count;
    if (names_nothing && !request->profile) {
        const struct inventory all = inventory_carried(repo->arena, &repo->index);
        *result = (struct closure_result){
            .receiver = {.coming = all.packages, .delta_format = DELTA_FORMAT},
            .artifacts = all.artifacts};
        LIST_ADD_ALL(repo->arena, result->receiver.coming, all.as_deltas);
        return true;
    }
    if (!server_read(&server, repo, request->profile, request->ignored, err) ||
        !read_request(&closure, request, err))
        return false;
    const int format =
        request->profile
            ? (int)json_integer_value(json_object_get(server.profile, PROFILE_DELTA_FORMAT))
            : DELTA_FORMAT;
    const struct packages baseless = find_baseless(repo, format);
    FOR_EACH (package, baseless)
        package->not_carried = false;
    if (names_nothing)
        choose_newer_versions(&closure);
    add_what_venvs_need(&closure, request->python);
    const bool is_solved = solve(&closure, names_nothing, err);
    FOR_EACH (package, baseless)
        package->not_carried = true;
    if (!is_solved)
        return false;
    FOR_EACH (set, closure.sets)
        if (!carry_set(&closure, set, request->python, err))
            return false;
    FOR_EACH (tool, tools_among(repo->arena, repo->index.packages))
        if (!server.machine.architecture ||
            text_equal(tool->architecture, server.machine.architecture))
            carry(&closure, tool);
    *result = (struct closure_result){.receiver.coming = closure.packages,
                                      .artifacts = closure.artifacts};
    result->receiver.has_pkgtool = server_has_pkgtool(&server);
    result->receiver.delta_format = format;
    /* One that takes no deltas is too old for sets too, and reads no part that has a hash for its
     * name. */
    result->receiver.needs_long_part_names =
        request->profile && format &&
        !json_is_true(json_object_get(server.profile, PROFILE_SHORT_PARTS));
    FOR_EACH (state, server.world.toolkits)
        LIST_ADD_ALL(repo->arena, result->receiver.installed, state->packages);
    return true;
}
