#include "pkgtool/commands/commands.h"

#include "pkgtool/host/facts.h"
#include "solver/machine.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_JSON json_t *profile = NULL;
    struct machine machine;
    if (!context_open(&context, call, ACCESS_READ, err) || !facts_gather(&context, &profile, err) ||
        !machine_from_profile(call->arena, profile, &machine, err))
        return false;
    json_t *toolkits = json_array(), *installed = json_array();
    FOR_EACH (state, context.current.world.toolkits) {
        json_array_append_new(toolkits, json_pack("{s:s, s:s?}", "version", state->version,
                                                  "foreign_release", state->foreign_release));
        FOR_EACH (package, state->packages)
            json_array_append_new(installed, package_json(package, state->version));
    }
    AUTO_JSON json_t *found = json_pack("{s:o, s:o}", "toolkits", toolkits, "installed", installed);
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
    .run = run,
};
