/* The frame of both tools: it parses the command line once, runs one command, and ends with its
 * status. One table feeds the parser, --help and completion. */
#pragma once
#include "common/cli/option.h"
#include "common/ui/ui.h"

#include <sys/types.h>

/* The options that both tools have. */
struct shared_options {
    bool json, quiet, yes, wait, help, version;
    uint64_t jobs;
};

struct options; /* each tool defines its own */

/* One run of a tool. */
struct invocation {
    struct arena *arena;
    struct ui *ui;
    struct events *events; /* the same, as the libraries see it */
    const struct command *command;
    struct strings operands;
    struct strings passed_on; /* the last of those, which followed "--" */
    struct shared_options shared;
    const struct options *options;
    option_set given; /* for an option whose default is no value of its own */
    const char *command_line;
    unsigned jobs;
    mode_t inherited_umask;
    bool attempts_change; /* a command that only sometimes does sets this itself */
};

struct command {
    const char *name; /* one or two words */
    const char *summary;
    /* As --help shows them: those in brackets may be left out, and "..." or "--" lets any number
     * follow. */
    const char *operands;
    bool needs_no_operand; /* an option can stand in for them, so it says itself what lacks */
    const char *example;   /* what follows the name; may be NULL */
    option_set options;    /* those that it takes beyond the global ones */
    bool (*run)(struct invocation *call, struct error *err);
    bool changes; /* every attempt goes to syslog */
};

/* The commands under one title of --help. Only the first section shows without --all. */
struct section {
    const char *title;
    const struct command *const *commands; /* ends with NULL */
};
#define SECTION(title, ...)                                                                        \
    {                                                                                              \
        title, (const struct command *const[])                                                     \
        {                                                                                          \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }

/* Commands that people try out of habit. */
struct misnomer {
    const char *words, *advice;
};

struct program {
    const char *name, *summary;
    const struct cli_option *options; /* ends with a zeroed entry */
    const struct misnomer *misnomers; /* likewise */
    const struct section *sections;   /* likewise */
    struct options *values;           /* holds the defaults, and gets what is given */
    option_set dry_run;               /* the option with which nothing goes to syslog */
    option_set all;                   /* the option with which --help shows everything */
    /* What the next operand of call->command could be; none leaves it to the shell's file names. */
    struct strings (*complete)(struct invocation *call);
};

int cli_main(const struct program *program, int argc, char **argv);

/* Gives back the umask and signals that the process began with, before it becomes another. */
void cli_restore_process(const struct invocation *call);
