#include "repo-builder/commands/commands.h"

#include "common/base/path.h"
#include "common/repository/succession.h"

#include <inttypes.h>
#include <string.h>

static bool show(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    if (!open_to_read(&repo, call, err))
        return false;
    ui_set(call->ui, "fingerprint", json_text(repo.index.signer));
    ui_set(call->ui, "secret_key_at_hand", json_boolean(repo.key_is_trusted));
    ui_print(call->ui, "%s", repo.index.signer);
    if (!repo.key_is_trusted)
        event_warn(call->events, "this is not your site key, so the fingerprint is only what the "
                                 "repository says of itself");
    return true;
}

static bool sign_again(const struct invocation *call, struct repo *repo, struct error *err)
{
    struct ui *ui = call->ui;
    const struct contents contents = {.packages = repo->index.packages,
                                      .artifacts = repo->index.artifacts};
    if (!repo_publish(repo, &contents, err))
        return false;
    ui_set(ui, "fingerprint", json_text(repo->index.signer));
    ui_set(ui, "serial", json_integer((json_int_t)repo->index.serial));
    ui_say(ui, "%s serial %" PRIu64 " with %s.", done_or_would(call, "Signed", "Would sign"),
           repo->index.serial, text_or(repo->index.signer, "a new site key"));
    return true;
}

static bool sign(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    return open_to_change(&repo, call, false, err) && sign_again(call, &repo, err);
}

/* A site's repositories all move to one new key, whichever is rotated first. */
static bool find_successor(const struct invocation *call, struct strings retired,
                           struct signer *next, struct error *err)
{
    if (!signer_find(call->arena,
                     (struct signer_choice){.key = call->options->next_key,
                                            .passphrase = call->options->passphrase},
                     next, err))
        return false;
    if (next->key && !strings_contain(retired, next->key->fingerprint))
        return true;
    if (call->options->next_key)
        return error_set(err, ERROR_USAGE, "that key signs the repository already, or is revoked");
    next->key = NULL;
    return call->options->dry_run || signer_create_site_key(next, true, err);
}

static bool rotate(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct signer next;
    struct buffer statement;
    if (!open_to_change(&repo, call, false, err))
        return false;
    const char *retiring = repo.index.signer;
    const char *path =
        path_join(call->arena, repo.directory, succession_name(call->arena, retiring));
    strings_add_once(call->arena, &repo.index.revoked, retiring);
    if (!find_successor(call, repo.index.revoked, &next, err))
        return false;
    if (call->options->dry_run) {
        repo.signer = next;
        event_note(call->events, "servers would drop %s", retiring);
        return sign_again(call, &repo, err);
    }
    struct buffer keys =
        keys_dearmour(call->arena, next.key->public_part.data, next.key->public_part.size);
    if (!signer_sign(&repo.signer,
                     succession_text(call->arena, repo.index.name, next.key->fingerprint, keys),
                     GPGME_SIG_MODE_CLEAR, &statement, err))
        return false;
    if (!disk_put_file(path, statement.data, statement.size, err))
        return false;
    repo.signer = next;

    if (!sign_again(call, &repo, err))
        return false;
    event_note(
        call->events,
        "servers drop %s and take the new key when they next read this repository; apt needs "
        "the new " KEY_FILE ". Back the new key up.",
        retiring);
    return true;
}

static bool revoke_key(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings given = strings_after(call->operands, 1), revoked = {0};
    if (!fingerprints_parse(call->arena, given, &revoked, err) ||
        !open_to_change(&repo, call, false, err))
        return false;
    FOR_EACH (fingerprint, revoked) {
        if (repo.signer.key && text_equal(fingerprint, repo.signer.key->fingerprint))
            return error_fail(
                err, ERROR_USAGE, CAUSE("a key cannot revoke itself"),
                HINT("use 'key rotate', or sign with the recovery key: --key RECOVERY "
                     "--fingerprint %s",
                     fingerprint));
        strings_add_once(call->arena, &repo.index.revoked, fingerprint);
    }
    return sign_again(call, &repo, err);
}

static bool report_site_key(const struct invocation *call, const struct signer *signer,
                            const char *done)
{
    ui_set(call->ui, "fingerprint", json_text(signer->key->fingerprint));
    ui_say(call->ui, "%s the site's keys; the newest is %s.", done, signer->key->fingerprint);
    return true;
}

static bool backup(struct invocation *call, struct error *err)
{
    const char *path = file_absolute(call->arena, call->operands.items[0]),
               *folder = path_parent(call->arena, path);
    struct signer signer;
    struct buffer secrets;
    if (!signer_find(call->arena, (struct signer_choice){.passphrase = call->options->passphrase},
                     &signer, err))
        return false;
    if (!signer.key)
        return error_fail(err, ERROR_TRUST, CAUSE("there is no site key in %s", signer.home),
                          HINT("the first `repo-builder add` makes one"));
    if (file_type(path) != FILE_ABSENT || index_exists(call->arena, folder))
        return error_fail(
            err, ERROR_USAGE,
            CAUSE("%s %s", path,
                  file_type(path) != FILE_ABSENT ? "exists already" : "is inside a repository"),
            HINT("name a new file, on a medium that does not travel to the servers"));
    if (call->options->dry_run)
        return report_site_key(call, &signer, done_or_would(call, NULL, "Would save"));
    if (!signer_export_secrets(&signer, &secrets, err))
        return false;
    if (!disk_write_file(path, secrets.data, secrets.size, 0600, err))
        return false;
    if (!disk_sync(path, err))
        return false;
    if (!disk_sync(folder, err))
        return false;
    if (!signer.passphrase)
        event_warn(call->events, "whoever can read %s can sign for your servers", path);
    return report_site_key(call, &signer, "Saved");
}

static bool restore(struct invocation *call, struct error *err)
{
    enum { LARGEST_BACKUP = 4 << 20 };
    const char *path = call->operands.items[0];
    struct signer signer;
    const char *secrets = NULL;
    if (!signer_find(call->arena, (struct signer_choice){.passphrase = call->options->passphrase},
                     &signer, err) ||
        !file_read_given_text(call->arena, path, LARGEST_BACKUP, &secrets, err))
        return false;
    /* A public key among the site's would be trusted, so only secret ones may come in. */
    bool only_secrets =
        strstr(secrets, "BEGIN PGP PRIVATE KEY") && !strstr(secrets, "BEGIN PGP PUBLIC KEY");
    if (only_secrets && call->options->dry_run) {
        ui_say(call->ui, "%s the keys of %s to the site's.", done_or_would(call, NULL, "Would add"),
               path);
        return true;
    }
    if (!only_secrets)
        error_record(err, ERROR_INPUT, "it is not a backup of secret keys");
    else if (signer_import_secrets(&signer, secrets, err))
        return report_site_key(call, &signer, "Restored");
    if (err->kind == ERROR_INPUT)
        error_record_hint(err, "give the file that 'key backup' wrote");
    return error_wrap(err, "%s", path);
}

const struct command cmd_sign = {
    .name = "sign",
    .operands = "REPO",
    .summary = "Sign a repository again, as the next serial",
    .example = "/media/stick/repo --valid-days 90",
    .options = SIGNING_OPTIONS,
    .run = sign,
    .changes = true,
};

const struct command cmd_key_rotate = {
    .name = "key rotate",
    .operands = "REPO",
    .summary = "Move to a new key, which the old one vouches for",
    .options = OPTION(DRY_RUN) | OPTION(TO) | OPTION(PASSPHRASE_FILE),
    .run = rotate,
    .changes = true,
};

const struct command cmd_key_revoke = {
    .name = "key revoke",
    .operands = "REPO FPR...",
    .summary = "Tell servers to stop trusting other keys",
    .options = SIGNING_OPTIONS,
    .run = revoke_key,
    .changes = true,
};

const struct command cmd_key_backup = {
    .name = "key backup",
    .operands = "FILE",
    .summary = "Save the site's secret keys",
    .options = OPTION(DRY_RUN) | OPTION(PASSPHRASE_FILE),
    .run = backup,
    .changes = true,
};

const struct command cmd_key_restore = {
    .name = "key restore",
    .operands = "FILE",
    .summary = "Add the keys of a backup to the site's",
    .options = OPTION(DRY_RUN) | OPTION(PASSPHRASE_FILE),
    .run = restore,
    .changes = true,
};

const struct command cmd_key_show = {
    .name = "key show",
    .operands = "REPO",
    .summary = "Print the fingerprint of the key that signed a repository",
    .run = show,
};
