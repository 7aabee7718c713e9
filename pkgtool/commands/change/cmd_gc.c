#include "pkgtool/commands/commands.h"

#include "common/cli/values.h"
#include "pkgtool/change/gc.h"

#include <inttypes.h>

enum { KEPT_BY_DEFAULT = 3 };

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct gc_policy policy = {cli_flag(call, "older-than") ? 1 : KEPT_BY_DEFAULT};
    struct gc_plan plan;
    struct strings numbers = {0};
    if (cli_flag(call, "keep") && !text_to_number(cli_value(call, "keep"), &policy.count))
        return error_set(err, ERROR_USAGE, "--keep takes a number of generations");
    if (!cli_duration(call, "older-than", &policy.seconds, err) ||
        !context_open(&context, call, ACCESS_FREE, err) || !gc_choose(&context, policy, &plan, err))
        return false;
    struct generations going = plan.going;
    FOR_EACH (generation, going)
        LIST_ADD(call->arena, numbers, text_format(call->arena, "%" PRId64, generation->number));
    const char *list = strings_join(call->arena, numbers, ", ");
    const char *question =
        text_format(call->arena, "Delete generation%s %s? No rollback can reach them afterwards.",
                    text_plural(going.count), list);
    if (going.count && context.own_prefix && !policy.seconds)
        event_warn(call->events,
                   "jobs on other nodes cannot be seen from here; --older-than spares what "
                   "they may still use");
    if (!context.dry_run && ((going.count && !context_confirm(&context, question, err)) ||
                             !gc_carry_out(&context, &plan, err)))
        return false;
    json_t *deleted = ui_array(call->ui, "deleted");
    FOR_EACH (generation, going)
        json_array_append_new(deleted, json_integer(generation->number));
    ui_set(call->ui, "changed", json_boolean(going.count));
    if (going.count)
        ui_say(call->ui, "%s generation%s %s.", context.dry_run ? "Would delete" : "Deleted",
               text_plural(going.count), list);
    else
        ui_say(call->ui, "No generation to delete.");
    return true;
}

const struct command cmd_gc = {
    .name = "gc",
    .operands = "",
    .summary = "Delete old generations, and the files that only they hold",
    .example = "--keep 2 -y",
    .options = "keep older-than",
    .run = run,
    .changes = true,
};
