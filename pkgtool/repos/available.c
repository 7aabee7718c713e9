#include "pkgtool/repos/available.h"

#include "common/base/path.h"
#include "common/system/file.h"

#include <inttypes.h>

static bool check_succession(const struct repository *repository, const struct index *index,
                             struct error *err)
{
    if (!repository->signed_name)
        return true;
    if (!text_equal(repository->signed_name, index->name))
        error_set(err, ERROR_TRUST, "%s holds the repository %s, but '%s' stands for %s",
                  index->directory, index->name, repository->alias, repository->signed_name);
    else if (index->serial < repository->serial)
        error_set(err, ERROR_TRUST,
                  "%s is an old copy of '%s': it has serial %" PRIu64 ", and %" PRIu64
                  " was seen before",
                  index->directory, repository->alias, index->serial, repository->serial);
    else if (index->serial == repository->serial &&
             !text_equal(index->release_sha256, repository->release_sha256))
        error_set(err, ERROR_TRUST, "%s has serial %" PRIu64 " as before, but other content",
                  index->directory, index->serial);
    else
        return true;
    return error_hint(err,
                      "use the newest copy; to accept this one, run 'pkgtool repo remove %s' "
                      "and add it again",
                      repository->alias);
}

bool repository_open(const struct context *context, struct repository *repository,
                     struct index *index, struct error *err)
{
    if (!index_read(context->arena, repository->location, &repository->trust, index, err))
        return err->kind == ERROR_TRUST &&
               error_hint(err,
                          "nothing from it is used; copy it again from the machine that built "
                          "it, whose key must be %s",
                          repository->trust.fingerprints.items[0]);
    if (!check_succession(repository, index, err))
        return false;
    repository->signed_name = index->name;
    repository->serial = index->serial;
    repository->release_sha256 = index->release_sha256;
    return true;
}

static bool mark_packages(struct arena *arena, const struct repository *repository, unsigned order,
                          struct packages packages, struct error *err)
{
    struct strings names;
    struct map in_pool = {0};
    if (!file_list_directory(arena, path_join(arena, repository->location, "pool"), &names, err))
        return false;
    FOR_EACH (name, names)
        map_put(arena, &in_pool, name, name);
    FOR_EACH (package, packages) {
        package->repository = repository;
        package->repository_order = order;
        package->not_carried =
            !map_get(&in_pool, text_or(text_after(package->filename, "pool/"), "")) &&
            file_type_followed(path_join(arena, repository->location, package->filename)) ==
                FILE_ABSENT;
    }
    return true;
}

bool available_load(struct context *context, struct available *available, struct error *err)
{
    struct repositories repositories;
    *available = (struct available){0};
    if (!repositories_read(context, &repositories, err))
        return false;
    FOR_EACH (repository, repositories) {
        struct index index;
        uint64_t seen = repository->serial;
        unsigned order = (unsigned)available->configured++;
        if (!index_exists(context->arena, repository->location)) {
            ui_warn(context->ui, "skipping the repository '%s': %s is absent or cannot be read",
                    repository->alias, repository->location);
            available->absent++;
            continue;
        }
        if (!repository_open(context, repository, &index, err) ||
            !mark_packages(context->arena, repository, order, index.packages, err) ||
            (index.serial > seen && context->lock_fd >= 0 &&
             !repository_write(context, repository, err)))
            return false;
        if (index.tables && index.tables->revision > context->tables->revision)
            context->tables = index.tables;
        FOR_EACH (package, index.packages)
            LIST_ADD(context->arena, available->packages, package);
    }
    return true;
}

bool available_explain_refusal(const struct available *available, struct error *err)
{
    if (err->kind != ERROR_UNSATISFIABLE || available->configured > available->absent)
        return false;
    err->hint[0] = '\0';
    if (available->configured)
        return error_hint(err, "no repository is at hand; mount it, or give its new place with "
                               "'pkgtool repo add NAME PATH'");
    return error_hint(err, "there is no repository yet; add one with 'pkgtool repo add NAME PATH "
                           "--fingerprint FPR'");
}
