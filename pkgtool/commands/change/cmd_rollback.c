#include "pkgtool/commands/commands.h"

#include "pkgtool/change/change.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct generation target;
    uint64_t number = 0;
    if (call->operands.count && !text_to_number(call->operands.items[0], &number)) {
        error_set(err, ERROR_USAGE, "'%s' is not a generation's number", call->operands.items[0]);
        return error_hint(err, "'pkgtool history' lists them");
    }
    return context_open(&context, call, ACCESS_CHANGE, err) &&
           db_generation(context.db,
                         call->operands.count ? (int64_t)number : context.current.parent, &target,
                         err) &&
           change_roll_back(&context, &target, err);
}

const struct command cmd_rollback = {
    .name = "rollback",
    .operands = "[GENERATION]",
    .summary = "Undo the last change, or return to a generation",
    .example = "0    # the state before pkgtool",
    .most = 1,
    .options = "no-ldconfig if-idle",
    .run = run,
    .changes = true,
};
