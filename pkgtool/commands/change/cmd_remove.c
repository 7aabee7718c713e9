#include "pkgtool/commands/commands.h"

#include "pkgtool/change/change.h"
#include "pkgtool/change/planner.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_PLANNER(planner);
    struct pins pins = {0};
    struct plan plan;
    return pins_parse(call->arena, call->operands, &pins, err) &&
           context_open(&context, call, ACCESS_FREE, err) &&
           planner_open_offline(&planner, &context, err) &&
           resolver_remove(planner.resolver, pins, &plan, err) &&
           change_apply(&context, &plan, NULL, err);
}

const struct command cmd_remove = {
    .name = "remove",
    .operands = "PIN...",
    .summary = "Remove packages, and whatever only they needed",
    .example = "nccl+cuda13.0",
    .fewest = 1,
    .most = ANY_NUMBER,
    .options = "ignore " CHANGE_OPTIONS,
    .run = run,
    .changes = true,
};
