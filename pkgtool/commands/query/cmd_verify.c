#include "pkgtool/commands/commands.h"

#include "common/system/doubt.h"
#include "pkgtool/verify/verify.h"

static bool choose(const struct context *context, struct toolkit_states *chosen, struct error *err)
{
    const struct toolkit_state *named = NULL;
    if (context->call->operands.count &&
        !context_toolkit(context, context->call->operands.items[0], &named, err))
        return false;
    FOR_EACH (state, context->current.world.toolkits)
        if (named ? state == named : state->packages.count > 0)
            LIST_ADD(context->arena, *chosen, state);
    bool has_ours = chosen->count > 0;
    FOR_EACH (state, context->current.world.toolkits)
        if (!named && !has_ours && state->foreign_release)
            LIST_ADD(context->arena, *chosen, state);
    if (chosen->count)
        return true;
    return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("there is no toolkit to verify"),
                      HINT("`pkgtool doctor` shows what this machine has"));
}

static bool look(struct context *context, void *findings, bool *found_damage, struct error *err)
{
    struct checks *checks = findings;
    struct toolkit_states chosen = {0};
    *checks = (struct checks){0};
    if (!choose(context, &chosen, err))
        return false;
    FOR_EACH (state, chosen) {
        struct prefix prefix = prefix_of(context, state->version);
        struct tree tree;
        if (!tree_read(&prefix, state->tree, &tree, err))
            checks_add(context->arena, checks,
                       (struct check){state->version, STAGE_FILES, -1, OUTCOME_FAIL,
                                      text_copy(context->arena, err->message)});
        else if (!verify_toolkit(&prefix, &tree, state->packages, VIEW_IN_USE, checks, err))
            return false;
    }
    *found_damage = checks_find(*checks, OUTCOME_FAIL) != NULL;
    return doubt_check(err);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct checks checks = {0};
    if (!context_open(&context, call, ACCESS_INSPECT, err) ||
        !context_look(&context, look, &checks, err))
        return false;
    ui_set(call->ui, "verification", checks_json(checks));
    checks_print(call->ui, checks);
    if (!checks_judge(checks, ERROR_INCOMPLETE, err))
        return error_hint(err, "`pkgtool check --repair` puts damaged files back; `pkgtool "
                               "rollback` returns to the previous state");
    ui_say(call->ui, "Passed.");
    return true;
}

const struct command cmd_verify = {
    .name = "verify",
    .operands = "[X.Y]",
    .summary = "Check files, libraries and the GPUs; exit 8 if no GPU was tested",
    .example = "13.0",
    .most = 1,
    .options = "step-timeout",
    .run = run,
};
