/* Explains a machine. It changes nothing, and needs neither root nor an earlier install. */
#pragma once
#include "pkgtool/context.h"

enum severity { SEVERITY_WARNING, SEVERITY_BROKEN };

struct finding {
    const char *id;
    enum severity severity;
    const char *message, *hint;
};
DECLARE_LIST(findings, struct finding);

struct doctor {
    const struct context *context;
    struct arena *arena;
    const char *facts_root; /* /proc, /sys and /lib/modules are below it */
    struct stanza facts;    /* what was seen, in the order to print it */
    struct findings findings;
};

void doctor_state(struct doctor *doctor, const char *subject, const char *format, ...) PRINTF(3, 4);
/* `hint` is a command to paste wherever one exists. */
void doctor_find(struct doctor *doctor, enum severity severity, const char *id, const char *hint,
                 const char *format, ...) PRINTF(5, 6);
const char *doctor_quote(const struct doctor *doctor, const char *text);
/* A command that takes `directory` off LD_LIBRARY_PATH. */
const char *doctor_drop_from_path(const struct doctor *doctor, const char *directory);

/* search_path.c. What the loader takes for a bare soname, and why; NULL when it finds none. */
const char *loader_choice(struct arena *arena, const char *root, const char *soname,
                          const char **why);

void examine_driver(struct doctor *doctor);
void examine_toolkits(struct doctor *doctor);
void examine_search_path(struct doctor *doctor);
/* Runs a program, and reports the CUDA libraries that it loads and looks for. */
MUST_CHECK bool examine_program(struct doctor *doctor, struct strings argv, struct error *err);
