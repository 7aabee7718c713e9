/* `driver status`, `install` and `uninstall`: the only commands that touch the driver. They check
 * the machine and show the steps before NVIDIA's installer runs, since no rollback undoes it. */
#include "pkgtool/commands/commands.h"

#include "common/package/compat.h"
#include "common/package/version.h"
#include "common/ui/table.h"
#include "pkgtool/change/change.h"
#include "pkgtool/change/planner.h"
#include "pkgtool/driver/installer.h"
#include "pkgtool/driver/setup.h"
#include "pkgtool/driver/users.h"
#include "pkgtool/host/facts.h"
#include "solver/driver.h"

/* Gathering the setup runs programs and reads dpkg's lists, so an ordinary plan goes without it. */
static bool open_with_setup(const struct invocation *call, struct planner *planner,
                            struct installation *installation, struct error *err)
{
    if (!open_planner(planner, call, installation, err))
        return false;
    if (!call->options->profile)
        planner->machine.driver_setup =
            driver_setup_gather(installation->sysroot, installation->host->top);
    return true;
}

static const char *fact_text(struct arena *arena, const json_t *value)
{
    if (json_is_boolean(value))
        return json_is_true(value) ? "yes" : "no";
    if (json_array_size(value))
        return strings_join(arena, json_to_strings(arena, value), " ");
    return text_or(json_string_value(value), "none");
}

static bool status(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct table table = {.arena = call->arena};
    struct strings offered = {0};
    if (!open_session(&session, call, ACCESS_READ, err) ||
        !open_with_setup(call, &planner, installation, err))
        return false;
    struct packages packages = available_all(&planner.available);
    FOR_EACH (package, packages)
        if (text_equal(package->name, PACKAGE_DRIVER) && !package->not_carried)
            strings_add_once(call->arena, &offered, package->upstream);
    AUTO_JSON json_t *facts =
        json_pack("{s:o, s:o, s:o}", "driver", json_text(planner.machine.driver), "available",
                  json_texts(offered), "in_use_by",
                  json_texts(driver_users(installation->sysroot, installation->host->top)));
    if (planner.machine.driver_cuda)
        json_set_text(facts, "driver_cuda", planner.machine.driver_cuda);
    /* A given profile is shown as it was written, without the fields that it leaves out. */
    AUTO_JSON json_t *setup = call->options->profile
                                  ? json_incref(json_object_get(planner.profile, "driver_setup"))
                                  : driver_setup_to_json(&planner.machine.driver_setup);
    json_object_update_missing(facts, setup);
    json_object_update(call->ui->result, facts);
    const char *key;
    json_t *value;
    json_object_foreach (facts, key, value)
        TABLE_ROW(&table, text_replace(call->arena, key, "_", " "), fact_text(call->arena, value));
    table_print(&table, call->ui, ui_print);
    return true;
}

/* A driver belongs to the running machine, so any other target only gets the steps. */
static bool only_prints(const struct invocation *call)
{
    return call->options->dry_run || call->options->root || call->options->prefix ||
           call->options->profile || call->options->facts_from;
}

static void show_obstacles(const struct invocation *call, const struct judgement *judgement,
                           struct strings users)
{
    struct ui *ui = call->ui;
    ui_set(ui, "obstacles", json_texts(judgement->objections));
    FOR_EACH (objection, judgement->objections)
        event_warn(&ui->events, "this would be refused: %s", objection);
    if (users.count)
        event_warn(&ui->events, "this would be refused: a GPU is in use by %s",
                   strings_summary(call->arena, users, ", ", MOST_PROGRAMS_NAMED));
    ui_say(ui, "These steps were only printed; nothing was changed.");
}

/* `change` completes "To ...", as in "install driver 580.95.05". */
static bool perform(const struct invocation *call, const struct installation *installation,
                    struct installer_run *run, const char *change,
                    const struct judgement *judgement, struct error *err)
{
    struct ui *ui = call->ui;
    struct strings users = driver_users(installation->sysroot, installation->host->top);
    ui_set(ui, "changed", json_false());
    FOR_EACH (warning, judgement->warnings)
        event_warn(&ui->events, "%s", warning);
    /* A distribution's driver has no uninstaller of NVIDIA's, so there are no steps to show. */
    if (run->package || !judgement->objections.count) {
        if (!installer_prepare(run, err))
            return false;
        ui_set(ui, "steps", json_texts(run->steps));
        ui_print(ui, "To %s:", change);
        for (size_t i = 0; i < run->steps.count; i++)
            ui_print(ui, "  %zu. %s", i + 1, run->steps.items[i]);
    }
    if (only_prints(call)) {
        show_obstacles(call, judgement, users);
        return true;
    }
    if (!driver_accept(installation->arena, change, judgement, err))
        return false;
    if (users.count)
        return error_fail(
            err, ERROR_BUSY,
            CAUSE("a GPU is in use by %s",
                  strings_summary(installation->arena, users, ", ", MOST_PROGRAMS_NAMED)),
            HINT("end those programs, then run the command again"));
    if (!confirm(call, "Change the driver? No rollback undoes this.", err))
        return false;
    if (!installer_carry_out(run, err))
        return false;
    const char *loaded = facts_driver_version(installation->arena, installation->host->top);
    bool reboot = !text_equal(loaded, run->package ? run->package->upstream : NULL);
    ui_set(ui, "changed", json_true());
    ui_set(ui, "reboot", json_boolean(reboot));
    ui_print(ui, "Done. The loaded module is %s, so %s.", text_or(loaded, "none"),
             reboot ? "reboot now" : "no reboot is needed");
    return true;
}

/* An installed toolkit that the new driver cannot run is a warning, and does not stop the
 * change. */
static void judge_toolkits(const struct installation *installation, const char *driver,
                           struct judgement *into)
{
    struct judgement judgement = {0};
    const struct machine machine = {.driver = driver};
    FOR_EACH (state, installation->current.world.toolkits)
        if (state->packages.count || state->foreign_release)
            machine_judge_with_compat(installation->arena, &machine, installation->tables,
                                      state->version, packages_find_compat(state->packages),
                                      &judgement);
    FOR_EACH (objection, judgement.objections)
        LIST_ADD(installation->arena, into->warnings,
                 text_format(installation->arena, "afterwards, %s", objection));
}

static bool install(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct pin *pin = NULL;
    struct package *driver = NULL;
    size_t own = call->operands.count - call->passed_on.count;
    if (own > 1 || (own && !version_is_dotted(call->operands.items[0], 1, 4)))
        return error_fail(err, ERROR_USAGE,
                          CAUSE("'driver install' takes at most a version, such as 580.95.05"),
                          HINT("arguments for NVIDIA's installer go after --"));
    if (!pin_parse(call->arena,
                   own ? text_format(call->arena, "driver=%s", call->operands.items[0]) : "driver",
                   &pin, err))
        return false;
    if (!open_session(&session, call, only_prints(call) ? ACCESS_READ : ACCESS_CHANGE, err))
        return false;
    if (!open_with_setup(call, &planner, installation, err))
        return false;
    if (!driver_choose(call->arena, installation->tables, &planner.machine,
                       available_all(&planner.available), pin, &driver, err))
        return available_explain_refusal(&planner.available, err);
    struct driver_plan plan =
        driver_plan(call->arena, installation->tables, &planner.machine, driver, call->passed_on);
    struct installer_run run = {.sysroot = installation->sysroot,
                                .package = driver,
                                .arguments = plan.arguments,
                                .jobs = call->jobs};
    judge_toolkits(installation, driver->upstream, &plan.judgement);
    if (text_equal(planner.machine.driver, driver->upstream))
        event_note(call->events, "driver %s is loaded already, and would be installed again",
                   driver->upstream);
    ui_set(call->ui, "driver", json_text(driver->upstream));
    return perform(call, installation, &run,
                   text_format(call->arena, "install driver %s", driver->upstream), &plan.judgement,
                   err);
}

static bool uninstall(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct judgement judgement = {0};
    if (!open_session(&session, call, only_prints(call) ? ACCESS_READ : ACCESS_CHANGE, err))
        return false;
    const struct driver_setup setup =
        driver_setup_gather(installation->sysroot, installation->host->top);
    struct installer_run run = {.sysroot = installation->sysroot,
                                .package = NULL,
                                .arguments = strings_split(call->arena, "--silent", " ")};
    driver_judge_owner(call->arena, &setup, &judgement);
    return perform(call, installation, &run, "uninstall the driver, and leave CUDA alone",
                   &judgement, err);
}

const struct command cmd_driver_status = {
    .name = "driver status",
    .operands = "",
    .summary = "Show the driver, those on offer and what they need",
    .options = OPTION(FACTS_FROM),
    .run = status,
};

const struct command cmd_driver_install = {
    .name = "driver install",
    .operands = "[VERSION] [-- INSTALLER-ARGS]",
    .summary = "Check this machine, then run NVIDIA's driver installer",
    .example = "580.95.05 -- --no-opengl-files",
    .most = ANY_NUMBER,
    .options = OPTION(IGNORE) | OPTION(FACTS_FROM),
    .run = install,
    .changes = true,
};

const struct command cmd_driver_uninstall = {
    .name = "driver uninstall",
    .operands = "",
    .summary = "Run NVIDIA's driver uninstaller; CUDA stays",
    .options = OPTION(FACTS_FROM),
    .run = uninstall,
    .changes = true,
};
