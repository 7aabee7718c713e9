#include "pkgtool/commands/commands.h"

#include "pkgtool/change/change.h"
#include "pkgtool/change/planner.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_PLANNER(planner);
    struct plan plan;
    return context_open(&context, call, ACCESS_CHANGE, err) &&
           planner_open(&planner, &context, err) &&
           resolver_upgrade(planner.resolver, &plan, err) &&
           change_apply(&context, &plan, NULL, err);
}

const struct command cmd_upgrade = {
    .name = "upgrade",
    .operands = "",
    .summary = "Move to the newest versions within the remembered pins",
    .options = SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
