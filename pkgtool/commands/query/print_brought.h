/* What `list`, `show`, `outdated` and `install` say of all that lies outside the toolkits. */
#pragma once
#include "pkgtool/commands/commands.h"

struct table;

/* Those that `names` name, or all. `count` grows by as many. */
MUST_CHECK bool brought_list(const struct invocation *call, const struct installation *installation,
                             struct strings names, size_t *count, struct error *err);
void venv_list(const struct invocation *call, const struct installation *installation,
               const struct venv *venv, bool with_wheels);
/* The host packages or the set of that name that are on offer. */
MUST_CHECK bool offered_show(const struct invocation *call, const struct available *available,
                             const char *name, size_t *count, struct error *err);
MUST_CHECK bool set_updates_list(const struct invocation *call,
                                 const struct installation *installation,
                                 const struct available *available, struct table *table,
                                 size_t *count, struct error *err);
/* If a refused operand of `install` is a host package or a set, the hint names its command. */
void hint_at_own_command(const struct invocation *call, struct available *available,
                         struct error *err);
/* Says what a name is that `list` shows and `remove` does not know. Returns false. */
bool explain_unknown_removal(struct installation *installation, struct error *err);
