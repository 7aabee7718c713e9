/* What the scripts in completion/ ask for with the hidden command "__complete". */
#include "common/cli/parse.h"

#include "common/base/text.h"

#include <string.h>

static struct strings next_command_words(const struct program *program, struct arena *arena,
                                         struct strings words)
{
    const char *before =
        words.count ? text_format(arena, "%s ", strings_join(arena, words, " ")) : "";
    struct strings next = {0};
    for (const struct command *const *command = program->commands; *command; command++) {
        const char *rest = text_after((*command)->name, before);
        if (rest)
            strings_add_once(arena, &next, text_slice(arena, rest, strcspn(rest, " ")));
    }
    return next;
}

void cli_print_completions(const struct command_line *line, const char *typed)
{
    const struct program *program = line->program;
    struct invocation *call = line->call;
    struct strings candidates = {0};
    if (*typed == '-') {
        FOR_EACH (known, line->known)
            if (command_takes(call->command, known))
                LIST_ADD(call->arena, candidates,
                         text_format(call->arena, "--%s", known->option->name));
    } else if (!call->command) {
        candidates = next_command_words(program, call->arena, line->words);
    } else if (call->operands.count < call->command->most && !call->passed_on.count) {
        candidates = program->complete(call);
    }
    strings_sort(candidates);
    for (size_t i = 0; i < candidates.count; i++)
        if (text_starts(candidates.items[i], typed) &&
            (!i || !text_equal(candidates.items[i], candidates.items[i - 1])))
            ui_print(call->ui, "%s", candidates.items[i]);
}
