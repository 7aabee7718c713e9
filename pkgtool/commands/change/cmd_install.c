#include "pkgtool/commands/commands.h"

#include "common/package/version.h"
#include "common/system/file.h"
#include "pkgtool/commands/change/run_change.h"
#include "pkgtool/commands/change/venv_changes.h"
#include "pkgtool/commands/query/print_brought.h"
#include "pkgtool/driver/setup.h"

#include <string.h>

/* The solver then sees no toolkit there, and takes the whole of it from the repository. */
static bool mark_for_replacement(struct installation *installation, struct pins pins,
                                 struct error *err)
{
    bool named = false;
    FOR_EACH (pin, pins) {
        const char *toolkit =
            version_head(installation->arena, text_or(pin->cuda, text_or(pin->version, "")), 2);
        if (!text_equal(pin->name, FAMILY_CUDA) || !version_is_dotted(toolkit, 2, 2))
            continue;
        struct toolkit_state *state =
            world_obtain(installation->arena, &installation->current.world, toolkit);
        state->foreign_release = NULL;
        state->replace_foreign = true;
        named = true;
    }
    return named || error_fail(err, ERROR_USAGE, CAUSE("--replace needs a toolkit's pin"),
                               HINT("for example: pkgtool install --replace cuda=10.1"));
}

static bool is_download(struct arena *arena, const char *word)
{
    return (strchr(word, '/') && !strstr(word, WITHOUT_MARK)) ||
           file_type_followed(word) == FILE_REGULAR ||
           text_capture(arena, word, "\\.(run|deb|rpm|whl|tgz|txz|zip|tar(\\.[a-z0-9]+)?)$");
}

static bool parse_operands(const struct invocation *call, struct pins *pins, struct venvs *venvs,
                           struct error *err)
{
    struct strings words = {0};
    if (!venvs_take_pins(call->arena, call->operands, venvs, &words, err))
        return false;
    if (call->options->python && !venvs->count)
        return error_fail(err, ERROR_USAGE, CAUSE("--python goes with python:NAME"),
                          HINT("for example: pkgtool install python:torch --python python3.12"));
    FOR_EACH (word, words) {
        if (!pins_parse(call->arena, STRINGS_OF(word), pins, err)) {
            error_record_cause(err, CAUSE_BAD_NAME, word);
            return false;
        }
    }
    return true;
}

/* Two habits from other tools: a download's file name, and a version as a word of its own. */
static void hint_at_habit(const struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct strings joined = {0};
    if (err->cause == CAUSE_BAD_NAME && strings_contain(call->operands, err->subject) &&
        is_download(arena, err->subject)) {
        error_replace_hint(err,
                           "pkgtool installs only from a signed repository; first run "
                           "`repo-builder add REPO %s`, and the command that it prints",
                           text_shell_quote(arena, err->subject));
        return;
    }
    FOR_EACH (word, call->operands) {
        const char **last = joined.count ? &joined.items[joined.count - 1] : NULL;
        if (last && !strpbrk(*last, "=<>+") && strchr(DIGITS, *word) && version_is_valid(word))
            *last = text_format(arena, "%s=%s", *last, word);
        else
            LIST_ADD(arena, joined, word);
    }
    if (joined.count == call->operands.count)
        return;
    for (size_t i = 0; i < joined.count; i++)
        joined.items[i] = text_shell_quote(arena, joined.items[i]);
    error_replace_hint(err, "join a version to its name: `pkgtool install %s`",
                       strings_join(arena, joined, " "));
}

static bool install(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct planner planner = {0};
    struct strings frameworks = call->options->frameworks;
    struct pins pins = {0};
    struct venvs venvs = {0};
    struct plan plan;
    if (!call->operands.count && !frameworks.count)
        return error_fail(err, ERROR_USAGE, CAUSE("'install' needs a pin or --framework"),
                          HINT("for example: pkgtool install cudnn=9.18.1+cuda13.0"));
    if (!parse_operands(call, &pins, &venvs, err))
        return false;
    if (!open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (call->options->replace && !mark_for_replacement(installation, pins, err))
        return false;
    if (!open_planner(&planner, call, installation, err))
        return false;
    if (frameworks.count && !call->options->profile && !planner.machine.driver)
        planner.machine.driver_setup =
            driver_setup_gather(installation->sysroot, installation->local->top);
    resolver_leave_out(planner.resolver, call->options->without);
    if (!resolver_install_for(planner.resolver, frameworks, pins, &plan, err)) {
        hint_at_own_command(call, &planner.available, err);
        return available_explain_refusal(&planner.available, err);
    }
    return plan_install_venvs(installation, &planner, venvs, &plan, err) &&
           apply_plan(call, installation, &plan, NULL, err);
}

static bool run(struct invocation *call, struct error *err)
{
    if (install(call, err))
        return true;
    if (err->kind == ERROR_USAGE || err->kind == ERROR_UNSATISFIABLE)
        hint_at_habit(call, err);
    return false;
}

const struct command cmd_install = {
    .name = "install",
    .operands = "PIN...",
    .needs_no_operand = true,
    .summary = "Install what the pins name, verify it, and switch to it",
    .example = "cudnn=9.18.1+cuda13.0",
    .options = OPTION(FRAMEWORK) | OPTION(FOR) | OPTION(WITHOUT) | OPTION(REPLACE) |
               OPTION(PYTHON) | SOLVING_OPTIONS,
    .run = run,
    .changes = true,
};
