#include "repo-builder/repository/repo.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "common/system/lock.h"
#include "common/system/scratch.h"

#include <sys/stat.h>
#include <time.h>

enum { CLOCK_TOLERANCE_SECONDS = 60 };

static bool no_repository(const struct repo *repo, struct error *err)
{
    const char *site = text_capture(repo->arena, repo->directory, "^(.*)\\.ya?ml$");
    if (site)
        return error_fail(err, ERROR_INPUT,
                          CAUSE("%s is a site file, not a repository", repo->directory),
                          HINT("`repo-builder build` keeps its repository in %s.repo", site));
    return error_fail(err, ERROR_INPUT, CAUSE("%s is not a repository", repo->directory),
                      HINT("check the path, or make one: repo-builder add %s DOWNLOAD...",
                           text_shell_quote(repo->arena, repo->directory)));
}

static bool start(struct repo *repo, const struct repo_request *request, struct error *err)
{
    repo->arena = request->arena;
    repo->events = request->events;
    repo->directory = file_absolute(repo->arena, request->directory);
    repo->medium.location = repo->index.medium.location = repo->directory;
    repo->tables = tables_built_in(repo->arena);
    repo->named_keys = request->named_keys;
    repo->dry_run = request->dry_run;
    repo->waits = request->wait;
    return signer_find(repo->arena, request->signer, &repo->signer, err);
}

bool repo_open_to_read(struct repo *repo, const struct repo_request *request, struct error *err)
{
    struct trust trust = {0};
    if (!start(repo, request, err))
        return false;
    if (!index_exists(repo->arena, repo->directory))
        return no_repository(repo, err);
    repo->kind = repo_kind_of(repo->arena, repo->directory);
    trust.fingerprints = repo->named_keys;
    if (request->signer.key)
        LIST_ADD(repo->arena, trust.fingerprints, repo->signer.key->fingerprint);
    if (!index_read_keys(repo->arena, &repo->medium, &trust.keys, err) ||
        !index_read(repo->arena, &repo->medium, &trust, &repo->index, err)) {
        if (err->cause == CAUSE_UNKNOWN_KEY && trust.fingerprints.count)
            return error_hint(err, "if the key has been replaced, give --fingerprint the present "
                                   "key; otherwise do not use this copy");
        return repo->kind == REPO_MIRROR
                   ? repo_advise(repo, err)
                   : error_hint(err, "restore the repository from a copy, or build it again");
    }
    if (!index_read_stock(repo->arena, &repo->index, repo->kind == REPO_OWN, err))
        return repo->kind == REPO_MIRROR && repo_advise(repo, err);
    repo->never = strings_split(repo->arena, stanza_get(repo->index.release, FIELD_NEVER), " ");
    repo->key_is_trusted =
        trust.fingerprints.count || signer_key(&repo->signer, repo->index.signer);
    return true;
}

bool repo_advise(const struct repo *repo, struct error *err)
{
    index_explain_by_change(repo->arena, &repo->index, err);
    if (err->kind != ERROR_TRUST)
        return false;
    if (repo->kind == REPO_MIRROR)
        return error_replace_hint(err, "merge a sound stick, which puts it back");
    if (repo->kind == REPO_EXPORT)
        return error_hint(err, "copy or export it again");
    return error_replace_hint(
        err,
        "if a change is running, wait for its end; else `repo-builder sign %s` writes it again",
        text_shell_quote(repo->arena, repo->directory));
}

bool repo_check_for_clients(struct repo *repo, struct error *err)
{
    if (repo->index.valid_until && time(NULL) > repo->index.valid_until)
        event_warn(repo->events,
                   "the index expired on %s, so servers and mirrors refuse it; `repo-builder sign "
                   "REPO` renews it",
                   stanza_get(repo->index.release, "Valid-Until"));
    return index_check_detached(repo->arena, &repo->index, err) || repo_advise(repo, err);
}

static bool explain_distrust(const struct repo *repo, const struct trust *trust, struct error *err)
{
    const bool is_known =
        !repo->index.signer ||
        LIST_ANY(fingerprint, trust->fingerprints, text_ends(fingerprint, repo->index.signer));
    if (err->kind != ERROR_TRUST || is_known)
        return error_hint(err,
                          "an altered repository is never signed; restore it or build a new one");
    return error_hint(
        err, "restore that key with 'key restore', or name it with --key; to sign with your own "
             "key instead, vouch for that one with --fingerprint");
}

/* key.asc is read only for keys that the user has named by their fingerprints. */
static bool read_with_own_key(struct repo *repo, struct error *err)
{
    struct arena *arena = repo->arena;
    struct trust trust = signer_trust(&repo->signer);
    struct buffer carried = {0};
    if (repo->named_keys.count && !index_read_keys(arena, &repo->medium, &carried, err))
        return false;
    trust.keys = keys_join(arena, trust.keys, carried);
    trust.scratch_parent = repo->staging;
    LIST_ADD_ALL(arena, trust.fingerprints, repo->named_keys);
    if (!index_read(arena, &repo->medium, &trust, &repo->index, err))
        return signer_check_clock(&repo->signer, err) && explain_distrust(repo, &trust, err);
    if (repo->index.signed_at > time(NULL) + CLOCK_TOLERANCE_SECONDS)
        event_warn(repo->events,
                   "this machine's clock is before the last signature, of %s; apt ignores an index "
                   "that is older than the one it has",
                   stanza_get(repo->index.release, "Date"));
    repo->never = strings_split(arena, stanza_get(repo->index.release, FIELD_NEVER), " ");
    repo->tables = tables_newer(repo->tables, repo->index.tables);
    if (signer_key(&repo->signer, repo->index.signer))
        repo->signer.key = signer_key(&repo->signer, repo->index.signer);
    return index_read_stock(arena, &repo->index, true, err);
}

bool repo_ensure_key(struct repo *repo, struct error *err)
{
    if (repo->signer.key)
        return true;
    if (!signer_create_site_key(&repo->signer, false, err))
        return false;
    event_note(repo->events,
               "made a site key in %s; only it can change the repository, so keep a copy: "
               "repo-builder key backup FILE",
               repo->signer.home);
    return true;
}

/* Admins who share a repository make its directory writable by their group. */
static void share_like_directory(const struct repo *repo)
{
    struct stat status;
    if (file_status_followed(repo->directory, &status) && status.st_mode & S_IWGRP)
        umask(002);
}

/* A new repository deletes what its index does not name, so it must not adopt other files. */
static bool check_unused(const struct repo *repo, struct error *err)
{
    if (file_type(repo_path(repo, STAGING_DIRECTORY)) != FILE_ABSENT)
        return true; /* they are left from a first add that was interrupted */
    FOR_EACH_LAYOUT_NAME (name, LAYOUT_CONTENT)
        if (file_type(repo_path(repo, name->path)) != FILE_ABSENT)
            return error_fail(err, ERROR_INPUT,
                              CAUSE("%s is not a repository, but already holds '%s'",
                                    repo->directory, name->path),
                              HINT("choose a new or empty directory"));
    return true;
}

/* On a stick that was tampered with, a link could lead the builder's deletions elsewhere. */
bool repo_check_no_links(struct arena *arena, const char *directory, struct error *err)
{
    struct strings paths = {0};
    struct strings sections = file_glob(arena, directory, HOST_DIRECTORY "/*");
    FOR_EACH_LAYOUT_NAME (name, LAYOUT_DIRECTORY)
        LIST_ADD(arena, paths, path_join(arena, directory, name->path));
    FOR_EACH (section, sections) {
        LIST_ADD(arena, paths, section);
        LIST_ADD(arena, paths, path_join(arena, section, POOL_DIRECTORY));
        LIST_ADD(arena, paths, path_join(arena, section, REPODATA_DIRECTORY));
    }
    FOR_EACH (path, paths) {
        if (file_type(path) == FILE_LINK)
            return error_fail(err, ERROR_TRUST,
                              CAUSE("%s is a link, which repo-builder never makes", path),
                              HINT("replace it with a real directory"));
    }
    return true;
}

const char *repo_path(const struct repo *repo, const char *name)
{
    return path_join(repo->arena, repo->directory, name);
}

/* If this first run fails, it takes away what it made, and nothing that was there before. */
static void note_what_is_new(struct repo *repo)
{
    struct strings absent = {0};
    bool has_leftovers = false;
    FOR_EACH_LAYOUT_NAME (name, LAYOUT_CONTENT) {
        if (file_type(repo_path(repo, name->path)) == FILE_ABSENT)
            LIST_ADD(repo->arena, absent, name->path);
        else
            has_leftovers = true;
    }
    if (!has_leftovers) { /* otherwise these stay, to mark them as ours */
        LIST_ADD(repo->arena, absent, PENDING_FILE);
        LIST_ADD(repo->arena, absent, STAGING_DIRECTORY);
    }
    LIST_ADD(repo->arena, absent, REPOSITORY_LOCK_FILE);
    if (doubt_check(ERROR_IGNORED))
        repo->made_by_first_run = absent;
}

bool repo_clear_staging(const struct repo *repo, struct error *err)
{
    if (repo->dry_run)
        return disk_remove_others(repo->staging, NULL, NULL, err);
    return disk_remove_tree(repo->staging, err) && disk_make_directory(repo->staging, err);
}

static bool lock_and_stage(struct repo *repo, bool wait, struct error *err)
{
    share_like_directory(repo);
    if (!repo_lock(repo->arena, repo->directory, REPO_OWN, wait, &repo->lock_fd, err))
        return false;
    /* The run that held the lock may have made the site key, or another. */
    if (wait && !signer_reload(&repo->signer, err))
        return false;
    interrupt_catch();
    repo->staging = repo_path(repo, STAGING_DIRECTORY);
    if (!index_exists(repo->arena, repo->directory))
        note_what_is_new(repo);
    return repo_clear_staging(repo, err);
}

static bool stage_elsewhere(struct repo *repo, struct error *err)
{
    interrupt_catch();
    return scratch_make(repo->arena, scratch_place_for_large_files(), "dry-run", &repo->staging,
                        err);
}

bool repo_open_to_change(struct repo *repo, const struct repo_request *request, bool may_create,
                         struct error *err)
{
    if (!start(repo, request, err))
        return false;
    struct arena *arena = repo->arena;
    enum file_type type = file_type_followed(repo->directory);
    if (type != FILE_ABSENT && type != FILE_DIRECTORY)
        return error_fail(err, ERROR_USAGE,
                          CAUSE("%s is a file, not a repository", repo->directory),
                          HINT("the repository's directory comes first, then the rest"));
    if (repo->signer.home && path_below(file_absolute(arena, repo->signer.home), repo->directory))
        return error_fail(
            err, ERROR_USAGE,
            CAUSE("the secret key's folder, %s, would be inside the repository", repo->signer.home),
            HINT("choose another directory, or set XDG_DATA_HOME"));
    if (!index_exists(arena, repo->directory) &&
        !(may_create ? check_unused(repo, err) : no_repository(repo, err)))
        return false;
    if (!repo_check_kind(arena, repo->directory, REPO_OWN, err) ||
        !repo_check_no_links(arena, repo->directory, err))
        return false;
    repo->made_directory = type == FILE_ABSENT;
    if (!(repo->dry_run ? stage_elsewhere(repo, err) : lock_and_stage(repo, request->wait, err)))
        return false;
    repo->is_new = !index_exists(arena, repo->directory);
    if (!repo->is_new && !read_with_own_key(repo, err))
        return false;
    repo->valid_days = request->valid_days ? *request->valid_days : repo->index.valid_days;
    return true;
}

static bool remove_unpublished(const struct repo *repo, struct error *err)
{
    FOR_EACH (name, repo->made_by_first_run)
        if (!disk_remove_tree(repo_path(repo, name), err))
            return false;
    return !repo->made_directory || disk_remove_if_empty(repo->directory, err);
}

void repo_close(struct repo *repo)
{
    struct error err;
    DOUBT_SET_ASIDE;
    if (repo->dry_run)
        scratch_remove(&repo->staging);
    else if (repo->staging &&
             !(index_exists(repo->arena, repo->directory) ? disk_remove_tree(repo->staging, &err)
                                                          : remove_unpublished(repo, &err)))
        event_warn(repo->events, "%s; the next change will clear it away", err.message);
    if (repo->lock_fd >= 0 && !disk_settle(repo->directory, &err) && !file_was_absent(&err))
        event_warn(repo->events, "%s; check the stick before you carry it", err.message);
    file_cleanup(&repo->lock_fd);
}
