/* Says what can be typed: for --help, and for the scripts in completion/, which ask with the hidden
 * command "__complete". */
#include "common/cli/parse.h"

#include "common/base/text.h"
#include "common/ui/table.h"

#include <string.h>

/* The JSON is for programs, and always has everything. */
static bool shows_all(const struct command_line *line)
{
    return line->call->given & line->program->all;
}

/* Returns whether it left any out. */
static bool print_options(const struct command_line *line)
{
    bool hides = false;
    const struct invocation *call = line->call;
    struct arena *arena = call->arena;
    struct table table = {.arena = arena, .indent = "  "};
    FOR_EACH (known, line->known) {
        const struct cli_option *option = known->option;
        if (!command_takes(call->command, known))
            continue;
        const char *letter = option->letter ? text_format(arena, "-%c, ", option->letter) : "";
        const char *usage =
            text_format(arena, "%s--%s %s", letter, option->name, text_or(option->value, ""));
        if (option->is_rare && !shows_all(line))
            hides = true;
        else
            TABLE_ROW(&table, usage, option->help);
        json_array_append_new(ui_array(call->ui, "options"), json_string(option->name));
        json_array_append_new(ui_array(call->ui, "option_help"),
                              json_pack("{s:s, s:s, s:b}", "usage", text_trim(arena, usage), "help",
                                        option->help, "global", option->global));
    }
    ui_print(call->ui, "\nOptions:");
    table_print(&table, call->ui, ui_print);
    return hides;
}

static void print_commands(const struct command_line *line)
{
    struct arena *arena = line->call->arena;
    struct ui *ui = line->call->ui;
    size_t widest = 0;
    FOR_EACH (command, line->commands)
        if (strlen(command->name) > widest)
            widest = strlen(command->name);
    for (const struct section *section = line->program->sections; section->title; section++) {
        struct table table = {.arena = arena, .indent = "  "};
        for (const struct command *const *each = section->commands; *each; each++) {
            TABLE_ROW(&table, text_format(arena, "%-*s", (int)widest, (*each)->name),
                      (*each)->summary);
            json_array_append_new(ui_array(ui, "commands"), json_string((*each)->name));
        }
        if (section != line->program->sections && !shows_all(line))
            continue;
        ui_print(ui, "\n%s:", section->title);
        table_print(&table, ui, ui_print);
    }
}

void cli_print_help(const struct command_line *line)
{
    const struct program *program = line->program;
    const struct invocation *call = line->call;
    struct ui *ui = call->ui;
    const struct command *command = call->command;
    if (command) {
        ui_set(ui, "operands", json_string(command->operands));
        ui_set(ui, "summary", json_string(command->summary));
        ui_set(ui, "example", json_string(text_or(command->example, "")));
        ui_print(ui, "Usage: %s %s [OPTION]... %s\n\n%s.", program->name, command->name,
                 command->operands, command->summary);
        const bool hides = print_options(line);
        if (command->example)
            ui_print(ui, "\nExample:\n  %s %s %s", program->name, command->name, command->example);
        if (hides)
            ui_print(ui, "\n'%s %s --help --all' also shows the rare options.", program->name,
                     command->name);
        return;
    }
    ui_print(ui, "Usage: %s COMMAND [OPTION]... [ARGUMENT]...\n\n%s.", program->name,
             program->summary);
    print_commands(line);
    print_options(line);
    ui_print(ui, "\nRun '%s COMMAND --help' for a command's arguments and options.", program->name);
    if (!shows_all(line))
        ui_print(ui, "Run '%s --help --all' for the other commands.", program->name);
}

static struct strings next_command_words(const struct command_line *line)
{
    struct arena *arena = line->call->arena;
    const struct strings words = line->words;
    const char *before =
        words.count ? text_format(arena, "%s ", strings_join(arena, words, " ")) : "";
    struct strings next = {0};
    FOR_EACH (command, line->commands) {
        const char *rest = text_after(command->name, before);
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
                strings_add_format(call->arena, &candidates, "--%s", known->option->name);
    } else if (!call->command) {
        candidates = next_command_words(line);
    } else if (call->operands.count < command_most_operands(call->command) &&
               !call->passed_on.count) {
        candidates = program->complete(call);
    }
    strings_sort(candidates);
    for (size_t i = 0; i < candidates.count; i++)
        if (text_starts(candidates.items[i], typed) &&
            (!i || !text_equal(candidates.items[i], candidates.items[i - 1])))
            ui_print(call->ui, "%s", candidates.items[i]);
}
