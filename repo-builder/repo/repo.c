#include "repo-builder/repo/repo.h"

#include "common/base/path.h"
#include "common/system/lock.h"

#define LOCK_FILE ".lock"
#define STAGING_DIRECTORY ".staging"

static bool no_repository(const struct repo *repo, struct error *err)
{
    error_set(err, ERROR_INPUT, "%s is not a repository", repo->directory);
    return error_hint(err, "check the path, or make one: repo-builder add %s DOWNLOAD...",
                      text_shell_quote(repo->arena, repo->directory));
}

static bool start(struct repo *repo, struct invocation *call, struct error *err)
{
    repo->arena = call->arena;
    repo->ui = call->ui;
    repo->directory = file_absolute(call->arena, call->operands.items[0]);
    repo->tables = tables_built_in(call->arena);
    return signer_find(call->arena, cli_value(call, "key"), &repo->signer, err);
}

bool repo_open_to_read(struct repo *repo, struct invocation *call, struct error *err)
{
    struct trust trust = {0};
    if (!start(repo, call, err))
        return false;
    if (!index_exists(repo->arena, repo->directory))
        return no_repository(repo, err);
    if (!fingerprints_parse(repo->arena, cli_values(call, "fingerprint"), &trust.fingerprints, err))
        return false;
    if (cli_flag(call, "key"))
        LIST_ADD(repo->arena, trust.fingerprints, repo->signer.fingerprint);
    if (!index_read_keys(repo->arena, repo->directory, &trust.keys, err) ||
        !index_read(repo->arena, repo->directory, &trust, &repo->index, err))
        return error_hint(err, "restore the repository from a copy, or build it again");
    repo->key_is_trusted =
        trust.fingerprints.count || text_equal(repo->index.signer, repo->signer.fingerprint);
    return true;
}

static bool read_with_own_key(struct repo *repo, struct error *err)
{
    struct trust trust = {buffer_new(repo->arena)};
    if (repo->signer.fingerprint)
        trust = signer_trust(repo->arena, &repo->signer);
    trust.scratch_parent = repo->staging;
    if (index_read(repo->arena, repo->directory, &trust, &repo->index, err)) {
        if (repo->index.tables && repo->index.tables->revision > repo->tables->revision)
            repo->tables = repo->index.tables;
        return true;
    }
    const char *claimed = repo->index.signer;
    if (err->kind == ERROR_TRUST && claimed &&
        !text_ends(text_or(repo->signer.fingerprint, ""), claimed))
        return error_hint(err,
                          "changing it takes that secret key: pass --key if it is in your GnuPG "
                          "keyring, or work as the user whose site key it is");
    return error_hint(err, "an altered repository is never signed; restore it or build a new one");
}

/* A new repository deletes what its index does not name, so it must not adopt other files. */
static bool check_unused(const struct repo *repo, struct error *err)
{
    static const char *const owned[] = {"pool", "lists", "by-hash", KEY_FILE};
    if (file_type(path_join(repo->arena, repo->directory, LOCK_FILE)) != FILE_ABSENT)
        return true;
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        if (file_type(path_join(repo->arena, repo->directory, owned[i])) != FILE_ABSENT) {
            error_set(err, ERROR_INPUT, "%s is not a repository, but already holds '%s'",
                      repo->directory, owned[i]);
            return error_hint(err, "choose a new or empty directory");
        }
    }
    return true;
}

/* On a stick that was tampered with, a link could lead the builder's deletions elsewhere. */
static bool check_no_links(const struct repo *repo, struct error *err)
{
    static const char *const owned[] = {"pool", "lists", "by-hash", BY_HASH_DIRECTORY};
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        const char *path = path_join(repo->arena, repo->directory, owned[i]);
        if (file_type(path) == FILE_LINK) {
            error_set(err, ERROR_TRUST, "%s is a link, which repo-builder never makes", path);
            return error_hint(err, "replace it with a real directory");
        }
    }
    return true;
}

bool repo_open_to_change(struct repo *repo, struct invocation *call, bool may_create,
                         struct error *err)
{
    if (!start(repo, call, err))
        return false;
    struct arena *arena = repo->arena;
    enum file_type type = file_type_followed(repo->directory);
    if (type != FILE_ABSENT && type != FILE_DIRECTORY) {
        error_set(err, ERROR_USAGE, "%s is a file, not a repository", repo->directory);
        return error_hint(err, "the repository's directory comes first, then the rest");
    }
    if (repo->signer.home && path_below(file_absolute(arena, repo->signer.home), repo->directory)) {
        error_set(err, ERROR_USAGE, "the secret key's folder, %s, would be inside the repository",
                  repo->signer.home);
        return error_hint(err, "choose another directory, or set XDG_DATA_HOME");
    }
    if (!index_exists(arena, repo->directory) &&
        !(may_create ? check_unused(repo, err) : no_repository(repo, err)))
        return false;
    repo->made_directory = type == FILE_ABSENT;
    if (!check_no_links(repo, err) || !disk_make_directories(repo->directory, err) ||
        !lock_take(path_join(arena, repo->directory, LOCK_FILE), 0666, cli_flag(call, "wait"),
                   &repo->lock_fd, err))
        return false;
    repo->staging = path_join(arena, repo->directory, STAGING_DIRECTORY);
    return disk_remove_tree(repo->staging, err) && disk_make_directory(repo->staging, err) &&
           (!index_exists(arena, repo->directory) || read_with_own_key(repo, err));
}

static bool remove_unpublished(const struct repo *repo, struct error *err)
{
    static const char *const made[] = {"pool", "lists", "by-hash", KEY_FILE, LOCK_FILE};
    for (size_t i = 0; i < COUNT_OF(made); i++)
        if (!disk_remove_tree(path_join(repo->arena, repo->directory, made[i]), err))
            return false;
    return !repo->made_directory || disk_remove_if_empty(repo->directory, err);
}

void repo_close(struct repo *repo)
{
    struct error err;
    if (repo->staging &&
        (!disk_remove_tree(repo->staging, &err) ||
         (!index_exists(repo->arena, repo->directory) && !remove_unpublished(repo, &err))))
        ui_warn(repo->ui, "%s; the next change will clear it away", err.message);
    file_cleanup(&repo->lock_fd);
}

bool repo_check_package(const struct repo *repo, const struct package *package,
                        struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *path = path_join(scratch, repo->directory, package->filename);
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *file = NULL;
    struct entries entries;
    struct extent extent;
    if (file_type_followed(path) != FILE_REGULAR)
        return error_set(err, ERROR_TRUST, "%s is missing", path);
    if (!file_extent(path, &extent, err) || !source_open(extent, &file, err))
        return false;
    AUTO_SOURCE struct source *hashed = source_digest(file, digest);
    AUTO_SOURCE struct source *shown =
        progress ? source_observe(hashed, progress_observe, progress) : NULL;
    if (extent.size == package->size && !source_copy(shown ? shown : hashed, NULL, UINT64_MAX, err))
        return false;
    return (text_equal(digest_finish(scratch, digest), package->sha256) ||
            index_mismatch(path, err)) &&
           index_read_file_list(scratch, repo->directory, package, &entries, err);
}
