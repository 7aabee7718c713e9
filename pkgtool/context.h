/* What every command works with: the root, the database and the state that is in use. */
#pragma once
#include "common/base/map.h"
#include "common/cli/cli.h"
#include "common/package/tables.h"
#include "db/db.h"

#define STATE_DIRECTORY "var/lib/pkgtool"

struct context {
    struct invocation *call;
    struct arena *arena;
    struct ui *ui;
    const char *root;
    const char *own_prefix; /* from --prefix: everything is kept there; else NULL */
    bool dry_run;
    const struct tables *tables;
    struct db *db;
    /* Its world also has what was found on the disk: foreign toolkits, and the default. */
    struct generation current;
    struct map *settled_links; /* by toolkit; see struct prefix */
    int lock_fd;
};

enum access { ACCESS_READ, ACCESS_CHANGE };

void context_close(struct context *context);
#define AUTO_CONTEXT(name) CLEANUP(context_close) struct context name = {.lock_fd = -1}

/* ACCESS_CHANGE takes the lock, unless this is a dry run. Either undoes an interrupted change. */
MUST_CHECK bool context_open(struct context *context, struct invocation *call, enum access access,
                             struct error *err);
/* A path of the managed system ("etc/pkgtool"), with its links followed inside the root. */
const char *context_path(const struct context *context, const char *path);
/* The same, but the last name is not followed. */
const char *context_name(const struct context *context, const char *path);
/* One of pkgtool's own paths, which --prefix moves too. */
const char *context_own(const struct context *context, const char *path);
/* `name` in the directory that holds the toolkits, as a path of the managed system. */
const char *context_beside_toolkits(const struct context *context, const char *name);
/* Asks before what cannot be undone, unless -y was given. With no terminal, it refuses. */
MUST_CHECK bool context_confirm(const struct context *context, const char *question,
                                struct error *err);
/* Reads an operand such as "13.0", and finds that toolkit. */
MUST_CHECK bool context_toolkit(const struct context *context, const char *text,
                                const struct toolkit_state **state, struct error *err);
