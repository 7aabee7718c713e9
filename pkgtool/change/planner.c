#include "pkgtool/change/planner.h"

#include "common/package/version.h"
#include "pkgtool/host/facts.h"
#include "solver/world_profile.h"

void planner_close(struct planner *planner)
{
    json_decref(planner->profile);
}

void planner_start(struct planner *planner, const struct context *context)
{
    planner->resolver = resolver_new(context->arena, context->tables, &planner->machine,
                                     &context->current.world, planner->available.packages);
}

bool planner_open(struct planner *planner, struct context *context, struct error *err)
{
    if (!facts_gather(context, &planner->profile, err))
        return false;
    if (!machine_from_profile(context->arena, planner->profile, &planner->machine, err))
        return error_wrap(err, "%s", text_or(cli_value(context->call, "profile"), "this machine"));
    world_take_foreign(context->arena, planner->profile, &context->current.world);
    if (!available_load(context, &planner->available, err))
        return false;
    planner_start(planner, context);
    return true;
}

bool planner_open_offline(struct planner *planner, struct context *context, struct error *err)
{
    if (!db_known_packages(context->db, &planner->available.packages, err))
        return false;
    planner_start(planner, context);
    return true;
}
