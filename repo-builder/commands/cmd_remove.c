#include "repo-builder/commands/commands.h"

#include "common/package/pin.h"
#include "common/package/venv.h"
#include "common/ui/listing.h"

struct removal {
    const struct repo *repo;
    struct packages packages;
    struct artifact_list artifacts;
};

static bool nothing_matches(const struct repo *repo, const char *text, struct error *err)
{
    return error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("no package in %s matches %s", repo->directory, text),
                      HINT("`repo-builder list %s` shows what it has",
                           text_shell_quote(repo->arena, repo->directory)));
}

/* A set by its name; host packages by NAME, NAME=VERSION or their section. */
static bool select_artifacts(struct removal *removal, const char *text, bool files)
{
    struct arena *arena = removal->repo->arena;
    bool found = false;
    FOR_EACH (artifact, removal->repo->index.artifacts) {
        if (files ? artifact->kind != ARTIFACT_FILE : !artifact_is_package(artifact))
            continue;
        if (text_equal(text, artifact->group) ||
            (!files &&
             (text_equal(text, artifact->name) ||
              text_equal(text, text_format(arena, "%s=%s", artifact->name, artifact->version))))) {
            LIST_ADD(arena, removal->artifacts, artifact);
            found = true;
        }
    }
    return found;
}

static bool select_by_pin(struct removal *removal, const char *text, struct error *err)
{
    const struct repo *repo = removal->repo;
    size_t before = removal->packages.count;
    struct pin *pin = NULL;
    bool is_pin = pin_parse(repo->arena, text, &pin, err);
    FOR_EACH (package, repo->index.packages)
        if (is_pin && pin_selects(pin, package))
            LIST_ADD(repo->arena, removal->packages, package);
    if (removal->packages.count > before || select_artifacts(removal, text, false) ||
        select_artifacts(removal, text_or(text_after(text, VENV_MARK), text), true))
        return true;
    return is_pin && nothing_matches(repo, pin->text, err);
}

static bool select_all(struct removal *removal, const struct invocation *call, struct error *err)
{
    for (size_t i = 1; i < call->operands.count; i++)
        if (!select_by_pin(removal, call->operands.items[i], err))
            return false;
    FOR_EACH (name, call->options->host_names)
        if (!select_artifacts(removal, name, false))
            return nothing_matches(removal->repo, name, err);
    FOR_EACH (name, call->options->sets)
        if (!select_artifacts(removal, name, true))
            return nothing_matches(removal->repo, name, err);
    return true;
}

/* A .deb that is both in the main index and in a section leaves both. A set goes as a whole, and
 * its files stay if another set has them. */
static const char *key_of(const struct artifact *artifact)
{
    return artifact->kind == ARTIFACT_FILE ? artifact->group : artifact->file.name;
}

static struct map keys_that_go(const struct removal *removal)
{
    struct map going = {0};
    FOR_EACH (package, removal->packages)
        map_put(removal->repo->arena, &going, package->filename, package);
    FOR_EACH (artifact, removal->artifacts)
        map_put(removal->repo->arena, &going, key_of(artifact), artifact);
    return going;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct removal removal = {.repo = &repo};
    struct contents kept = {0}, removed = {0};
    if (call->operands.count < 2 && !(call->given & (OPTION(HOST) | OPTION(FILES))))
        return error_fail(err, ERROR_USAGE, CAUSE("'remove' needs a pin, --host or --files"),
                          HINT("for example: repo-builder remove REPO cudnn=9.17"));
    if (!open_to_change(&repo, call, false, err) || !select_all(&removal, call, err))
        return false;
    const struct map going = keys_that_go(&removal);
    FOR_EACH (package, repo.index.packages) {
        struct contents *into = map_get(&going, package->filename) ? &removed : &kept;
        LIST_ADD(call->arena, into->packages, package);
    }
    FOR_EACH (artifact, repo.index.artifacts) {
        struct contents *into = map_get(&going, key_of(artifact)) ? &removed : &kept;
        LIST_ADD(call->arena, into->artifacts, artifact);
    }
    if (!repo_publish(&repo, &kept, err))
        return false;
    ui_set(call->ui, "serial", json_integer((json_int_t)repo.index.serial));
    package_table_print(call->ui, "removed", removed.packages, removed.artifacts, ui_say);
    artifact_table_print(call->ui, removed.artifacts, ui_say);
    const char *verb = done_or_would(call, "Removed", "Would remove");
    if (removed.packages.count)
        ui_say(call->ui, "\n%s %zu package%s, which leaves %zu.", verb, removed.packages.count,
               text_plural(removed.packages.count), kept.packages.count);
    if (removed.artifacts.count)
        ui_say(call->ui, "\n%s %s.", verb, artifacts_count_text(call->arena, removed.artifacts));
    return true;
}

const struct command cmd_remove = {
    .name = "remove",
    .operands = "REPO [PIN...]",
    .summary = "Remove the packages that match, and sign again",
    .example = "/media/stick/repo cudnn=9.17",
    .options = OPTION(HOST) | OPTION(FILES) | SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
