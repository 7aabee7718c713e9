#include "pkgtool/context.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "common/system/disk.h"
#include "common/system/file.h"
#include "common/system/interrupt.h"
#include "common/system/lock.h"
#include "pkgtool/change/rebuild.h"
#include "pkgtool/change/switch.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/toolkit/prefix.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

const char *context_path(const struct context *context, const char *path)
{
    return file_resolve_in_root(context->arena, context->root, path);
}

const char *context_name(const struct context *context, const char *path)
{
    return path_join(context->arena, context_path(context, path_parent(context->arena, path)),
                     path_name(path));
}

const char *context_own(const struct context *context, const char *path)
{
    return context_path(context, path_join(context->arena, text_or(context->own_prefix, ""), path));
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
        return error_set(err, ERROR_USAGE, "--root and --prefix exclude each other") ||
               error_hint(err, "--root is for a whole system, --prefix for a folder of toolkits");
    return read_directory_option(context, "root", &context->root, err) &&
           read_directory_option(context, "prefix", &context->own_prefix, err);
}

static bool take_lock(struct context *context, struct error *err)
{
    /* Only its owner may open it, or any user could block every change. */
    if (disk_make_directories(context_own(context, STATE_DIRECTORY), err) &&
        lock_take(context_own(context, STATE_DIRECTORY "/lock"), 0600,
                  cli_flag(context->call, "wait"), &context->lock_fd, err))
        return true;
    if (err->system_errno != EACCES && err->system_errno != EROFS)
        return false;
    err->hint[0] = '\0';
    return error_hint(
        err, err->system_errno == EROFS
                 ? "make changes on a machine that can write there"
                 : "run it as root, or install into a folder of your own with --prefix DIR");
}

static bool recover(struct context *context, bool changing, struct error *err)
{
    struct journal *interrupted = NULL;
    if (!db_journal_read(context->db, &interrupted, err))
        return false;
    /* A reader recovers too, if it may and the change is not simply still running. */
    if (interrupted && !changing && !context->dry_run) {
        struct error not_now;
        changing = lock_take(context_own(context, STATE_DIRECTORY "/lock"), 0600, false,
                             &context->lock_fd, &not_now);
        if (changing && !db_journal_read(context->db, &interrupted, err))
            return false;
    }
    if (interrupted && changing) {
        if (!switch_undo(context, interrupted, err))
            return error_wrap(err, "cannot undo an interrupted change");
        ui_note(context->ui, "a change was interrupted, and has now been undone");
    } else if (interrupted && interrupted->switching) {
        ui_warn(context->ui, "a change is running or was interrupted, so the toolkits may differ "
                             "from this; any command run as root recovers");
    }
    return true;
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
                                .lock_fd = -1};
    bool changing = access == ACCESS_CHANGE && !context->dry_run;
    if (!choose_root(context, err) || (changing && !take_lock(context, err)))
        return false;
    if (changing)
        interrupt_catch();
    if (!db_open(context->arena, context_own(context, STATE_DIRECTORY "/state.db"), changing,
                 &context->db, err) ||
        !recover(context, changing, err) || !rebuild_database(context, err))
        return false;
    if (!db_current(context->db, &context->current, err) ||
        !prefixes_find_foreign(context, &context->current.world, err))
        return false;
    context->current.world.default_toolkit = default_link_toolkit(context, &context->current.world);
    return true;
}

void context_close(struct context *context)
{
    db_close(context->db);
    file_cleanup(&context->lock_fd);
}

bool context_toolkit(const struct context *context, const char *text,
                     const struct toolkit_state **state, struct error *err)
{
    struct strings present = {0};
    if (!version_is_dotted(text, 2, 2)) {
        error_set(err, ERROR_USAGE, "'%s' is not a toolkit's version", text);
        return error_hint(err, "write it as X.Y, such as 13.0");
    }
    FOR_EACH (each, context->current.world.toolkits) {
        if (!each->packages.count && !each->foreign_release)
            continue;
        *state = each;
        if (text_equal(each->version, text))
            return true;
        LIST_ADD(context->arena, present, each->version);
    }
    error_set(err, ERROR_UNSATISFIABLE, "CUDA %s is not installed%s%s", text,
              present.count ? "; there is " : "", strings_join(context->arena, present, ", "));
    return error_hint(err, "'pkgtool install cuda=%s' installs it", text);
}

bool context_confirm(const struct context *context, const char *question, struct error *err)
{
    if (cli_flag(context->call, "yes") || ui_confirm(context->ui, question))
        return true;
    if (isatty(STDIN_FILENO) && isatty(STDERR_FILENO))
        return error_set(err, ERROR_USAGE, "that was not confirmed, so nothing was changed");
    error_set(err, ERROR_USAGE, "there is no terminal to ask on: %s", question);
    return error_hint(err, "nothing was changed; pass -y to confirm");
}
