#include "pkgtool/change/planner.h"

#include "common/system/parallel.h"
#include "pkgtool/host/facts.h"
#include "solver/overrule.h"
#include "solver/world_profile.h"

void planner_close(struct planner *planner)
{
    json_decref(planner->profile);
}

void planner_start(struct planner *planner, const struct context *context)
{
    planner->resolver =
        resolver_new(context->arena, context->tables, &planner->machine, &context->current.world,
                     (struct supply){planner->known, available_take, &planner->available});
}

struct opening {
    struct planner *planner;
    struct context *context;
};

/* The two mostly wait for other programs, so they run side by side. */
static bool read_one_side(void *argument, size_t side, struct error *err)
{
    struct opening *opening = argument;
    return side ? available_load(opening->context, &opening->planner->available, err)
                : facts_gather(opening->context, &opening->planner->profile, err);
}

static bool overrule(struct planner *planner, const struct context *context, struct error *err)
{
    unsigned fields = 0;
    if (!machine_fields_parse(context->arena, cli_values(context->call, "ignore"), &fields, err))
        return false;
    planner->machine = machine_without(&planner->machine, fields);
    if (fields)
        ui_set(context->ui, "ignored", json_texts(machine_fields_names(context->arena, fields)));
    return true;
}

bool planner_open(struct planner *planner, struct context *context, struct error *err)
{
    if (!parallel_run(2, context->call->jobs, read_one_side, &(struct opening){planner, context},
                      err))
        return false;
    if (!machine_from_profile(context->arena, planner->profile, &planner->machine, err))
        return error_wrap(err, "%s", text_or(cli_value(context->call, "profile"), "this machine"));
    if (!overrule(planner, context, err))
        return false;
    world_take_foreign(context->arena, planner->profile, &context->current.world);
    planner_start(planner, context);
    return true;
}

bool planner_open_offline(struct planner *planner, struct context *context, struct error *err)
{
    if (!overrule(planner, context, err) || !db_known_packages(context->db, &planner->known, err))
        return false;
    planner_start(planner, context);
    return true;
}
