/* freeze and apply. */
#include "pkgtool/commands/commands.h"

#include "common/package/lock_file.h"
#include "pkgtool/change/planner.h"
#include "pkgtool/commands/change/run_change.h"
#include "pkgtool/settings/default_link.h"

#include <string.h>

static bool freeze(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    if (!open_session(&session, call, ACCESS_READ, err))
        return false;
    struct world *world = &installation->current.world;
    const struct toolkit_state *chosen = world_find(world, world->default_toolkit);
    if (chosen && !chosen->packages.count && !chosen->pins.count)
        world->default_toolkit = NULL; /* the lock file does not mention that toolkit */
    const char *text = lock_file_text(call->arena, world);
    ui_set(call->ui, "lock", json_text(text));
    ui_print(call->ui, "%.*s", (int)strlen(text) - 1, text);
    return true;
}

static bool apply(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct world wanted;
    struct plan plan;
    const char *link = NULL;
    if (!lock_file_read(call->arena, call->operands.items[0], &wanted, err))
        return false;
    if (!open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (!open_planner(&planner, call, installation, err))
        return false;
    if (!resolver_match(planner.resolver, &wanted, &plan, err))
        return available_explain_refusal(&planner.available, err);
    return (!wanted.default_toolkit ||
            default_link_plan(installation->sysroot, &installation->current, wanted.default_toolkit,
                              &link, err)) &&
           apply_plan(call, installation, &plan, link, err);
}

const struct command cmd_freeze = {
    .name = "freeze",
    .operands = "",
    .summary = "Print a lock file of exactly what is installed",
    .example = "> gpu.lock",
    .run = freeze,
};

const struct command cmd_apply = {
    .name = "apply",
    .operands = "LOCKFILE",
    .summary = "Make this machine match a lock file, or change nothing",
    .example = "gpu.lock",
    .fewest = 1,
    .most = 1,
    .options = SOLVING_OPTIONS,
    .run = apply,
    .changes = true,
};
