#include "pkgtool/repos/available.h"

#include "common/base/path.h"
#include "common/system/file.h"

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
        const char *absence = index_absence(context->arena, &repository->medium);
        if (absence) {
            ui_warn(context->ui, "skipping the repository '%s': %s", repository->alias, absence);
            available->absent++;
            continue;
        }
        if (!repository_open(context, repository, &index, err) ||
            !medium_find_carried(context->arena, &repository->medium, index.packages, err) ||
            (!text_equal(index.release_sha256, seen) && context->lock_fd >= 0 &&
             !repository_write(context, repository, err)))
            return false;
        context->tables = tables_newer(context->tables, index.tables);
        FOR_EACH (package, index.packages) {
            package->medium = &repository->medium;
            package->repository_order = order;
            LIST_ADD(context->arena, available->packages, package);
        }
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
