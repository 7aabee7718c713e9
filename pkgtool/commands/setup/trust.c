#include "pkgtool/commands/setup/trust.h"

#include "common/system/file.h"

#include <string.h>

bool same_place(const struct medium *left, const struct medium *right)
{
    return text_equal(left->location, right->location) &&
           text_equal(left->http.ca_file, right->http.ca_file) &&
           text_equal(left->http.proxy, right->http.proxy);
}

/* A key is never trusted just because it came on the same medium, so -y is no answer. */
static bool ask_about_key(const struct invocation *call, const struct installation *installation,
                          struct repository *repository, struct error *err)
{
    struct index index;
    if (!index_read(installation->arena, &repository->medium, &repository->pinned.trust, &index,
                    err))
        return false;
    if (!ui_confirm(call->ui, text_format(installation->arena,
                                          "The repository is signed by the key\n  %s\nIs that what "
                                          "'repo-builder key show' prints where it was built?",
                                          index.signer)))
        return error_fail(err, ERROR_TRUST,
                          CAUSE("the repository's key, %s, was not confirmed", index.signer),
                          HINT("pass --fingerprint with what `repo-builder key show REPO` prints "
                               "on the machine that built it"));
    LIST_ADD(installation->arena, repository->pinned.trust.fingerprints, index.signer);
    return true;
}

bool locate_repository(const struct invocation *call, const char *given, struct medium *medium,
                       struct error *err)
{
    struct arena *arena = call->arena;
    const char *path =
        text_or(text_after(given, "file://"), text_or(text_after(given, "file:"), given));
    bool remote = strstr(path, "://") != NULL;
    medium->location = remote ? text_slice(arena, path, strlen(path) - text_ends(path, "/"))
                              : file_absolute(arena, path);
    medium->http = call->options->http;
    if (remote && !http_check_url(medium->location, err))
        return false;
    if (text_has_control(medium->location) || text_ends(medium->location, " "))
        return error_set(err, ERROR_USAGE,
                         "a repository's path cannot hold a control character or end in a blank");
    const char *absence = index_absence(arena, medium);
    if (!absence)
        return true;
    return error_fail(err, ERROR_INPUT,
                      CAUSE("%s is not a repository: %s", medium->location,
                            remote ? absence : "it has no InRelease"),
                      HINT("give the directory that repo-builder wrote, and check that it is %s",
                           remote ? "being served" : "mounted"));
}

/* Replaces the pinned keys with those of --fingerprint, or else with the one that the user
 * confirms. */
static bool pin_keys(const struct invocation *call, const struct installation *installation,
                     struct repository *repository, struct error *err)
{
    repository->pinned.trust.fingerprints = call->options->fingerprints;
    if (!index_read_keys(call->arena, &repository->medium, &repository->pinned.trust.keys, err))
        return false;
    if (repository->pinned.trust.fingerprints.count)
        return true;
    return ask_about_key(call, installation, repository, err);
}

bool trust_repository(const struct invocation *call, const struct installation *installation,
                      struct repositories all, struct repository *repository, struct index *index,
                      bool *is_changed, struct error *err)
{
    const struct medium medium = repository->medium;
    const struct repository *known = repositories_find(all, repository->alias);
    repository->order = all.count ? all.items[all.count - 1]->order + 1 : 1;
    if (known)
        *repository = *known;
    repository->medium = medium;
    /* Repeating the command with a key that has since been revoked must not pin it again. */
    bool new_trust = !known;
    FOR_EACH (fingerprint, call->options->fingerprints)
        new_trust |= !strings_contain(repository->pinned.trust.fingerprints, fingerprint) &&
                     !strings_contain(repository->pinned.revoked, fingerprint);
    *is_changed = new_trust || !same_place(&known->medium, &medium);
    return (!new_trust || pin_keys(call, installation, repository, err)) &&
           repository_open(installation->sysroot, installation->repository_policy, repository,
                           index, err);
}
