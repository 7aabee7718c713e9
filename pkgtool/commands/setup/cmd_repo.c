/* `repo add`, `list`, `remove`, `reset` and `revoke`: which repositories this machine uses, and
 * which keys it trusts for each. */
#include "pkgtool/commands/setup/trust.h"

#include "common/repository/inventory.h"
#include "common/system/doubt.h"
#include "common/system/file.h"
#include "common/ui/listing.h"

#include <inttypes.h>

enum { MOST_FILES_NAMED = 5 };

/* `reached` is a place that this run has just read, and need not ask again; or NULL. */
static bool report(const struct invocation *call, const struct installation *installation,
                   const struct medium *reached, bool print, struct error *err)
{
    struct arena *arena = installation->arena;
    struct repositories repositories;
    json_t *array = ui_array(call->ui, "repos");
    if (!repositories_read(installation->sysroot, &repositories, err))
        return false;
    FOR_EACH (repository, repositories) {
        DOUBT_TOLERATE(DOUBT_ANY_ERROR); /* a dead mount must not hide the configuration */
        bool present = (reached && same_place(reached, &repository->medium)) ||
                       !index_absence(arena, &repository->medium);
        long long days = (time(NULL) - (time_t)repository->pinned.signed_at) / SECONDS_PER_DAY;
        json_array_append_new(
            array,
            json_pack("{s:o, s:o, s:o, s:o, s:o, s:I, s:b, s:I, s:o}", "name",
                      json_text(repository->alias), "path", json_text(repository->medium.location),
                      "fingerprint", json_text(repository->pinned.trust.fingerprints.items[0]),
                      "fingerprints", json_texts(repository->pinned.trust.fingerprints),
                      "signed_name", json_text(repository->pinned.name), "serial",
                      (json_int_t)repository->pinned.serial, "present", present, "age_days",
                      (json_int_t)days, "revoked", json_texts(repository->pinned.revoked)));
        if (print)
            ui_print(call->ui, "%s  %s%s\n  serial %" PRIu64 ", signed %lld days ago\n  key %s",
                     repository->alias, repository->medium.location, present ? "" : " (absent)",
                     repository->pinned.serial, days,
                     strings_join(arena, repository->pinned.trust.fingerprints, "\n  key "));
    }
    if (print && !repositories.count)
        ui_say(call->ui, "No repository is configured; `pkgtool repo add` adds one.");
    return true;
}

/* The copy also keeps the packages of every generation that is left, so that each can be
 * repaired. */
static bool keep_copy(const struct installation *installation, struct repository *repository,
                      const struct index *index, struct error *err)
{
    struct generations all = {0};
    struct packages installed = {0};
    if (!db_history(installation->db, &all, err))
        return false;
    FOR_EACH (generation, all)
        FOR_EACH (state, generation->world.toolkits)
            FOR_EACH (package, state->packages)
                if (!generation->deleted)
                    LIST_ADD(installation->arena, installed, package);
    return repository_copy(installation->sysroot, installation->repository_policy, repository,
                           index, installed, err);
}

static bool record_added(const struct invocation *call, const struct installation *installation,
                         struct repository *repository, const struct index *index,
                         struct error *err)
{
    if (call->options->dry_run)
        return true;
    if (call->options->copy)
        return keep_copy(installation, repository, index, err);
    return repository_write(installation->sysroot, repository, err);
}

/* Sets the JSON fields, and returns the same in words. */
static const char *report_carried(const struct invocation *call, const struct inventory *inventory)
{
    struct arena *arena = call->arena;
    const size_t deltas = inventory->as_deltas.count, packages = inventory->packages.count + deltas;
    const size_t host_packages =
        LIST_WHERE(arena, one, inventory->artifacts, artifact_is_package(one)).count;
    struct strings parts = {0};
    ui_set(call->ui, "carried", json_integer((json_int_t)packages));
    ui_set(call->ui, "carried_as_deltas", json_integer((json_int_t)deltas));
    ui_set(call->ui, "carried_host_packages", json_integer((json_int_t)host_packages));
    ui_set(call->ui, "carried_files",
           json_integer((json_int_t)(inventory->artifacts.count - host_packages)));
    if (packages || !inventory->artifacts.count)
        strings_add_format(arena, &parts, "%zu package%s%s", packages, text_plural(packages),
                           inventory_forms_text(inventory, "only as deltas"));
    if (inventory->artifacts.count)
        LIST_ADD(arena, parts, artifacts_count_text(arena, inventory->artifacts));
    return strings_join(arena, parts, ", ");
}

static bool add(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct repositories all;
    struct repository repository = {.alias = call->operands.items[0]};
    struct index index;
    bool is_changed = false;
    if (!repository_check_alias(repository.alias, err) ||
        !locate_repository(call, call->operands.items[1], &repository.medium, err))
        return false;
    if (!open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (!repositories_read(installation->sysroot, &all, err))
        return false;
    if (!trust_repository(call, installation, all, &repository, &index, &is_changed, err))
        return false;
    if (!index_parse(call->arena, &index, err) ||
        !index_read_stock(call->arena, &index, false, err))
        return false;
    struct strings missing = {0};
    const struct inventory inventory = inventory_present(call->arena, &index, &missing);
    if (missing.count)
        event_warn(call->events,
                   "these files of the repository are missing or have another size: %s",
                   strings_summary(call->arena, missing, ", ", MOST_FILES_NAMED));
    const struct medium medium = repository.medium;
    if (!record_added(call, installation, &repository, &index, err))
        return false;
    const char *carried = report_carried(call, &inventory);
    ui_set(call->ui, "changed", json_boolean(is_changed));
    ui_say(call->ui, "%s '%s': %s at serial %" PRIu64 ", signed by\n  %s",
           call->options->dry_run ? "Would add" : "Added", repository.alias, carried, index.serial,
           index.signer);
    return report(call, installation, &medium, false, err);
}

static bool list(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    return open_session(&session, call, ACCESS_READ, err) &&
           report(call, installation, NULL, true, err);
}

static bool remove_repository(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    const char *alias = call->operands.items[0];
    if (!repository_check_alias(alias, err) || !open_session(&session, call, ACCESS_CHANGE, err))
        return false;
    if (!repository_check_known(installation->sysroot, alias, err))
        return false;
    if (!call->options->dry_run && !repository_delete(installation->sysroot, alias, err))
        return false;
    ui_say(call->ui, "%s '%s'; what was installed from it stays.",
           call->options->dry_run ? "Would remove" : "Removed", alias);
    return report(call, installation, NULL, false, err);
}

static bool open_named(struct session *session, struct invocation *call,
                       struct repository **repository, struct error *err)
{
    struct repositories all;
    const struct installation *installation = &session->installation;
    if (!open_session(session, call, ACCESS_CHANGE, err) ||
        !repositories_read(installation->sysroot, &all, err))
        return false;
    *repository = repositories_find(all, call->operands.items[0]);
    if (!*repository)
        repository_unknown(call->operands.items[0], err);
    return *repository != NULL;
}

static bool save(const struct invocation *call, const struct installation *installation,
                 const struct repository *repository, struct error *err)
{
    if (!call->options->dry_run && !repository_write(installation->sysroot, repository, err))
        return false;
    return report(call, installation, NULL, !call->ui->quiet, err);
}

static bool reset(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct repository *repository = NULL;
    if (!open_named(&session, call, &repository, err))
        return false;
    repository->pinned.serial = 0;
    repository->pinned.release_sha256 = "none";
    return save(call, installation, repository, err);
}

static bool revoke_key(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct installation *installation = &session.installation;
    struct repository *repository = NULL;
    struct strings given = strings_after(call->operands, 1), fingerprints = {0};
    if (!fingerprints_parse(call->arena, given, &fingerprints, err) ||
        !open_named(&session, call, &repository, err))
        return false;
    pinned_revoke(call->arena, &repository->pinned, fingerprints);
    if (repository->pinned.trust.fingerprints.count)
        return save(call, installation, repository, err);
    return error_fail(
        err, ERROR_USAGE, CAUSE("that would leave '%s' with no key", repository->alias),
        HINT("first pin another with 'repo add --fingerprint', or use 'repo remove'"));
}

const struct command cmd_repo_reset = {
    .name = "repo reset",
    .operands = "NAME",
    .summary = "Forget a repository's serial, so that an older copy is accepted",
    .run = reset,
    .changes = true,
};

const struct command cmd_repo_revoke = {
    .name = "repo revoke",
    .operands = "NAME FPR...",
    .summary = "Never trust these keys for a repository again",
    .run = revoke_key,
    .changes = true,
};

const struct command cmd_repo_add = {
    .name = "repo add",
    .operands = "NAME PATH|URL",
    .summary = "Trust a repository, or give a known one's new place",
    .example = "stick /media/stick/repo --fingerprint FPR",
    .options = OPTION(FINGERPRINT) | OPTION(COPY) | OPTION(CA_FILE) | OPTION(PROXY),
    .run = add,
    .changes = true,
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
    .run = remove_repository,
    .changes = true,
};
