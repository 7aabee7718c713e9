#include "repo-builder/commands/commands.h"

#include "common/repository/tool.h"
#include "common/system/parallel.h"
#include "repo-builder/repo/repo.h"

struct checking {
    const struct repo *repo;
    struct progress progress;
    struct packages packages;
    const char **problems; /* one place for each package */
};

static bool check_one(void *context, size_t index, struct error *err)
{
    struct checking *checking = context;
    const struct repo *repo = checking->repo;
    if (index_check_package(&repo->medium, checking->packages.items[index], &checking->progress,
                            err))
        return true;
    checking->problems[index] = text_copy(repo->arena, err->message);
    return err->kind == ERROR_TRUST;
}

/* Release and Release.gpg are for clients that do not read InRelease. */
static bool check_detached(const struct repo *repo, struct error *err)
{
    struct arena *arena = repo->arena;
    const char *path = repo_path(repo, RELEASE_FILE);
    const char *signature_path = repo_path(repo, RELEASE_SIGNATURE_FILE);
    const char *text = file_read_optional(arena, path);
    struct trust trust = {0};
    struct buffer signature = buffer_new(arena);
    struct signed_text release = {.text = buffer_new(arena)};
    if (!text_equal(text, stanza_text(arena, repo->index.release)))
        return medium_mismatch(&repo->medium, RELEASE_FILE, err);
    buffer_printf(&release.text, "%s", text);
    buffer_printf(&signature, "%s", text_or(file_read_optional(arena, signature_path), ""));
    LIST_ADD(arena, trust.fingerprints, repo->index.signer);
    return index_read_keys(arena, &repo->medium, &trust.keys, err) &&
           (signature_check_detached(arena, &trust, signature, &release, err) ||
            error_wrap(err, "%s", signature_path));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    if (!open_to_read(&repo, call, err) || !check_detached(&repo, err))
        return false;
    struct packages packages = repo_carried(&repo);
    size_t count = packages.count;
    struct checking checking = {
        .repo = &repo,
        .progress = progress_start(call->events, "Checking", packages_bytes(packages)),
        .packages = packages,
        .problems = arena_alloc(call->arena, count * sizeof(char *))};
    bool ok = parallel_run(count, call->jobs, check_one, &checking, err);
    progress_finish(&checking.progress, ok);
    if (!ok)
        return false;
    struct strings problems = {0};
    for (size_t i = 0; i < count; i++)
        if (checking.problems[i])
            LIST_ADD(call->arena, problems, checking.problems[i]);
    ui_set(call->ui, "fingerprint", json_text(repo.index.signer));
    ui_set(call->ui, "problems", json_texts(problems));
    if (problems.count)
        return error_fail(err, ERROR_TRUST,
                          CAUSE("%zu of %zu packages are damaged or missing:\n  %s", problems.count,
                                count, strings_join(call->arena, problems, "\n  ")),
                          HINT(repo_is_export(call->arena, repo.directory)
                                   ? "copy or export it again"
                                   : "add their downloads again, which puts them back"));
    if (!tools_check(&repo.medium, packages, err))
        return false;
    if (!repo.key_is_trusted)
        event_warn(call->events,
                   "the key was taken from the repository itself; pass --fingerprint to "
                   "check who signed it");
    ui_say(call->ui, "%zu package%s match the index signed by %s.", count, text_plural(count),
           repo.index.signer);
    return true;
}

const struct command cmd_check = {
    .name = "check",
    .operands = "REPO",
    .summary = "Check every signature and hash",
    .fewest = 1,
    .most = 1,
    .options = OPTION(FINGERPRINT),
    .run = run,
};
