#include "pkgtool/commands/commands.h"

#include "common/system/file.h"
#include "pkgtool/repos/available.h"

#include <inttypes.h>
#include <string.h>

static bool report(const struct context *context, bool print, struct error *err)
{
    struct arena *arena = context->arena;
    struct repositories repositories;
    json_t *array = ui_array(context->ui, "repos");
    if (!repositories_read(context, &repositories, err))
        return false;
    FOR_EACH (repository, repositories) {
        bool present = index_exists(arena, repository->location);
        json_array_append_new(
            array, json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:b}", "name",
                             json_text(repository->alias), "path", json_text(repository->location),
                             "fingerprint", json_text(repository->trust.fingerprints.items[0]),
                             "fingerprints", json_texts(repository->trust.fingerprints),
                             "signed_name", json_text(repository->signed_name), "serial",
                             (json_int_t)repository->serial, "present", present));
        if (print)
            ui_print(context->ui, "%s  %s%s\n  serial %" PRIu64 ", key %s", repository->alias,
                     repository->location, present ? "" : " (absent)", repository->serial,
                     strings_join(arena, repository->trust.fingerprints, ", "));
    }
    if (print && !repositories.count)
        ui_say(context->ui, "No repository is configured; 'pkgtool repo add' adds one.");
    return true;
}

/* A key is never trusted just because it came on the same medium, so -y is no answer. */
static bool ask_about_key(const struct context *context, struct repository *repository,
                          struct error *err)
{
    struct index index;
    if (!index_read(context->arena, repository->location, &repository->trust, &index, err))
        return false;
    if (!ui_confirm(context->ui,
                    text_format(context->arena,
                                "The repository is signed by the key\n  %s\nIs that what "
                                "'repo-builder key show' prints where it was built?",
                                index.signer))) {
        error_set(err, ERROR_TRUST, "the repository's key, %s, was not confirmed", index.signer);
        return error_hint(err,
                          "pass --fingerprint with what 'repo-builder key show REPO' prints on "
                          "the machine that built it");
    }
    LIST_ADD(context->arena, repository->trust.fingerprints, index.signer);
    return true;
}

static bool locate(struct arena *arena, const char *given, const char **location, struct error *err)
{
    const char *path =
        text_or(text_after(given, "file://"), text_or(text_after(given, "file:"), given));
    *location = file_absolute(arena, path);
    if (strstr(path, "://")) {
        error_set(err, ERROR_USAGE, "%s is a URL, and only directories can be read", given);
        return error_hint(err, "mount or copy the repository, and give its path");
    }
    if (text_has_control(*location) || text_ends(*location, " "))
        return error_set(err, ERROR_USAGE,
                         "a repository's path cannot hold a control character or end in a blank");
    if (index_exists(arena, *location))
        return true;
    error_set(err, ERROR_INPUT, "%s is not a repository: it has no InRelease", *location);
    return error_hint(
        err, "give the directory that 'repo-builder add' wrote, and check that it is mounted");
}

static bool add(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct repositories all;
    struct repository repository = {call->operands.items[0]};
    struct strings fingerprints = {0};
    struct index index;
    const char *location = NULL;
    if (!repository_check_alias(repository.alias, err) ||
        !fingerprints_parse(call->arena, cli_values(call, "fingerprint"), &fingerprints, err) ||
        !locate(call->arena, call->operands.items[1], &location, err) ||
        !context_open(&context, call, ACCESS_CHANGE, err) ||
        !repositories_read(&context, &all, err))
        return false;
    const struct repository *known = repositories_find(all, repository.alias);
    repository.order = all.count ? all.items[all.count - 1]->order + 1 : 1;
    repository = known ? *known : repository;
    repository.location = location;
    bool new_trust = !known;
    FOR_EACH (fingerprint, fingerprints)
        new_trust |= !strings_contain(repository.trust.fingerprints, fingerprint);
    if (new_trust) {
        repository.trust.fingerprints = fingerprints;
        if (!index_read_keys(call->arena, location, &repository.trust.keys, err) ||
            (!fingerprints.count && !ask_about_key(&context, &repository, err)))
            return false;
    }
    if (!repository_open(&context, &repository, &index, err) ||
        (!context.dry_run && !repository_write(&context, &repository, err)))
        return false;
    ui_say(call->ui, "%s '%s': %zu package%s at serial %" PRIu64 ", signed by\n  %s",
           context.dry_run ? "Would add" : "Added", repository.alias, index.packages.count,
           text_plural(index.packages.count), index.serial, index.signer);
    return report(&context, false, err);
}

static bool list(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    return context_open(&context, call, ACCESS_READ, err) && report(&context, true, err);
}

static bool forget(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    const char *alias = call->operands.items[0];
    if (!repository_check_alias(alias, err) || !context_open(&context, call, ACCESS_CHANGE, err) ||
        !repository_delete(&context, alias, err))
        return false;
    ui_say(call->ui, "%s '%s'; what was installed from it stays.",
           context.dry_run ? "Would remove" : "Removed", alias);
    return report(&context, false, err);
}

const struct command cmd_repo_add = {
    .name = "repo add",
    .operands = "NAME PATH",
    .summary = "Trust a repository, or give a known one's new place",
    .example = "stick /media/stick/repo --fingerprint FPR",
    .fewest = 2,
    .most = 2,
    .options = "fingerprint",
    .run = add,
};

const struct command cmd_repo_list = {
    .name = "repo list",
    .operands = "",
    .summary = "List the repositories, in the order that breaks ties",
    .run = list,
};

const struct command cmd_repo_remove = {
    .name = "repo remove",
    .operands = "NAME",
    .summary = "Forget a repository, its key and its serial",
    .fewest = 1,
    .most = 1,
    .run = forget,
};
