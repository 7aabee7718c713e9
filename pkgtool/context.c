#include "pkgtool/context.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "common/system/disk.h"
#include "common/system/doubt.h"
#include "common/system/file.h"
#include "common/system/interrupt.h"
#include "common/system/lock.h"
#include "common/system/owner.h"
#include "common/system/place.h"
#include "common/system/process.h"
#include "pkgtool/change/reconcile.h"
#include "pkgtool/change/reserve.h"
#include "pkgtool/change/switch.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/store/tree.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { PAUSE_MILLISECONDS = 20, PAUSES_FOR_LOCK = 10, SECONDS_FOR_SWITCH = 5, MOST_LOOKS = 3 };

const char *context_path(const struct context *context, const char *path)
{
    return file_resolve_in_root(context->arena, context->root, path);
}

const char *context_anchor(const struct context *context, const char *path)
{
    const char *resolved = context_path(context, path);
    return owner_adopted() && path_below(path, context->own_prefix) && !owner_has(resolved)
               ? path
               : resolved;
}

const char *context_name(const struct context *context, const char *path)
{
    return path_join(context->arena, context_anchor(context, path_parent(context->arena, path)),
                     path_name(path));
}

const char *context_own(const struct context *context, const char *path)
{
    return context_anchor(context,
                          path_join(context->arena, text_or(context->own_prefix, ""), path));
}

const char *context_beside_toolkits(const struct context *context, const char *name)
{
    return path_join(context->arena, text_or(context->own_prefix, "/usr/local"), name);
}

static bool read_directory_option(const struct context *context, const char *option,
                                  const char **directory, struct error *err)
{
    if (!cli_flag(context->call, option))
        return true;
    context->ui->place_option =
        text_format(context->arena, " --%s %s", option,
                    text_shell_quote(context->arena, cli_value(context->call, option)));
    *directory = file_absolute(context->arena, cli_value(context->call, option));
    AUTO_FD int reached = -1; /* another user's link in it must not lead root elsewhere */
    if (!place_open_directory(cli_value(context->call, option), &reached, err) &&
        err->system_errno != ENOENT && err->system_errno != ENOTDIR)
        return false;
    enum file_type type = file_type_followed(*directory);
    if (type != FILE_ABSENT && type != FILE_DIRECTORY)
        error_set(err, ERROR_USAGE, "--%s %s is not a directory", option, *directory);
    else if (strpbrk(*directory, ":;") || text_has_control(*directory))
        error_set(err, ERROR_USAGE,
                  "the loader cannot search a path with ':', ';' or a control character");
    else
        return true;
    return error_hint(err, "choose another directory for --%s", option);
}

static bool choose_root(struct context *context, struct error *err)
{
    context->root = "/";
    if (cli_flag(context->call, "root") && cli_flag(context->call, "prefix"))
        return error_fail(err, ERROR_USAGE, CAUSE("--root and --prefix exclude each other"),
                          HINT("--root is for a whole system, --prefix for a folder of toolkits"));
    if (!read_directory_option(context, "root", &context->root, err) ||
        !read_directory_option(context, "prefix", &context->own_prefix, err))
        return false;
    if (context->own_prefix)
        owner_adopt(context->own_prefix);
    return true;
}

static bool try_lock(struct context *context, bool wait, struct error *err)
{
    /* Only its owner may open it, or any user could block every change. */
    return lock_take(context_own(context, STATE_DIRECTORY "/lock"), 0600, wait, &context->lock_fd,
                     err);
}

static bool take_lock(struct context *context, struct error *err)
{
    bool ok = disk_make_directories(context_own(context, STATE_DIRECTORY), err) &&
              try_lock(context, cli_flag(context->call, "wait"), err);
    /* A reader takes it for a moment, to see whether a change is still running. */
    for (int i = 0; !ok && err->kind == ERROR_BUSY && i < PAUSES_FOR_LOCK; i++) {
        poll(NULL, 0, PAUSE_MILLISECONDS);
        ok = try_lock(context, false, err);
    }
    if (ok || (err->system_errno != EACCES && err->system_errno != EROFS))
        return ok;
    return error_replace_hint(
        err, err->system_errno == EROFS
                 ? "make changes on a machine that can write there"
                 : "run it as root, or install into a folder of your own with --prefix DIR");
}

static bool open_database(struct context *context, struct journal **interrupted, struct error *err)
{
    db_close(context->db);
    const char *path = context_own(context, STATE_DIRECTORY "/state.db");
    return db_open(context->arena, path, context->lock_fd >= 0, &context->db, err) &&
           db_journal_read(context->db, interrupted, err) &&
           db_current(context->db, &context->current, err);
}

/* `pending` is a change that is still running, or that this run may not undo. */
static bool recover(struct context *context, struct journal **pending, struct error *err)
{
    struct error not_now;
    if (!open_database(context, pending, err))
        return false;
    /* A reader recovers too, if it may and the change is not simply still running. */
    bool borrows_lock =
        *pending && context->lock_fd < 0 && !context->dry_run && try_lock(context, false, &not_now);
    if (borrows_lock && !open_database(context, pending, err))
        return false;
    if (*pending && context->lock_fd >= 0) {
        reserve_release(context);
        if (!switch_undo(context, *pending, err))
            return error_wrap(err, "cannot undo an interrupted change");
        reserve_take(context);
        event_note(&context->ui->events, "a change was interrupted, and has now been undone");
        *pending = NULL;
    }
    if (!borrows_lock)
        return true;
    file_cleanup(&context->lock_fd);
    context->lock_fd = -1;
    return open_database(context, pending, err);
}

static bool read_state(struct context *context, struct error *err)
{
    struct journal *pending = NULL;
    struct world *world = &context->current.world;
    context->mismatch = NULL;
    *context->settled_links = (struct map){0};
    for (bool stale = true; stale;) {
        stale = false;
        if (!recover(context, &pending, err))
            return false;
        if (context->access == ACCESS_FREE && context->lock_fd >= 0)
            reserve_release(context);
        if (!pending && !reconcile(context, &stale, err))
            return false;
    }
    context->is_switching = pending && pending->switching;
    if (context->is_switching)
        event_warn(&context->ui->events,
                   "a change is running or was interrupted, so the toolkits may differ "
                   "from this; any command run as root recovers");
    context_take_tables(context, world);
    if (!prefixes_find_foreign(context, world, err))
        return false;
    world->default_toolkit = default_link_toolkit(context, world);
    return true;
}

void context_take_tables(struct context *context, const struct world *world)
{
    FOR_EACH (state, world->toolkits) {
        struct prefix prefix = prefix_of(context, state->version);
        if (state->tree)
            context->tables = tables_newer(context->tables, tree_read_tables(&prefix, state->tree));
    }
}

bool context_open(struct context *context, struct invocation *call, enum access access,
                  struct error *err)
{
    *context = (struct context){call,
                                call->arena,
                                call->ui,
                                .dry_run = cli_flag(call, "dry-run"),
                                .tables = tables_built_in(call->arena),
                                .settled_links = NEW(call->arena, struct map),
                                .access = access,
                                .lock_fd = -1};
    context->built_in_tables = context->tables;
    bool changing = access >= ACCESS_CHANGE && !context->dry_run;
    if (!choose_root(context, err) || (changing && !take_lock(context, err)))
        return false;
    if (changing)
        interrupt_catch();
    return read_state(context, err) && doubt_check(err);
}

bool context_look(struct context *context, context_look_fn *look, void *findings, struct error *err)
{
    bool waits = cli_flag(context->call, "wait");
    for (int looks = 0; waits || looks < MOST_LOOKS; looks++) {
        bool found_damage = false;
        double patience = process_clock() + SECONDS_FOR_SWITCH;
        if (looks && !read_state(context, err))
            return false;
        while (context->is_switching && (waits || process_clock() < patience)) {
            poll(NULL, 0, PAUSE_MILLISECONDS);
            if (!read_state(context, err))
                return false;
        }
        if (context->is_switching)
            break;
        bool ok = look(context, findings, &found_damage, err);
        if ((ok && !found_damage) || !db_is_stale(context->db))
            return ok;
    }
    return error_fail(err, ERROR_BUSY,
                      CAUSE("a change is running or was interrupted, so nothing can be said yet"),
                      HINT("try again when it has finished; any command run as root undoes one "
                           "that was interrupted"));
}

void context_close(struct context *context)
{
    if (context->db && context->lock_fd >= 0)
        reserve_take(context);
    db_close(context->db);
    file_cleanup(&context->lock_fd);
}

bool context_toolkit(const struct context *context, const char *text,
                     const struct toolkit_state **state, struct error *err)
{
    struct strings present = {0};
    if (!version_is_dotted(text, 2, 2))
        return error_fail(err, ERROR_USAGE, CAUSE("'%s' is not a toolkit's version", text),
                          HINT("write it as X.Y, such as 13.0"));
    FOR_EACH (each, context->current.world.toolkits) {
        if (!each->packages.count && !each->foreign_release)
            continue;
        *state = each;
        if (text_equal(each->version, text))
            return true;
        LIST_ADD(context->arena, present, each->version);
    }
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("CUDA %s is not installed%s%s", text,
                            present.count ? "; there is " : "",
                            strings_join(context->arena, present, ", ")),
                      HINT("`pkgtool install cuda=%s` installs it", text));
}

bool context_confirm(const struct context *context, const char *question, struct error *err)
{
    if (cli_flag(context->call, "yes") || ui_confirm(context->ui, question))
        return true;
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        return error_set(err, ERROR_USAGE, "that was not confirmed, so nothing was changed");
    return error_fail(err, ERROR_USAGE, CAUSE("there is no terminal to ask on: %s", question),
                      HINT("nothing was changed; pass -y to confirm"));
}
