#include "pkgtool/commands/commands.h"

#include "pkgtool/commands/change/run_change.h"
#include "pkgtool/commands/change/venv_changes.h"
#include "pkgtool/commands/query/print_brought.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct pins pins = {0};
    struct plan plan;
    struct venvs venvs = {0};
    struct strings words = {0};
    if (!venvs_take_pins(call->arena, call->operands, &venvs, &words, err) ||
        !pins_parse(call->arena, words, &pins, err) ||
        !open_session(&session, call, ACCESS_FREE, err))
        return false;
    report_ignored(call);
    if (!planner_open_offline(&planner, installation, call->options->ignored, err) ||
        !resolver_remove(planner.resolver, pins, &plan, err))
        return explain_unknown_removal(installation, err);
    plan_remove_venvs(installation, venvs, &plan);
    return apply_plan(call, installation, &plan, NULL, err);
}

const struct command cmd_remove = {
    .name = "remove",
    .operands = "PIN...",
    .summary = "Remove packages, and whatever only they needed",
    .example = "nccl+cuda13.0",
    .options = OPTION(IGNORE) | CHANGE_OPTIONS,
    .run = run,
    .changes = true,
};
