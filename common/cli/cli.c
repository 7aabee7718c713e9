#include "common/cli/cli.h"

#include "common/base/fatal.h"
#include "common/base/text.h"
#include "common/cli/audit.h"
#include "common/system/doubt.h"
#include "common/system/parallel.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_JOBS = 256 };

static const struct cli_option shared_options[] = {
    {"json", NULL, "print one JSON object, also on failure", 0, true},
    {"quiet", NULL, "print only listings, warnings and errors", 'q', true},
    {"yes", NULL, "answer yes to any question but whether to trust a key", 'y', true},
    {"jobs", "N", "use at most N cores", 'j', true},
    {"wait", NULL, "wait for another run to finish instead of exiting 7", 0, true},
    {"help", NULL, "show this help", 'h', true},
    {"version", NULL, "show the version", 0, true},
    {0},
};

struct cli_options cli_all_options(struct arena *arena, const struct program *program)
{
    struct cli_options all = {0};
    for (const struct cli_option *option = program->options; option->name; option++)
        LIST_ADD(arena, all, option);
    for (const struct cli_option *option = shared_options; option->name; option++)
        LIST_ADD(arena, all, option);
    return all;
}

bool cli_takes(const struct command *command, const struct cli_option *option)
{
    SCRATCH_ARENA(scratch);
    return option->global ||
           (command &&
            strings_contain(strings_split(scratch, command->options, " "), option->name));
}

struct strings cli_values(const struct invocation *call, const char *name)
{
    const struct strings *values = map_get(&call->options, name);
    return values ? *values : (struct strings){0};
}

const char *cli_value(const struct invocation *call, const char *name)
{
    struct strings values = cli_values(call, name);
    return values.count ? values.items[values.count - 1] : NULL;
}

bool cli_flag(const struct invocation *call, const char *name)
{
    return cli_values(call, name).count > 0;
}

/* Reads the option at **argv, and moves on if its value is the next argument. */
static bool take_option(struct invocation *call, struct cli_options known, char ***argv,
                        struct error *err)
{
    const char *argument = **argv;
    bool is_long = argument[1] == '-';
    const char *name = text_slice(call->arena, argument + 2, strcspn(argument + 2, "="));
    const char *value = is_long ? text_after(argument + 2 + strlen(name), "=") : NULL;
    if (!is_long && argument[2])
        value = argument + 2;
    struct strings names = {0};
    FOR_EACH (option, known) {
        LIST_ADD(call->arena, names, option->name);
        if (is_long ? !text_equal(option->name, name) : option->letter != argument[1])
            continue;
        if (!option->value && value)
            return error_set(err, ERROR_USAGE, "--%s takes no value", option->name);
        if (option->value && !value && (*argv)[1] && !text_starts((*argv)[1], "--"))
            value = *++*argv;
        if (option->value && (!value || !*value))
            return error_set(err, ERROR_USAGE, "--%s needs a value: --%s %s", option->name,
                             option->name, option->value);
        struct strings *values =
            map_obtain(call->arena, &call->options, option->name, sizeof *values);
        LIST_ADD(call->arena, *values, text_or(value, ""));
        return true;
    }
    error_set(err, ERROR_USAGE, "there is no option %s", argument);
    const char *nearest = strings_nearest(names, name);
    return nearest && error_hint(err, "did you mean --%s?", nearest);
}

static bool runs_a_program(const struct command *command)
{
    return strstr(command->operands, "PROGRAM") != NULL;
}

/* People leave "--" out, and the program's options must not be taken for ours. */
static bool starts_program(const struct program *program, struct strings words, const char *word)
{
    for (const struct command *const *command = program->commands; words.count && *command;
         command++)
        if (text_equal((*command)->name, words.items[0]))
            return runs_a_program(*command) && *word != '-' && !text_made_of(word, DIGITS ".");
    return false;
}

static bool read_arguments(const struct program *program, struct invocation *call, char **argv,
                           struct strings *words, struct error *err)
{
    struct cli_options known = cli_all_options(call->arena, program);
    bool ok = true, options_ended = false;
    struct error later;
    for (; *argv; argv++) {
        options_ended |= starts_program(program, *words, *argv);
        if (options_ended)
            LIST_ADD(call->arena, call->passed_on, *argv);
        if (options_ended || (*argv)[0] != '-' || !(*argv)[1])
            LIST_ADD(call->arena, *words, *argv);
        else if (text_equal(*argv, "--"))
            options_ended = true;
        else /* carries on after a mistake, so that a later --json is still honoured */
            ok &= take_option(call, known, &argv, ok ? err : &later);
    }
    return ok;
}

static bool find_command(const struct program *program, struct invocation *call,
                         struct strings words, struct error *err)
{
    if (!words.items || !words.count)
        return error_set(err, ERROR_USAGE, "no command was given");
    const char *first = words.items[0];
    const char *both =
        text_format(call->arena, "%s %s", first, words.count > 1 ? words.items[1] : "");
    struct strings names = {0}, group = {0};
    for (const struct command *const *command = program->commands; *command; command++) {
        const char *name = (*command)->name;
        if (text_equal(name, first) || text_equal(name, both)) {
            call->command = *command;
            for (size_t i = text_equal(name, first) ? 1 : 2; i < words.count; i++)
                LIST_ADD(call->arena, call->operands, words.items[i]);
            if (call->passed_on.count > call->operands.count) /* "--" stood before the command */
                call->passed_on = call->operands;
            return true;
        }
        LIST_ADD(call->arena, names, name);
        if (text_starts(name, first) && name[strlen(first)] == ' ')
            LIST_ADD(call->arena, group, name);
    }
    error_set(err, ERROR_USAGE, "there is no command '%s'",
              group.count ? text_trim(call->arena, both) : first);
    if (group.count)
        return error_hint(err, "use one of: %s", strings_join(call->arena, group, ", "));
    for (const struct misnomer *other = program->misnomers; other->words; other++)
        if (strings_contain(strings_split(call->arena, other->words, " "), first))
            return error_hint(err, "%s", other->advice);
    const char *nearest = strings_nearest(names, first);
    return nearest && error_hint(err, "did you mean '%s'?", nearest);
}

static bool check_use(const struct program *program, struct invocation *call,
                      struct cli_options known, struct error *err)
{
    const struct command *command = call->command;
    FOR_EACH (option, known)
        if (cli_flag(call, option->name) && !cli_takes(command, option))
            return error_set(err, ERROR_USAGE, "'%s' does not take --%s", command->name,
                             option->name);
    if (call->operands.count < command->fewest || call->operands.count > command->most)
        return error_fail(err, ERROR_USAGE,
                          CAUSE("too %s arguments for '%s'",
                                call->operands.count < command->fewest ? "few" : "many",
                                command->name),
                          HINT("usage: %s %s %s", program->name, command->name, command->operands));
    FOR_EACH (operand, call->operands)
        if (!*operand && !runs_a_program(command))
            return error_set(err, ERROR_USAGE, "an argument of '%s' is empty", command->name);
    uint64_t jobs = parallel_cores();
    if (cli_flag(call, "jobs") && (!text_to_number(cli_value(call, "jobs"), &jobs) || !jobs))
        return error_set(err, ERROR_USAGE, "--jobs takes a whole number from 1");
    call->jobs = jobs < MOST_JOBS ? (unsigned)jobs : MOST_JOBS;
    if (cli_flag(call, "jobs") && !runs_a_program(command))
        parallel_limit_cores(call->jobs);
    return true;
}

/* The last argument is the one being typed. After an option that lacks its value, that is a file.
 */
static bool complete(const struct program *program, struct invocation *call, char **argv)
{
    struct strings words = {0};
    struct error ignored;
    char **last = argv;
    while (last[1])
        last++;
    const char *typed = *last;
    *last = NULL;
    if (read_arguments(program, call, argv, &words, &ignored)) {
        find_command(program, call, words, &ignored);
        cli_print_completions(program, call, words, typed);
    }
    return true;
}

/* For the rare failure whose own code knew no better. */
static const char *usual_remedy(enum error_kind kind)
{
    if (kind == ERROR_TRUST)
        return "do not use that copy; get it again from where it was made";
    if (kind == ERROR_INPUT)
        return "correct or replace that file, then run the command again";
    return "settle that, then run the command again";
}

static bool dispatch(const struct program *program, struct invocation *call, char **argv,
                     struct error *err)
{
    struct cli_options known = cli_all_options(call->arena, program);
    struct strings words = {0};
    if (text_equal(argv[0], "__complete") && argv[1])
        return complete(program, call, argv + 1);
    bool ok = read_arguments(program, call, argv, &words, err);
    call->ui->json = cli_flag(call, "json");
    fatal_prints_json(call->ui->json);
    call->ui->quiet = cli_flag(call, "quiet");
    if (ok && cli_flag(call, "version")) {
        ui_set(call->ui, "version", json_string(PROJECT_VERSION));
        ui_print(call->ui, "%s %s", program->name, PROJECT_VERSION);
        return true;
    }
    bool help = ok && (cli_flag(call, "help") || (words.count && text_equal(*words.items, "help")));
    if (help && !cli_flag(call, "help"))
        words = (struct strings){words.items + 1, words.count - 1, 0};
    ok = ok && find_command(program, call, words, err);
    if (help) {
        cli_print_help(program, call);
        return true;
    }
    if (ok && check_use(program, call, known, err)) {
        call->attempts_change = call->command->changes;
        ok = call->command->run(call, err);
        if (ok)
            err->kind = ERROR_NONE;
        ok = !doubt_take(err) && ok;
        if (call->attempts_change && !cli_flag(call, "dry-run"))
            audit_log(program->name, call, ok ? NULL : err);
        if (ok || err->kind != ERROR_USAGE)
            return ok || error_hint(err, "%s", usual_remedy(err->kind));
    }
    return error_hint(err, "see '%s %s%s--help'", program->name,
                      call->command ? call->command->name : "", call->command ? " " : "");
}

/* Returns the umask as it was. */
static mode_t prepare_process(void)
{
    /* A closed standard descriptor would be given to the next file, and be printed into. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    setlocale(LC_CTYPE, "C.UTF-8"); /* or libarchive cannot give names that are not ASCII */
    signal(SIGPIPE, SIG_IGN);       /* a closed pipe must not end a change halfway */
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    return umask(022); /* toolkits and repositories are for everyone to read */
}

void cli_restore_process(const struct invocation *call)
{
    umask(call->inherited_umask);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
}

int cli_main(const struct program *program, int argc, char **argv)
{
    SCRATCH_ARENA(arena);
    struct ui ui;
    struct error err = {0};
    struct strings quoted = {0};
    mode_t mask = prepare_process();
    ui_start(&ui);
    for (int i = 1; i < argc; i++)
        LIST_ADD(arena, quoted, text_shell_quote(arena, argv[i]));
    struct invocation call = {arena, &ui, &ui.events,
                              .command_line = strings_join(arena, quoted, " "),
                              .inherited_umask = mask};
    return ui_finish(&ui, dispatch(program, &call, argv + (argc > 0), &err) ? NULL : &err);
}
