#include "repo-builder/pack/stage.h"

#include "common/package/repository_layout.h"
#include "common/package/version.h"
#include "repo-builder/pack/deb_writer.h"
#include "repo-builder/pack/describe.h"

#include <inttypes.h>
#include <string.h>

/* Names and versions end up in file names, so they are checked before anything uses them. */
static bool check_identity(struct arena *arena, const struct package *package, struct error *err)
{
    const char *relations[] = {package->depends, package->pre_depends, package->conflicts,
                               package->breaks, package->provides};
    if (!package->name || !package_name_is_valid(package->name))
        return error_set(err, ERROR_INPUT, "'%.200s' is not a valid package name",
                         text_or(package->name, ""));
    if (!package->version || !version_is_valid(package->version))
        return error_set(err, ERROR_INPUT, "'%.200s' is not a valid version",
                         text_or(package->version, ""));
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        if (!relations_parse(arena, relations[i], &(struct relations){0}, err))
            return false;
    return true;
}

bool stage_deb(struct job *job, struct package *package, const char *deb_path,
               struct members members, struct error *err)
{
    struct arena *arena = job->arena;
    struct entries entries = {0};
    struct extent deb;
    if (!check_identity(arena, package, err) ||
        !describe_files(job, package, members, &entries, err) ||
        !file_extent(deb_path, &deb, err) ||
        (!package->sha256 && !extent_digest(arena, deb, DIGEST_SHA256, &package->sha256, err)))
        return false;
    const char *list = file_list_text(arena, entries);
    const char *version = text_replace(arena, package->version, ":", "_");
    package->size = deb.size;
    package->list_sha256 = digest_sha256(arena, list, strlen(list));
    package->filename = text_format(arena, POOL_DIRECTORY "/%s_%s_%s.deb", package->name, version,
                                    text_or(package->architecture, ""));
    struct staged *staged = NEW(arena, struct staged);
    *staged = (struct staged){.package = package,
                              .deb_path = deb_path,
                              .list_path = batch_new_path(job->batch),
                              .label = NULL};
    LIST_ADD(arena, job->staged, staged);
    return package_seal(arena, package, err) &&
           disk_write_file(staged->list_path, list, strlen(list), 0644, err);
}

/* It holds nothing about the download, so that a renamed copy gives the same bytes. */
static void write_control(struct arena *arena, struct package *package, const char *summary,
                          struct members members)
{
    uint64_t kibibytes = 0;
    FOR_EACH (member, members)
        kibibytes += member->content ? (member->content->extent.size + 1023) / 1024 : 1;
    const struct field fields[] = {
        {"Package", package->name},
        {"Version", package->version},
        {"Architecture", package->architecture},
        {"Maintainer", "repo-builder <root@localhost>"},
        {"Installed-Size", text_format(arena, "%" PRIu64, kibibytes)},
        {"Depends", package->depends},
        {"Conflicts", package->conflicts},
        {"Provides", package->provides},
        {"Replaces", package->role == ROLE_PATCH ? package->depends : package->conflicts},
        {"Section", "non-free/devel"},
        {"Priority", "optional"},
        {"Description", summary},
        {FIELD_PREFIX "Family", package->family},
        {FIELD_PREFIX "Upstream", package->upstream},
        {FIELD_PREFIX "Role", role_name(package->role)},
        {FIELD_PREFIX "Variant", package->variant},
        {FIELD_PREFIX "Cuda-Built", package->cuda_built},
        {FIELD_PREFIX "Cuda-Suits", package->cuda_suits},
        {FIELD_PREFIX "Apt-Only", package->apt_only},
        {FIELD_PREFIX "Converted", "yes"},
    };
    package->stanza = stanza_of(arena, fields, COUNT_OF(fields));
}

bool stage_converted(struct job *job, struct package *package, const char *summary,
                     struct members members, struct error *err)
{
    const char *path = batch_new_path(job->batch);
    if (!check_identity(job->arena, package, err) || !members_check(members, true, err))
        return false;
    package->converted = true;
    write_control(job->arena, package, summary, members);
    if (!deb_writer_has_threads())
        event_warn(
            job->batch->events,
            "this libzstd has no threads, so packing is slower, and packages get other hashes "
            "than on other machines; the libzstd in pkgtool's release has them");
    return deb_write(path, stanza_text(job->arena, package->stanza), members, job->batch->jobs,
                     err) &&
           stage_deb(job, package, path, members, err);
}
