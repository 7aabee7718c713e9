#include "pkgtool/commands/commands.h"

#include "pkgtool/driver/setup.h"
#include "pkgtool/host/facts.h"
#include "solver/machine.h"
#include "solver/world_profile.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_JSON json_t *profile = NULL;
    struct machine machine;
    if (!context_open(&context, call, ACCESS_READ, err) || !facts_gather(&context, &profile, err) ||
        !machine_from_profile(call->arena, profile, &machine, err))
        return false;
    AUTO_JSON json_t *found = world_to_profile(&context.current.world);
    if (!cli_flag(call, "profile"))
        json_object_set_new(profile, "driver_setup", driver_setup_gather(&context));
    json_object_update_missing(profile, found);
    json_object_update(call->ui->result, profile);
    ui_print(call->ui, "%s", json_to_text(call->arena, profile));
    return true;
}

const struct command cmd_profile = {
    .name = "profile",
    .operands = "",
    .summary = "Print this machine's facts, in the form that --profile reads",
    .example = "> server.json",
    .options = "facts-from",
    .run = run,
};
