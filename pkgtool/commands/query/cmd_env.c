/* env and exec: choosing a toolkit for one shell or one program. */
#include "pkgtool/commands/commands.h"

#include "common/base/path.h"
#include "common/package/compat.h"
#include "common/system/doubt.h"
#include "common/system/lock.h"
#include "pkgtool/host/facts.h"
#include "pkgtool/host/processes.h"
#include "pkgtool/store/store.h"

#include <stdlib.h>
#include <unistd.h>

static const char *quote_for_csh(struct arena *arena, const char *text)
{
    return text_format(arena, "'%s'",
                       text_replace(arena, text_replace(arena, text, "'", "'\\''"), "!", "\\!"));
}

static const char *quote_for_fish(struct arena *arena, const char *text)
{
    return text_format(arena, "'%s'",
                       text_replace(arena, text_replace(arena, text, "\\", "\\\\"), "'", "\\'"));
}

static const char *quote_for_sh(struct arena *arena, const char *text)
{
    return text_shell_quote(arena, text);
}

/* An empty entry in a search path means the working directory, so none may arise. */
static const struct shell {
    const char *names;
    const char *(*quote)(struct arena *arena, const char *text);
    const char *start, *then_old; /* NAME stands for the variable */
} shells[] = {
    {"sh bash dash ksh zsh", quote_for_sh, "export NAME=", "\"${NAME:+:$NAME}\""},
    {"csh tcsh", quote_for_csh, "setenv NAME ", "\"`printenv NAME | sed 's/^./:&/'`\""},
    {"fish", quote_for_fish, "set -gx NAME ", " (string split -n : -- \"$NAME\")"},
};

static const struct shell *find_shell(struct arena *arena, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (strings_contain(strings_split(arena, shells[i].names, " "), name))
            return &shells[i];
    return NULL;
}

static bool choose_toolkit(const struct installation *installation, const char *named,
                           const struct toolkit_state **state, struct error *err)
{
    const char *toolkit = text_or(named, installation->current.world.default_toolkit);
    if (toolkit)
        return find_toolkit(installation, toolkit, state, err);
    return error_fail(err, ERROR_UNSATISFIABLE, CAUSE("no toolkit is the default"),
                      HINT("name one as X.Y; `pkgtool list` shows them"));
}

static void print_setting(const struct invocation *call, const struct installation *installation,
                          const struct shell *shell, const char *name, const char *value)
{
    struct arena *arena = installation->arena;
    bool is_search_path = !text_starts(name, "CUDA_");
    ui_print_for_shell(
        call->ui,
        text_format(arena, "%s%s%s;", text_replace(arena, shell->start, "NAME", name),
                    shell->quote(arena, value),
                    is_search_path ? text_replace(arena, shell->then_old, "NAME", name) : ""));
    json_set_text(json_object_get(call->ui->result, is_search_path ? "prepend" : "set"), name,
                  value);
}

static bool env(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    const struct toolkit_state *state = NULL;
    const char *named = call->options->shell;
    const struct shell *shell =
        find_shell(call->arena, text_or(named, path_name(text_or(getenv("SHELL"), ""))));
    if (named && !shell)
        return error_set(err, ERROR_USAGE, "--shell takes sh, csh or fish");
    if (!open_session(&session, call, ACCESS_READ, err) ||
        !choose_toolkit(installation, call->operands.count ? call->operands.items[0] : NULL, &state,
                        err))
        return false;
    struct prefix prefix = prefix_of(installation->sysroot, state->version);
    shell = shell ? shell : &shells[0];
    ui_set(call->ui, "toolkit", json_text(state->version));
    ui_set(call->ui, "set", json_object());
    ui_set(call->ui, "prepend", json_object());
    print_setting(call, installation, shell, "CUDA_HOME", prefix.path);
    print_setting(call, installation, shell, "CUDA_PATH", prefix.path);
    print_setting(call, installation, shell, "PATH", prefix_public(&prefix, "bin"));
    const char *libraries = prefix_public(&prefix, "lib64");
    if (host_needs_compat(installation->host, state->packages))
        libraries =
            text_format(call->arena, "%s:%s", prefix_public(&prefix, COMPAT_DIRECTORY), libraries);
    print_setting(call, installation, shell, "LD_LIBRARY_PATH", libraries);
    return true;
}

static void prepend(struct arena *arena, const char *name, const char *directory)
{
    const char *old = text_or(getenv(name), "");
    setenv(name, text_format(arena, "%s%s%s", directory, *old ? ":" : "", old), 1);
}

/* The generation's own directory never changes, so what the program loads late still matches. */
static void bind_to_generation(struct host *host, const struct prefix *prefix,
                               const struct toolkit_state *state)
{
    int64_t tree = prefix_tree_in_use(prefix);
    const char *bound = prefix_in_tree(prefix, tree, "");
    const char *home = tree && !state->foreign_release ? bound : prefix->path;
    setenv("CUDA_HOME", home, 1);
    setenv("CUDA_PATH", home, 1);
    prepend(prefix->arena, "PATH", path_join(prefix->arena, home, "bin"));
    prepend(prefix->arena, "LD_LIBRARY_PATH", path_join(prefix->arena, home, "lib64"));
    if (tree && home != bound)
        prepend(prefix->arena, "LD_LIBRARY_PATH", path_join(prefix->arena, bound, "lib64"));
    if (tree && host_needs_compat(host, state->packages))
        prepend(prefix->arena, "LD_LIBRARY_PATH",
                path_join(prefix->arena, bound, COMPAT_DIRECTORY));
    if (tree) {
        setenv(BOUND_VARIABLE, bound, 1);
        lock_mark_in_use(prefix_in_tree(prefix, tree, LIST_FILE)); /* which any user's gc sees */
    }
}

static bool exec(struct invocation *call, struct error *err)
{
    const struct toolkit_state *state = NULL;
    size_t own = call->passed_on.count ? call->operands.count - call->passed_on.count : 1;
    if (own > 1 || own == call->operands.count)
        return error_fail(err, ERROR_USAGE, CAUSE("'exec' takes a toolkit and a program"),
                          HINT("for example: pkgtool exec 13.0 -- nvcc --version"));
    { /* the program must not inherit the database or the lock */
        AUTO_SESSION(session);
        struct installation *installation = &session.installation;
        if (!open_session(&session, call, ACCESS_READ, err) ||
            !choose_toolkit(installation, own ? call->operands.items[0] : NULL, &state, err))
            return false;
        struct prefix prefix = prefix_of(installation->sysroot, state->version);
        bind_to_generation(installation->host, &prefix, state);
        if (!doubt_check(err))
            return false;
    }
    cli_restore_process(call);
    execvp(call->operands.items[own], (char **)call->operands.items + own);
    error_errno(err, "cannot run %s", call->operands.items[own]);
    return error_replace_hint(err, "check its name and its permissions");
}

const struct command cmd_env = {
    .name = "env",
    .operands = "[X.Y]",
    .summary = "Print the settings that choose a toolkit for a shell",
    .example = "13.0    # use it as: eval \"$(pkgtool env 13.0)\"",
    .most = 1,
    .options = OPTION(SHELL),
    .run = env,
};

const struct command cmd_exec = {
    .name = "exec",
    .operands = "[X.Y] -- PROGRAM...",
    .summary = "Run a program, bound to a toolkit as it is now",
    .example = "13.0 -- python3 train.py",
    .fewest = 1,
    .most = ANY_NUMBER,
    .run = exec,
};
