/* Operands for the shell's completion. Whatever fails just offers nothing. */
#include "pkgtool/commands/commands.h"

#include "pkgtool/repos/available.h"
#include "pkgtool/repos/config.h"

#include <inttypes.h>

static void suggest_pins(struct context *context, struct strings *found)
{
    struct available available;
    struct error ignored;
    FOR_EACH (state, context->current.world.toolkits)
        pins_suggest(context->arena, state->packages, found);
    if (context->call->command != &cmd_remove && available_load(context, &available, &ignored))
        pins_suggest(context->arena, available_all(&available), found);
}

struct strings complete_operand(struct invocation *call)
{
    AUTO_CONTEXT(context);
    const char *operands = call->command->operands;
    struct strings found = {0};
    struct repositories repositories;
    struct generations generations = {0};
    struct error ignored;
    if (!context_open(&context, call, ACCESS_READ, &ignored))
        return found;
    if (text_starts(operands, "PIN"))
        suggest_pins(&context, &found);
    if (call->operands.count)
        return found;
    if (text_starts(operands, "[X.Y]"))
        FOR_EACH (state, context.current.world.toolkits)
            LIST_ADD(call->arena, found, state->version);
    if (text_starts(operands, "NAME") && repositories_read(&context, &repositories, &ignored))
        FOR_EACH (repository, repositories)
            LIST_ADD(call->arena, found, repository->alias);
    if (text_starts(operands, "[GENERATION]") && db_history(context.db, &generations, &ignored))
        FOR_EACH (generation, generations)
            LIST_ADD(call->arena, found, text_format(call->arena, "%" PRId64, generation->number));
    return found;
}
