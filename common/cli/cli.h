/* The command line of both tools. One table feeds parsing and --help. */
#pragma once
#include "common/base/map.h"
#include "common/ui/ui.h"

#include <sys/types.h>

struct cli_option {
    const char *name;  /* without the dashes */
    const char *value; /* "DIR", or NULL for a switch */
    const char *help;
    char letter;
    bool global; /* every command takes it */
};

/* One run of a tool. */
struct invocation {
    struct arena *arena;
    struct ui *ui;
    struct events *events; /* the same, as the libraries see it */
    const struct command *command;
    struct strings operands;
    struct strings passed_on; /* the last of those, which followed "--" */
    struct map options;       /* name -> struct strings */
    const char *command_line;
    unsigned jobs;
    mode_t inherited_umask;
    bool attempts_change; /* a command that only sometimes does sets this itself */
};

enum { ANY_NUMBER = 1 << 30 };

struct command {
    const char *name; /* one or two words */
    const char *operands, *summary;
    const char *example; /* what follows the name; may be NULL */
    size_t fewest, most; /* operands */
    const char *options; /* names of its options beyond the global ones, with blanks between */
    bool (*run)(struct invocation *call, struct error *err);
    bool changes; /* every attempt goes to syslog */
};

/* Commands that people try out of habit. */
struct misnomer {
    const char *words, *advice;
};

struct program {
    const char *name, *summary;
    const struct command *const *commands; /* ends with NULL */
    const struct cli_option *options;      /* ends with a zeroed entry */
    const struct misnomer *misnomers;      /* likewise */
    /* What the next operand of call->command could be; none leaves it to the shell's file names. */
    struct strings (*complete)(struct invocation *call);
};

int cli_main(const struct program *program, int argc, char **argv);

/* Gives back the umask and signals that the process began with, before it becomes another. */
void cli_restore_process(const struct invocation *call);

bool cli_flag(const struct invocation *call, const char *name);
const char *cli_value(const struct invocation *call, const char *name); /* the last, or NULL */
struct strings cli_values(const struct invocation *call, const char *name);

/* Between cli.c, help.c and complete.c. */
DECLARE_LIST(cli_options, const struct cli_option);
struct cli_options cli_all_options(struct arena *arena, const struct program *program);
bool cli_takes(const struct command *command, const struct cli_option *option);
void cli_print_help(const struct program *program, const struct invocation *call);
/* `words` are the operands before the one being typed, the command's name included. */
void cli_print_completions(const struct program *program, struct invocation *call,
                           struct strings words, const char *typed);
