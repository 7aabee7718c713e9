#include "pkgtool/commands/change/run_change.h"

#include "common/system/doubt.h"

static bool run(const struct invocation *call, struct change change, struct error *err)
{
    const struct options *options = call->options;
    change.options = (struct change_options){.verifies = !options->no_verify,
                                             .requires_gpu = options->require_gpu,
                                             .only_if_idle = options->if_idle,
                                             .step_seconds = (int)options->step_seconds,
                                             .command_line = call->command_line};
    if (options->no_verify && options->require_gpu)
        return error_set(err, ERROR_USAGE, "--no-verify and --require-gpu contradict each other");
    if (!change_prepare(&change, err))
        return false;
    report_plan(call, &change);
    bool ok = options->dry_run || change_commit(&change, err);
    DOUBT_SET_ASIDE; /* the outcome stands, whatever fails while it is told */
    print_checks(call->ui, change.checks);
    report_json(call, &change, ok && change.is_needed);
    if (ok)
        report_outcome(call, &change);
    return ok;
}

bool apply_plan(const struct invocation *call, struct installation *installation,
                const struct plan *plan, const char *link, struct error *err)
{
    FOR_EACH (note, plan->notes)
        event_note(call->events, "%s", note);
    FOR_EACH (warning, plan->warnings)
        event_warn(call->events, "%s", warning);
    return run(call, change_of_plan(installation, plan, link), err);
}

bool roll_back(const struct invocation *call, struct installation *installation,
               const struct generation *target, struct error *err)
{
    return run(call, change_of_rollback(installation, target), err);
}
