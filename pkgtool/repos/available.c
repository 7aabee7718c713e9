#include "pkgtool/repos/available.h"

#include "common/base/path.h"
#include "common/system/file.h"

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
        const char *seen = repository->release_sha256;
        unsigned order = (unsigned)available->configured++;
        if (!index_exists(context->arena, repository->location)) {
            ui_warn(context->ui, "skipping the repository '%s': %s is absent or cannot be read",
                    repository->alias, repository->location);
            available->absent++;
            continue;
        }
        if (!repository_open(context, repository, &index, err) ||
            !mark_packages(context->arena, repository, order, index.packages, err) ||
            (!text_equal(index.release_sha256, seen) && context->lock_fd >= 0 &&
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
