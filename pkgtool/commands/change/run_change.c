#include "pkgtool/commands/change/run_change.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "common/system/doubt.h"
#include "common/ui/table.h"
#include "pkgtool/change/effects.h"
#include "pkgtool/commands/change/venv_changes.h"
#include "pkgtool/python/venvs.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/settings/modulefiles.h"

#include <inttypes.h>

enum { MOST_FILES_NAMED = 6, MOST_SONAMES_NAMED = 40, MOST_ROWS_WITHOUT_TOTALS = 5 };

typedef void print_fn(struct ui *ui, const char *format, ...);

static const struct package *named(struct packages packages, const char *name)
{
    return LIST_FIND(package, packages, text_equal(package->name, name));
}

static void print_step(const struct step *step, struct ui *ui, print_fn *print)
{
    struct arena *arena = step->prefix.arena;
    struct table table = {.arena = arena, .indent = "  "};
    FOR_EACH (package, step->coming) {
        const struct package *old = named(step->going, package->name);
        const char *verb =
            old && version_compare(package->version, old->version) < 0 ? "downgrade" : "upgrade";
        TABLE_ROW(&table, old ? verb : "install", package->name, package->version,
                  text_format(arena, "%7s%s%s", text_size(arena, package->unpacked_size),
                              old ? ", was " : "", old ? old->upstream : ""));
    }
    FOR_EACH (package, step->going)
        if (!named(step->coming, package->name))
            TABLE_ROW(&table, "remove", package->name, package->version, "");
    print(ui, "CUDA %s in %s%s", step->wanted->version, step->prefix.path,
          step->wanted->foreign_release ? " (from another installer)" : "");
    table_print(&table, ui, print);
    struct strings conflicts = LIST_TEXTS(arena, path, step->conflicts, path_name(path));
    if (conflicts.count)
        print(ui, "  set aside until a rollback or removal: %s",
              strings_summary(arena, conflicts, ", ", MOST_FILES_NAMED));
}

static void print_totals(const struct change *change, struct ui *ui, print_fn *print)
{
    struct arena *arena = change->installation->arena;
    size_t coming = 0, replaced = 0, going = 0;
    uint64_t to_read = 0, to_write = 0;
    FOR_EACH (step, change->steps) {
        FOR_EACH (package, step->coming)
            replaced += named(step->going, package->name) != NULL;
        coming += step->coming.count;
        going += step->going.count;
        FOR_EACH (part, step->parts) {
            to_read += part->supply.bytes_to_read;
            to_write += part->supply.bytes_to_write;
        }
    }
    const size_t added = coming - replaced;
    if (added + going > MOST_ROWS_WITHOUT_TOTALS)
        print(ui,
              "In total, %zu packages: %zu to install, %zu to replace, %zu to remove; %s to read, "
              "%s to write.",
              added + going, added, replaced, going - replaced, text_size(arena, to_read),
              text_size(arena, to_write));
}

static void print_default(const struct invocation *call, const struct change *change,
                          print_fn *print)
{
    const struct journal *journal = &change->journal;
    const char *path = default_link_path(change->installation->sysroot);
    const struct strings leaving = effects_sonames_leaving(change);
    ui_set(call->ui, "sonames_leaving", json_texts(leaving));
    if (text_equal(journal->from_link, journal->to_link))
        return;
    if (!journal->to_link)
        print(call->ui, "%s is removed", path);
    else
        print(call->ui, "%s -> %s%s%s", path, journal->to_link, journal->from_link ? ", was " : "",
              text_or(journal->from_link, ""));
    if (leaving.count)
        print(call->ui, "  these leave the loader cache: %s",
              strings_summary(call->arena, leaving, ", ", MOST_SONAMES_NAMED));
}

void report_plan(const struct invocation *call, const struct change *change)
{
    print_fn *print = call->options->dry_run ? ui_print : ui_say;
    FOR_EACH (step, change->steps)
        print_step(step, call->ui, print);
    print_default(call, change, print);
    venv_steps_print(change, call->ui, print);
    print_totals(change, call->ui, print);
}

static void report_space(const struct invocation *call, const struct change *change)
{
    const uint64_t bytes = effects_bytes_for_gc(change);
    ui_set(call->ui, "gc_would_free", json_integer((json_int_t)bytes));
    if (bytes)
        ui_say(call->ui,
               "The files stay on the disk for a rollback; `pkgtool gc --keep 1` would free %s.",
               text_size(call->arena, bytes));
}

static void explain_how_to_use(const struct invocation *call, const struct change *change)
{
    const struct installation *installation = change->installation;
    const char *place = text_or(call->ui->place_option, "");
    const char *chosen = default_link_toolkit(installation->sysroot, &change->target.world);
    FOR_EACH (step, change->steps) {
        const char *toolkit = step->wanted->version;
        if (step->coming.count && installation->sysroot->own_prefix)
            ui_say(
                call->ui,
                "To use it:\n  eval \"$(pkgtool --prefix %s env %s)\"\n  module use %s; module "
                "load cuda/%s",
                text_shell_quote(installation->arena, installation->sysroot->own_prefix), toolkit,
                text_shell_quote(installation->arena, modulefiles_directory(installation->sysroot)),
                toolkit);
        else if (step->coming.count && !text_equal(toolkit, chosen))
            ui_say(call->ui,
                   "CUDA %s is not the default. To use it:\n"
                   "  eval \"$(pkgtool env %s%s)\"  # in this shell\n"
                   "  pkgtool default %s%s        # for everyone",
                   toolkit, toolkit, place, toolkit, place);
    }
    FOR_EACH (step, change->venv_steps)
        if (!step->from)
            ui_say(call->ui, "To use it, run %s/bin/python, or source bin/activate there.",
                   venv_public_path(installation->sysroot, step->name));
}

static void warn_of_loose_pins(const struct invocation *call, const struct change *change)
{
    struct arena *arena = call->arena;
    const struct holding holding = effects_holding(change);
    struct strings versions = {0};
    FOR_EACH (step, change->venv_steps)
        if (step->from && step->to && step->to->version && !step->to->is_held &&
            venv_succeeds(step->from, step->to))
            event_warn(
                call->events,
                "the next upgrade may bring back %s; to hold the older version, run `pkgtool "
                "install %s` after the rollback",
                venv_label(arena, step->from), venv_label(arena, step->to));
    if (!holding.pins.count)
        return;
    FOR_EACH (update, holding.updates)
        strings_add_once(arena, &versions, package_label(arena, update->newer));
    const struct strings pins =
        LIST_TEXTS(arena, pin, holding.pins, text_shell_quote(arena, pin->text));
    event_warn(call->events,
               "the pins of generation %" PRId64 " let the next upgrade bring back %s; to hold the "
               "older version, run `pkgtool install %s` after the rollback",
               change->target.number, strings_summary(arena, versions, ", ", MOST_FILES_NAMED),
               strings_join(arena, pins, " "));
}

static void report_outcome(const struct invocation *call, const struct change *change, int64_t left)
{
    bool changed = change->is_needed;
    struct ui *ui = call->ui;
    if (change->to_restart.count)
        event_warn(
            &ui->events,
            "restart these programs, which still use the old files and could mix versions: %s",
            strings_summary(change->installation->arena, change->to_restart, ", ",
                            MOST_PROGRAMS_NAMED));
    if (!changed && change->stale_settings.count) {
        ui_say(ui, "%s right: %s.", call->options->dry_run ? "Would put" : "Put",
               faults_text(change->installation->arena, change->stale_settings, "; ",
                           MOST_FILES_NAMED));
    } else if (!changed && change->plan && change->plan->needs_only_driver) {
        ui_say(ui, "Only the driver is missing; `pkgtool driver install` installs one.");
    } else if (!changed) {
        ui_say(ui, "Nothing to do.");
    } else if (call->options->dry_run) {
        ui_say(ui, "Dry run: nothing was changed.");
    } else if (change->is_rollback) {
        ui_say(ui,
               "Rolled back to generation %" PRId64 "; `pkgtool rollback %" PRId64 "` undoes that.",
               change->target.number, left);
    } else {
        FOR_EACH (check, change->checks)
            if (check->outcome == OUTCOME_UNTESTED)
                event_warn(&ui->events, "the GPU was not tested: %s", check->detail);
        ui_say(ui, "Generation %" PRId64 " is in use; `pkgtool rollback` undoes it.",
               change->target.number);
        explain_how_to_use(call, change);
    }
    if (changed && call->command == &cmd_remove)
        report_space(call, change);
    if (change->is_rollback)
        warn_of_loose_pins(call, change);
}

static void report_json(const struct invocation *call, const struct change *change, bool changed)
{
    const struct installation *installation = change->installation;
    struct ui *ui = call->ui;
    bool done = changed && !call->options->dry_run;
    ui_set(ui, "changed", json_boolean(changed || change->stale_settings.count));
    ui_set(ui, "dry_run", json_boolean(call->options->dry_run));
    ui_set(ui, "generation",
           json_integer(done ? change->target.number : installation->current.number));
    json_t *installed = ui_array(ui, "installed"), *removed = ui_array(ui, "removed");
    json_t *set_aside = ui_array(ui, "set_aside");
    for (size_t i = 0; changed && i < change->steps.count; i++) {
        const struct step *step = change->steps.items[i];
        const char *toolkit = step->wanted->version;
        FOR_EACH (package, step->coming) {
            json_t *object = package_json(package, toolkit);
            if (change->plan)
                json_set_text(object, "reason", plan_reason(change->plan, toolkit, package));
            json_array_append_new(installed, object);
        }
        FOR_EACH (package, step->going)
            json_array_append_new(removed, package_json(package, toolkit));
        FOR_EACH (path, step->conflicts)
            json_array_append_new(set_aside, json_text(prefix_public(&step->prefix, path)));
    }
    ui_set(ui, "environments", changed ? venv_steps_json(change) : json_array());
    ui_set(ui, "restart", json_texts(change->to_restart));
    ui_set(ui, "verification", checks_json(change->checks));
}

static bool prepare(const struct invocation *call, struct change *change, struct error *err)
{
    const struct options *options = call->options;
    change->options = (struct change_options){.verifies = !options->no_verify,
                                              .requires_gpu = options->require_gpu,
                                              .only_if_idle = options->if_idle,
                                              .step_seconds = (int)options->step_seconds,
                                              .command_line = call->command_line,
                                              .python = options->python,
                                              .awaits_python = change->options.awaits_python};
    if (options->no_verify && options->require_gpu)
        return error_set(err, ERROR_USAGE, "--no-verify and --require-gpu contradict each other");
    return change_prepare(change, err);
}

bool prepare_plan(const struct invocation *call, struct change *change, struct error *err)
{
    FOR_EACH (note, change->plan->notes)
        event_note(call->events, "%s", note);
    FOR_EACH (warning, change->plan->warnings)
        event_warn(call->events, "%s", warning);
    return prepare(call, change, err);
}

bool finish_change(const struct invocation *call, struct change *change, bool is_all,
                   struct error *err)
{
    const int64_t left = change->installation->current.number;
    bool ok = call->options->dry_run || change_commit(change, err);
    DOUBT_SET_ASIDE; /* the outcome stands, whatever fails while it is told */
    print_checks(call->ui, change->checks);
    report_json(call, change, ok && change->is_needed);
    if (ok && (is_all || (change->is_needed && !call->options->dry_run)))
        report_outcome(call, change, left);
    return ok;
}

bool apply_plan(const struct invocation *call, struct installation *installation,
                const struct plan *plan, const char *link, struct error *err)
{
    struct change change = change_of_plan(installation, plan, link);
    if (!prepare_plan(call, &change, err))
        return false;
    report_plan(call, &change);
    return finish_change(call, &change, true, err);
}

/* It is the way back from a failure, so nothing refuses it. */
static bool warn_of_banned(const struct invocation *call, const struct change *change,
                           struct error *err)
{
    struct arena *arena = call->arena;
    struct repositories repositories;
    struct pins never = {0};
    if (!repositories_read(change->installation->sysroot, &repositories, ERROR_IGNORED))
        return doubt_check(err);
    FOR_EACH (repository, repositories)
        if (!pins_parse(arena, strings_split(arena, repository->never, " "), &never, ERROR_IGNORED))
            continue;
    FOR_EACH (step, change->steps)
        FOR_EACH (package, step->coming)
            if (pins_ban(never, package))
                event_warn(call->events, BANNED_TEXT, package_label(arena, package),
                           pins_ban(never, package)->text);
    return true;
}

bool roll_back(const struct invocation *call, struct installation *installation,
               const struct generation *target, struct error *err)
{
    struct change change = change_of_rollback(installation, target);
    if (!prepare(call, &change, err) || !warn_of_banned(call, &change, err))
        return false;
    report_plan(call, &change);
    return finish_change(call, &change, true, err);
}
