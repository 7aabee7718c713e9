#include "pkgtool/commands/change/converge.h"

#include "common/system/interrupt.h"
#include "pkgtool/commands/change/run_change.h"
#include "pkgtool/commands/change/venv_changes.h"
#include "pkgtool/python/venvs.h"
#include "pkgtool/settings/default_link.h"

#define GOES_ON "reboot, and run the same command again; it goes on from here"

/* Under --root, the kernel and its driver are another system's. */
static bool is_running(const struct options *options)
{
    return !options->root || options->facts_from || options->profile;
}

static const char *why_host_is_left(const struct options *options, bool runs_installer)
{
    if (options->prefix)
        return "--prefix manages only toolkits, environments and files";
    if (options->profile || (options->facts_from && !options->root))
        return "the facts are not this machine's own";
    return runs_installer && options->root ? "NVIDIA's runfile cannot be installed under --root"
                                           : NULL;
}

/* A pin of `never` may name a host package that the lock does not. */
static bool names_host(const struct convergence *run)
{
    const struct host_change *host = &run->driver.host;
    const struct lock_extras *extras = &run->lock->extras;
    return extras->packaging || extras->host_names.count || extras->host_packages.count ||
           (run->reports_drift &&
            LIST_ANY(pin, host->planner.machine.never,
                     !text_equal(pin->name, FAMILY_CUDA) &&
                         !tables_family(host->installation->tables, pin->name)));
}

/* As after a run that was killed between a new kernel and the look for its module. */
static bool lacks_module(const struct convergence *run)
{
    const struct installation *installation = run->driver.host.installation;
    const struct kernel_survey kernels =
        kernels_survey(installation->arena, installation->local->top);
    return kernels_lacking(installation->sysroot, &kernels, run->lock->driver).count > 0;
}

/* A runfile shows in no package database, so only its record tells of one that is not loaded yet.
 */
static bool has_driver(const struct convergence *run)
{
    const struct brought_driver *done = run->brought.driver;
    const char *wanted = run->lock->driver;
    if (run->brought.unfinished_driver)
        return false;
    if (!done)
        return text_equal(run->loaded, wanted);
    return text_equal(done->version, wanted) &&
           (done->runfile || (text_equal(run->loaded, wanted) && !lacks_module(run)));
}

/* The solver takes what is installed to be whole. So a locked package that pkgtool has brought, and
 * that is gone, is asked for by its name. */
static bool find_route(struct convergence *run, struct error *err)
{
    const struct host_change *host = &run->driver.host;
    struct arena *arena = host->call->arena;
    struct driver_question question = host_change_question(host);
    struct strings lost = {0};
    FOR_EACH (package, run->lock->extras.host_packages) {
        if (!strings_contain(run->brought.gone, artifact_label(arena, package)))
            continue;
        LIST_ADD(arena, lost, artifact_label(arena, package));
        strings_add_format(arena, &question.names, "%s=%s", package->name, package->version);
    }
    if (lost.count && !run->brought.unfinished_driver &&
        route_to_lock(question, run->lock, has_driver(run), &run->driver.route, ERROR_IGNORED))
        return true;
    if (!route_to_lock(host_change_question(host), run->lock, has_driver(run), &run->driver.route,
                       err))
        return error_hint(err, "this machine differs from the profiles of its group; take a new "
                               "profile out, and make the trip with that");
    FOR_EACH (package, run->driver.route.host.coming)
        lost = LIST_WHERE(arena, label, lost, !text_equal(label, artifact_label(arena, package)));
    FOR_EACH (label, lost)
        strings_add_format(arena, &run->left, "%s is gone, and cannot be put back from here",
                           label);
    return true;
}

static void note_banned(struct convergence *run)
{
    const struct host_change *host = &run->driver.host;
    struct arena *arena = host->call->arena;
    FOR_EACH (label, run->driver.route.banned)
        strings_add_format(arena, &run->left,
                           "the site rules %s out, and the lock has no other version", label);
    if (!run->lock->extras.packaging && run->loaded && is_running(host->call->options) &&
        pins_ban_version(host->planner.machine.never, FAMILY_DRIVER, run->loaded))
        strings_add_format(arena, &run->left,
                           "the site rules driver %s out, and the group names no other",
                           run->loaded);
}

static bool plan_host(struct convergence *run, struct error *err)
{
    struct driver_change *driver = &run->driver;
    struct host_change *host = &driver->host;
    struct driver_route *route = &driver->route;
    const struct options *options = host->call->options;
    const struct installation *installation = host->installation;
    struct machine *machine = &host->planner.machine;
    if (!brought_read(installation->sysroot, installation->db, &run->brought, err) ||
        !host_change_survey(host, err))
        return false;
    if (!find_route(run, err))
        return false;
    note_banned(run);
    driver_change_take_route(driver);
    if (!is_running(options)) {
        route->disables_nouveau = false;
        driver->to_build = (struct boot_kernels){0};
    }
    driver->resumes = run->brought.unfinished_driver && route->stack;
    route->brings_fabric_manager |= driver->resumes && machine->driver_setup.fabric_manager;
    driver_change_warn(driver);
    const char *why =
        driver_change_has_work(driver) ? why_host_is_left(options, driver->runs_installer) : NULL;
    if (why)
        LIST_ADD(installation->arena, run->left, why);
    if (why && driver->runs_installer && !why_host_is_left(options, false)) {
        driver->runs_installer = false; /* the packages can still come */
        route->version = NULL;
        route->plan = (struct driver_plan){0};
    }
    run->has_host_work = driver_change_has_work(driver) && !why_host_is_left(options, false);
    run->awaits_driver = run->lock->extras.packaging && is_running(options) && !why &&
                         !(machine->ignored & FIELD_DRIVER) &&
                         !text_equal(run->loaded, run->lock->driver) &&
                         (run->loaded || machine->driver_setup.pci_devices.count);
    if (run->has_host_work &&
        !driver_accept(installation->arena, driver->what, &route->plan.judgement, err))
        return false;
    if (!why && !host_require_finished(host, &route->host, err))
        return false;
    if (!why_host_is_left(options, false))
        route_foresee(installation->arena, route, machine, &host->system);
    host->planner.known = host->packages; /* the repositories give each record only once */
    planner_start(&host->planner, installation);
    return true;
}

static bool plan_generation(struct convergence *run, struct error *err)
{
    struct host_change *host = &run->driver.host;
    struct installation *installation = host->installation;
    const struct world *lock = run->lock;
    const char *link = NULL;
    if (!resolver_match(host->planner.resolver, lock, &run->plan, err))
        return available_explain_refusal(&host->planner.available, err);
    run->plan.world.venvs = (struct venvs){0};
    if (!plan_install_venvs(installation, &host->planner, lock->venvs, &run->plan, err))
        return false;
    if (!lock->default_toolkit)
        report_default_drift(host->call, installation, &run->plan);
    else if (!default_link_plan(installation->sysroot, &installation->current,
                                lock->default_toolkit, &link, err))
        return false;
    run->change = change_of_plan(installation, &run->plan, link);
    run->change.options.awaits_python =
        run->has_host_work &&
        LIST_ANY(package, run->driver.route.host.coming, text_starts(package->name, "python3"));
    return prepare_plan(host->call, &run->change, err);
}

static bool plan_sets(struct convergence *run, struct error *err)
{
    const struct host_change *host = &run->driver.host;
    struct arena *arena = host->call->arena;
    struct artifact_list artifacts = {0};
    if (run->lock->extras.sets.count &&
        !available_artifacts(&host->planner.available, &artifacts, err))
        return false;
    FOR_EACH (wanted, run->lock->extras.sets) {
        struct set_step *step = NEW(arena, struct set_step);
        if (!set_step_prepare(host->installation, artifacts, wanted, step, err))
            return false;
        LIST_ADD(arena, run->sets, step);
    }
    return true;
}

bool converge_plan(struct convergence *run, struct error *err)
{
    const struct host_change *host = &run->driver.host;
    run->loaded = is_running(host->call->options) || !run->lock->extras.packaging
                      ? json_copy_text(host->call->arena, host->planner.profile, "driver")
                      : NULL;
    if (run->lock->driver)
        report_driver_drift(host->call, run->lock, run->loaded);
    return (!names_host(run) || plan_host(run, err)) && plan_generation(run, err) &&
           plan_sets(run, err);
}

/* The files that are read only after an earlier step has changed the machine. */
static struct artifact_list later_files(const struct convergence *run)
{
    const struct installation *installation = run->driver.host.installation;
    struct arena *arena = installation->arena;
    const struct package *runfile = run->driver.runs_installer ? run->driver.route.runfile : NULL;
    const struct artifact_list none = {0};
    struct artifact_list files = {0};
    FOR_EACH (step, run->sets)
        if (run->has_host_work || run->change.is_needed || run->sets.count > 1 ||
            step->outdated.count)
            LIST_ADD_ALL(arena, files, step->lacking);
    if (!run->has_host_work)
        return files;
    if (runfile)
        LIST_ADD_NEW(arena, files, .file = package_file(runfile), .medium = runfile->medium);
    FOR_EACH (step, run->change.steps)
        FOR_EACH (part, step->parts)
            if (!part->in_store && part->supply.bytes_to_read)
                LIST_ADD_NEW(arena, files,
                             .file = part->supply.delta ? part->supply.delta->file
                                                        : package_file(part->package),
                             .medium = part->package->medium);
    const struct strings kept = venvs_kept_wheels(installation->sysroot);
    FOR_EACH (step, run->change.venv_steps)
        FOR_EACH (wheel, step->to ? step->to->wheels : none)
            if (wheel->medium && !strings_contain(kept, wheel->file.sha256))
                LIST_ADD(arena, files, wheel);
    return files;
}

static bool check_later_files(const struct convergence *run, struct error *err)
{
    const struct artifact_list files = later_files(run);
    struct progress progress =
        progress_start(run->driver.host.call->events, "Checking", artifacts_bytes(files));
    FOR_EACH (file, files)
        if (!interrupt_check(err) || !medium_check(file->medium, file->file, &progress, err))
            return false;
    return true;
}

static bool brings_kernel(const struct convergence *run)
{
    struct arena *arena = run->driver.host.call->arena;
    return run->has_host_work && is_running(run->driver.host.call->options) &&
           LIST_ANY(package, run->driver.route.host.coming, kernel_release_of(arena, package));
}

bool converge_propose(struct convergence *run, struct error *err)
{
    struct driver_change *driver = &run->driver;
    const struct invocation *call = driver->host.call;
    if (names_host(run) && driver->route.version && driver_change_has_work(driver)) {
        if (!driver_change_show_steps(driver, err))
            return false;
    } else if (names_host(run)) {
        host_plan_show(&driver->host, &driver->route.host);
    }
    report_plan(call, &run->change);
    if (run->reports_drift) {
        report_sets(run);
        ui_set(call->ui, "drift", json_texts(drift_of(run)));
        ui_set(call->ui, "reboot", json_boolean(run->awaits_driver || brings_kernel(run)));
    }
    if (call->options->dry_run)
        return true;
    const bool replaces_driver = run->has_host_work && driver->route.version &&
                                 (driver->runs_installer || driver->route.host.coming.count);
    if (replaces_driver && is_running(call->options) && !driver_change_require_idle(driver, err))
        return false;
    return (!run->has_host_work ||
            confirm(call, "Make these changes? No rollback undoes those of apt, dnf or the driver.",
                    err)) &&
           check_later_files(run, err);
}

/* The libraries are verified on the GPUs, so they wait for the driver. */
static bool ask_for_reboot(const struct convergence *run, struct error *err)
{
    const struct installation *installation = run->driver.host.installation;
    const struct brought_driver *known = run->brought.driver;
    const char *wanted = run->lock->driver, *boot = boot_id(installation);
    const bool is_recorded = known && known->boot && text_equal(known->version, wanted);
    if (!run->has_host_work && is_recorded && !text_equal(known->boot, boot)) {
        ui_set(run->driver.host.call->ui, "reboot", json_false());
        return error_fail(
            err, ERROR_VERIFICATION,
            CAUSE("driver %s is installed, but after a reboot the loaded one is %s", wanted,
                  text_or(run->loaded, "none")),
            HINT("`pkgtool driver status` says why; --ignore driver installs the rest without it"));
    }
    if (!run->has_host_work && !is_recorded &&
        !brought_note_driver(installation->arena, installation->db,
                             &(struct brought_driver){.version = wanted, .boot = boot}, err))
        return false;
    return error_fail(err, ERROR_REBOOT, CAUSE("driver %s is installed, but not loaded", wanted),
                      HINT(GOES_ON));
}

/* apt or dnf has changed the machine's libraries and Python, so the facts are gathered again. */
static bool plan_again(struct convergence *run, struct error *err)
{
    struct host_change *host = &run->driver.host;
    struct local_machine *local = host->installation->local;
    const struct driver_route driver_only = {
        .version_afterwards = run->lock->extras.packaging ? run->lock->driver : NULL};
    local_close(local);
    local->profile = NULL;
    local->driver = NULL;
    host->planner = (struct planner){0};
    if (!open_planner(&host->planner, host->call, host->installation, err))
        return false;
    route_foresee(host->call->arena, &driver_only, &host->planner.machine, &host->system);
    run->has_host_work = false;
    return plan_generation(run, err);
}

static bool change_host(struct convergence *run, struct error *err)
{
    const struct host_change *host = &run->driver.host;
    if (!driver_change_carry_out(&run->driver, err)) {
        if (err->cause == CAUSE_NEEDS_REBOOT)
            err->kind = ERROR_REBOOT;
        return false;
    }
    ui_set(host->call->ui, "changed", json_true());
    /* NVIDIA's installer loads the module itself where it can. */
    run->loaded = facts_driver_version(host->call->arena, host->installation->local->top);
    run->awaits_driver &= !text_equal(run->loaded, run->lock->driver);
    return true;
}

static bool finish(struct convergence *run, bool has_other_work, struct error *err)
{
    const struct invocation *call = run->driver.host.call;
    if (!finish_change(call, &run->change, !has_other_work, err))
        return false;
    if (has_other_work && (!run->left.count || call->options->dry_run ||
                           LIST_ANY(step, run->sets, set_step_has_work(step))))
        ui_set(call->ui, "changed", json_true());
    if (call->options->dry_run) {
        if (has_other_work)
            ui_say(call->ui, "Dry run: nothing was changed.%s",
                   run->awaits_driver ? " The driver needs a reboot." : "");
        return true;
    }
    FOR_EACH (step, run->sets)
        if (!set_step_carry_out(run->driver.host.installation, step, err))
            return false;
    return true;
}

bool converge_carry_out(struct convergence *run, struct error *err)
{
    const struct invocation *call = run->driver.host.call;
    const bool has_new_kernel = brings_kernel(run), changes_host = run->has_host_work;
    const bool has_other_work = changes_host || run->awaits_driver || run->left.count ||
                                LIST_ANY(step, run->sets, set_step_has_work(step));
    if (call->options->dry_run)
        return finish(run, has_other_work, err);
    ui_set(call->ui, "changed", json_false());
    if (changes_host && !change_host(run, err))
        return false;
    if (run->awaits_driver)
        return ask_for_reboot(run, err);
    const bool ok = (!changes_host || plan_again(run, err)) && finish(run, has_other_work, err);
    if (changes_host) {
        ui_set(call->ui, "changed", json_true());
        ui_set(call->ui, "reboot", json_boolean(has_new_kernel));
    }
    if (!ok)
        return changes_host && error_wrap(err, "the host packages are installed, but");
    if (run->left.count)
        return error_fail(
            err, ERROR_INCOMPLETE,
            CAUSE("the rest is done, but the driver or the host packages still differ:\n  - %s",
                  strings_join(call->arena, run->left, "\n  - ")),
            HINT("run the command as root on the machine itself; if that was so, take "
                 "a new profile out, and make the trip with that"));
    if (has_other_work)
        ui_say(call->ui, "This machine now matches the lock.");
    return !has_new_kernel ||
           error_fail(err, ERROR_REBOOT, CAUSE("all is installed, and a new kernel among it"),
                      HINT("reboot to run that kernel"));
}
