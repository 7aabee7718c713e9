/* What every command works with: the root, the database and the state that is in use. */
#pragma once
#include "common/base/map.h"
#include "common/cli/cli.h"
#include "common/package/tables.h"
#include "db/db.h"

#define STATE_DIRECTORY "var/lib/pkgtool"

enum access {
    ACCESS_READ,    /* a toolkit whose files are gone is left out */
    ACCESS_INSPECT, /* it is not */
    ACCESS_CHANGE,
    ACCESS_FREE, /* a change that must work on a full disk */
};

struct context {
    struct invocation *call;
    struct arena *arena;
    struct ui *ui;
    const char *root;
    const char *own_prefix; /* from --prefix: everything is kept there; else NULL */
    bool dry_run;
    const struct tables *tables, *built_in_tables; /* the first may come from a repository */
    struct db *db;
    /* Its world also has what was found on the disk: foreign toolkits, and the default. */
    struct generation current;
    struct map *settled_links; /* by toolkit; see struct prefix */
    const char *mismatch;      /* how the database differed from the disk, or NULL */
    bool is_switching; /* another run is changing the toolkits, or was interrupted at that */
    enum access access;
    int lock_fd;
};

void context_close(struct context *context);
#define AUTO_CONTEXT(name) CLEANUP(context_close) struct context name = {.lock_fd = -1}

/* A change takes the lock, unless this is a dry run. Any access undoes an interrupted change, and
 * goes by the toolkits where the database differs from them. */
MUST_CHECK bool context_open(struct context *context, struct invocation *call, enum access access,
                             struct error *err);
/* Takes the tables that those trees were built with, where they are newer. */
void context_take_tables(struct context *context, const struct world *world);

/* Looks for damage without the lock. What it finds while another run switches does not count, and
 * it is then called again; in the end that is ERROR_BUSY. */
typedef bool context_look_fn(struct context *context, void *findings, bool *found_damage,
                             struct error *err);
MUST_CHECK bool context_look(struct context *context, context_look_fn *look, void *findings,
                             struct error *err);

/* A path of the managed system ("etc/pkgtool"), with its links followed inside the root. */
const char *context_path(const struct context *context, const char *path);
/* As context_anchor(), but the last name is not followed. */
const char *context_name(const struct context *context, const char *path);
/* The same for a place to write. In another user's --prefix, a link that leads out of that user's
 * directories stays in the path, and the disk layer refuses it. */
const char *context_anchor(const struct context *context, const char *path);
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
