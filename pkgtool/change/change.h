/* The one commit path. Install, remove, upgrade, apply, default and rollback differ only in how
 * they arrive at the generation that they want. */
#pragma once
#include "pkgtool/store/tree.h"
#include "pkgtool/verify/verification.h"
#include "solver/solver.h"

enum { MOST_PROGRAMS_NAMED = 20 };

/* One toolkit that changes. */
struct step {
    struct prefix prefix;
    struct toolkit_state *wanted;
    int64_t from_tree;
    struct packages coming, going;
    struct parts parts; /* empty when an existing tree is used */
    struct tree tree;
    struct strings strangers;
};
DECLARE_LIST(steps, struct step);

struct change {
    struct context *context;
    const struct plan *plan; /* for the reasons; may be NULL */
    struct generation target;
    bool is_rollback;
    struct journal journal;
    struct steps steps;
    struct checks checks;
    struct faults stale_settings;        /* looked for only when nothing else changes */
    struct strings outgoing, to_restart; /* files, and the programs that have them mapped */
};

/* Makes a new generation of `plan`. `link` is a new text for /usr/local/cuda, or NULL. */
MUST_CHECK bool change_apply(struct context *context, const struct plan *plan, const char *link,
                             struct error *err);
MUST_CHECK bool change_roll_back(struct context *context, const struct generation *target,
                                 struct error *err);

/* prepare.c. Works out the steps and finds what would stop them, writing nothing. */
MUST_CHECK bool change_prepare(struct change *change, struct error *err);

/* report.c */
void change_print_plan(const struct change *change);
void change_print_outcome(const struct change *change, bool changed);
void change_set_json(const struct change *change, bool changed);
