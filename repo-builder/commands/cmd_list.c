#include "repo-builder/commands/commands.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "common/ui/listing.h"

enum { MOST_FILES_NAMED = 20 };

/* A new server can install those that need no base, so they stand among the packages. */
static void list_packages(const struct invocation *call, const struct repo *repo,
                          const struct inventory *present)
{
    struct arena *arena = call->arena;
    struct packages packages = {0}, need_a_base = {0};
    struct strings as_deltas = {0};
    LIST_ADD_ALL(arena, packages, present->packages);
    FOR_EACH (package, present->as_deltas) {
        if (!deltas_find_baseless(&repo->medium, package,
                                  deltas_of(arena, present->deltas, package))) {
            LIST_ADD(arena, need_a_base, package);
            continue;
        }
        LIST_ADD(arena, packages, package);
        LIST_ADD(arena, as_deltas, package->filename);
    }
    package_table_print(call->ui, "packages", packages, present->artifacts, ui_print);
    ui_set(call->ui, "not_for_apt", json_texts(as_deltas));
    ui_set(call->ui, "compact",
           json_texts(LIST_TEXTS(arena, package, inventory_compact(present), package->filename)));
    if (as_deltas.count)
        ui_print(call->ui, "Compact or rebuilt from deltas, so only pkgtool can install them: %s",
                 strings_join(arena, LIST_TEXTS(arena, name, as_deltas, path_name(name)), ", "));
    if (need_a_base.count)
        ui_print(call->ui, "%sAs deltas, only for a server that has the earlier version:",
                 packages.count ? "\n" : "");
    package_table_print(call->ui, "deltas", need_a_base, present->artifacts, ui_print);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings missing = {0};
    if (!open_to_read(&repo, call, err))
        return false;
    const struct inventory present = inventory_present(call->arena, &repo.index, &missing);
    if (!doubt_check(err))
        return false;
    ui_set(call->ui, "serial", json_integer((json_int_t)repo.index.serial));
    ui_set(call->ui, "missing", json_texts(missing));
    list_packages(call, &repo, &present);
    artifact_table_print(call->ui, present.artifacts, ui_print);
    warn_of_incomplete_sets(call, &repo.index, present.artifacts);
    if (missing.count)
        event_warn(call->events,
                   "these files are missing or have another size, so they are not listed: %s",
                   strings_summary(call->arena, missing, ", ", MOST_FILES_NAMED));
    else if (!present.files.count)
        ui_say(call->ui,
               repo.kind == REPO_OWN ? "The repository is empty." : "It carries only the index.");
    return true;
}

const struct command cmd_list = {
    .name = "list",
    .operands = "REPO",
    .summary = "List a repository's packages",
    .run = run,
};
