#include "repo-builder/commands/commands.h"

#include "common/package/pin.h"
#include "common/ui/package_table.h"
#include "repo-builder/repo/repo.h"

static bool is_selected(struct pins pins, const struct package *package)
{
    FOR_EACH (pin, pins)
        if (pin_selects(pin, package))
            return true;
    return false;
}

static bool selects_any(const struct repo *repo, const struct pin *pin, struct error *err)
{
    FOR_EACH (package, repo->index.packages)
        if (pin_selects(pin, package))
            return true;
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("no package in %s matches %s", repo->directory, pin->text),
                      HINT("`repo-builder list %s` shows what it has",
                           text_shell_quote(repo->arena, repo->directory)));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings texts = {.items = call->operands.items + 1, .count = call->operands.count - 1};
    struct pins pins = {0};
    struct packages kept = {0}, removed = {0};
    if (!pins_parse(call->arena, texts, &pins, err) || !open_to_change(&repo, call, false, err))
        return false;
    FOR_EACH (pin, pins)
        if (!selects_any(&repo, pin, err))
            return false;
    FOR_EACH (package, repo.index.packages) {
        struct packages *into = is_selected(pins, package) ? &removed : &kept;
        LIST_ADD(call->arena, *into, package);
    }
    if (!repo_publish(&repo, kept, (struct staged_list){0}, err))
        return false;
    ui_set(call->ui, "serial", json_integer((json_int_t)repo.index.serial));
    package_table_print(call->ui, "removed", removed, ui_say);
    ui_say(call->ui, "\nRemoved %zu package%s; the repository has %zu.", removed.count,
           text_plural(removed.count), kept.count);
    return true;
}

const struct command cmd_remove = {
    .name = "remove",
    .operands = "REPO PIN...",
    .summary = "Remove the packages that match, and sign again",
    .example = "/media/stick/repo cudnn=9.17",
    .fewest = 2,
    .most = ANY_NUMBER,
    .options = SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
