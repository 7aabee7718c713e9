#include "pkgtool/commands/commands.h"

#include "pkgtool/change/change.h"
#include "pkgtool/change/planner.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_PLANNER(planner);
    struct strings frameworks = cli_values(call, "for");
    struct pins pins = {0};
    struct plan plan;
    if (!call->operands.count && !frameworks.count) {
        error_set(err, ERROR_USAGE, "'install' needs a pin or --for");
        return error_hint(err, "for example: pkgtool install cudnn=9.18.1+cuda13.0");
    }
    if (!pins_parse(call->arena, call->operands, &pins, err) ||
        !context_open(&context, call, ACCESS_CHANGE, err) || !planner_open(&planner, &context, err))
        return false;
    if (!resolver_install_for(planner.resolver, frameworks, pins, &plan, err))
        return available_explain_refusal(&planner.available, err);
    return change_apply(&context, &plan, NULL, err);
}

const struct command cmd_install = {
    .name = "install",
    .operands = "PIN...",
    .summary = "Install what the pins name, verify it, and switch to it",
    .example = "cudnn=9.18.1+cuda13.0",
    .most = ANY_NUMBER,
    .options = "for " CHANGE_OPTIONS,
    .run = run,
};
