/* The files of a repository that follow from InRelease. */
#include "repo-builder/repo/repo.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "repo-builder/repo/by_hash.h"

#include <string.h>

static bool write_if_different(const struct repo *repo, const char *name, const char *text,
                               struct error *err)
{
    const char *path = repo_path(repo, name);
    return file_holds(path, text, strlen(text)) || disk_replace_file(path, text, strlen(text), err);
}

static bool delete_unnamed(const struct repo *repo, const char *directory, const struct map *named,
                           struct error *err)
{
    struct strings names;
    if (!file_list_directory(repo->arena, repo_path(repo, directory), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(repo->arena, directory, name);
        /* Only names of the builder's own making, and without regard to case, as on FAT. */
        bool ours = digest_is_sha256(name) || text_glob(name, "*_*_*.deb");
        if (ours && !map_get(named, text_lower(repo->arena, path)) &&
            !by_hash_is_in_grace(repo_path(repo, path)) && !disk_remove(repo_path(repo, path), err))
            return false;
    }
    return true;
}

static bool write_release_copies(const struct repo *repo, struct error *err)
{
    const char *text = stanza_text(repo->arena, repo->index.release);
    struct buffer signature;
    /* Release goes last, so that it tells whether its signature was written. */
    return text_equal(file_read_optional(repo->arena, repo_path(repo, "Release")), text) ||
           (signer_sign(&repo->signer, text, GPGME_SIG_MODE_DETACH, &signature, err) &&
            write_if_different(repo, "Release.gpg", signature.data, err) &&
            write_if_different(repo, "Release", text, err));
}

bool repo_write_keys(const struct repo *repo, bool keep_others, struct error *err)
{
    const char *own = repo->signer.key->public_part.data;
    const char *present =
        keep_others ? file_read_optional(repo->arena, repo_path(repo, KEY_FILE)) : NULL;
    return (present && strstr(present, own)) ||
           write_if_different(repo, KEY_FILE,
                              text_format(repo->arena, "%s%s", text_or(present, ""), own), err);
}

bool repo_tidy(struct repo *repo, struct error *err)
{
    struct arena *arena = repo->arena;
    struct map named = {0};
    FOR_EACH (package, repo->index.packages) {
        map_put(arena, &named, text_lower(arena, package->filename), package);
        map_put(arena, &named, package_list_path(arena, package), package);
    }
    struct listed_files files;
    if (!index_listed_files(arena, repo->index.release, &files, err))
        return false;
    FOR_EACH (file, files) {
        char *text = NULL;
        map_put(arena, &named, text_lower(arena, file->stored), file);
        if (!file_read(arena, repo_path(repo, file->stored), file->size, &text, NULL, err) ||
            !write_if_different(repo, file->name, text, err))
            return false;
    }
    bool signed_by_us = text_equal(repo->index.signer, repo->signer.key->fingerprint);
    return (!signed_by_us ||
            (repo_write_keys(repo, false, err) && write_release_copies(repo, err))) &&
           tools_unpack(&repo->medium, repo->index.packages, err) &&
           delete_unnamed(repo, "pool", &named, err) &&
           delete_unnamed(repo, "lists", &named, err) &&
           delete_unnamed(repo, BY_HASH_DIRECTORY, &named, err);
}
