#include "pkgtool/commands/commands.h"

#include "common/package/version.h"
#include "pkgtool/change/change.h"
#include "pkgtool/change/planner.h"

/* The solver then sees no toolkit there, and takes the whole of it from the repository. */
static bool mark_for_replacement(struct context *context, struct pins pins, struct error *err)
{
    bool named = false;
    FOR_EACH (pin, pins) {
        const char *toolkit =
            version_head(context->arena, text_or(pin->cuda, text_or(pin->version, "")), 2);
        if (!text_equal(pin->name, FAMILY_CUDA) || !version_is_dotted(toolkit, 2, 2))
            continue;
        struct toolkit_state *state =
            world_obtain(context->arena, &context->current.world, toolkit);
        state->foreign_release = NULL;
        state->replace_foreign = named = true;
    }
    return named || error_set(err, ERROR_USAGE, "--replace needs a toolkit's pin") ||
           error_hint(err, "for example: pkgtool install --replace cuda=10.1");
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    AUTO_PLANNER(planner);
    struct strings frameworks = cli_values(call, "for");
    struct pins pins = {0};
    struct plan plan;
    if (!call->operands.count && !frameworks.count) {
        error_set(err, ERROR_USAGE, "'install' needs a pin or --for");
        return error_hint(err, "for example: pkgtool install cudnn=9.18.1+cuda13.0");
    }
    if (!pins_parse(call->arena, call->operands, &pins, err) ||
        !context_open(&context, call, ACCESS_CHANGE, err) ||
        (cli_flag(call, "replace") && !mark_for_replacement(&context, pins, err)) ||
        !planner_open(&planner, &context, err))
        return false;
    if (!resolver_install_for(planner.resolver, frameworks, pins, &plan, err))
        return available_explain_refusal(&planner.available, err);
    return change_apply(&context, &plan, NULL, err);
}

const struct command cmd_install = {
    .name = "install",
    .operands = "PIN...",
    .summary = "Install what the pins name, verify it, and switch to it",
    .example = "cudnn=9.18.1+cuda13.0",
    .most = ANY_NUMBER,
    .options = "for replace " SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
