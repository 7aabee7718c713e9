#include "pkgtool/commands/commands.h"

#include "pkgtool/change/planner.h"
#include "pkgtool/commands/change/run_change.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct plan plan;
    return open_session(&session, call, ACCESS_CHANGE, err) &&
           open_planner(&planner, call, installation, err) &&
           resolver_upgrade(planner.resolver, &plan, err) &&
           apply_plan(call, installation, &plan, NULL, err);
}

const struct command cmd_upgrade = {
    .name = "upgrade",
    .operands = "",
    .summary = "Move to the newest versions within the remembered pins",
    .options = SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
