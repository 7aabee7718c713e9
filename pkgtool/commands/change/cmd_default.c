#include "pkgtool/commands/commands.h"

#include "pkgtool/change/change.h"
#include "pkgtool/settings/default_link.h"

static bool show(const struct context *context)
{
    const char *toolkit = context->current.world.default_toolkit;
    ui_set(context->ui, "default", json_text(toolkit));
    if (toolkit)
        ui_print(context->ui, "%s", toolkit);
    else
        ui_say(context->ui, "No toolkit is the default.");
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    const struct toolkit_state *state = NULL;
    const char *link = NULL;
    call->attempts_change = call->operands.count > 0;
    if (!context_open(&context, call, call->operands.count ? ACCESS_CHANGE : ACCESS_READ, err))
        return false;
    if (!call->operands.count)
        return show(&context);
    if (!context_toolkit(&context, call->operands.items[0], &state, err) ||
        !default_link_plan(&context, state->version, &link, err))
        return false;
    struct plan plan = {.world = context.current.world};
    ui_set(call->ui, "default", json_text(state->version));
    return change_apply(&context, &plan, link, err);
}

const struct command cmd_default = {
    .name = "default",
    .operands = "[X.Y]",
    .summary = "Choose the toolkit behind /usr/local/cuda, the loader and PATH",
    .example = "13.0",
    .most = 1,
    .options = "no-ldconfig",
    .run = run,
};
