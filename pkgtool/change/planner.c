#include "pkgtool/change/planner.h"

#include "common/package/version.h"
#include "pkgtool/host/facts.h"

void planner_close(struct planner *planner)
{
    json_decref(planner->profile);
}

void planner_start(struct planner *planner, const struct context *context)
{
    planner->resolver = resolver_new(context->arena, context->tables, &planner->machine,
                                     &context->current.world, planner->available.packages);
}

/* A profile that lists toolkits replaces what was found of other installers' work. */
static void take_foreign_toolkits(struct context *context, const json_t *toolkits)
{
    struct world *world = &context->current.world;
    if (!json_is_array(toolkits))
        return;
    FOR_EACH (state, world->toolkits)
        state->foreign_release = NULL;
    for (size_t i = 0; i < json_array_size(toolkits); i++) {
        const char *release = text_copy(
            context->arena, json_get_text(json_array_get(toolkits, i), "foreign_release"));
        if (version_is_dotted(release, 2, 4))
            world_obtain(context->arena, world, version_head(context->arena, release, 2))
                ->foreign_release = release;
    }
}

bool planner_open(struct planner *planner, struct context *context, struct error *err)
{
    if (!facts_gather(context, &planner->profile, err))
        return false;
    if (!machine_from_profile(context->arena, planner->profile, &planner->machine, err))
        return error_wrap(err, "%s", text_or(cli_value(context->call, "profile"), "this machine"));
    take_foreign_toolkits(context, json_object_get(planner->profile, "toolkits"));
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
