#include "pkgtool/commands/commands.h"

#include "pkgtool/change/planner.h"
#include "pkgtool/commands/change/run_change.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct plan plan;
    if (!open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (!open_planner(&planner, call, installation, err))
        return false;
    if (!resolver_upgrade(planner.resolver, &plan, err))
        return false;
    return apply_plan(call, installation, &plan, NULL, err);
}

const struct command cmd_upgrade = {
    .name = "upgrade",
    .operands = "",
    .summary = "Move to the newest versions within the remembered pins",
    .options = SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
