/* Adds what the site file names on this machine, and reads only what is new or has changed. */
#include "repo-builder/site/build.h"

#include "common/package/version.h"
#include "common/repository/tool.h"
#include "common/stream/stamp.h"

#define FIELD_DOWNLOADS "Downloads"

/* An archive inside a folder is one file, and an unpacked one is many. */
static const char *stamp_of_input(struct arena *arena, const struct input *input)
{
    struct strings paths = {0};
    if (input->file.path)
        LIST_ADD(arena, paths, input->file.path);
    FOR_EACH (member, input->members)
        if (member->content && member->content->extent.path)
            LIST_ADD(arena, paths, member->content->extent.path);
    FOR_EACH (checksum, input->checksums)
        LIST_ADD(arena, paths, checksum->listed_in);
    return stamp_of_files(arena, paths);
}

/* A site may start with an empty folder, and fetch everything. */
static struct strings paths_to_add(const struct build *build)
{
    struct arena *arena = build->arena;
    return LIST_WHERE(arena, path, build->request.site->downloads,
                      file_type_followed(path) != FILE_DIRECTORY ||
                          file_glob(arena, path, "*").count);
}

static bool add_paths(struct build *build, struct strings paths, struct strings *stamps,
                      struct error *err)
{
    struct arena *arena = build->arena;
    const struct strings known =
        strings_split(arena, stanza_get(&build->state, FIELD_DOWNLOADS), " ");
    struct batch batch = repo_new_batch(build->repo, build->request.jobs);
    struct inputs all = {0}, fresh = {0};
    struct additions added;
    batch.vendor_keys = build->request.keyring;
    if (paths.count && !batch_find_inputs(&batch, paths, build->repo->directory, &all, err))
        return false;
    FOR_EACH (input, all) {
        const char *stamp = stamp_of_input(arena, input);
        LIST_ADD(arena, *stamps, stamp);
        if (!strings_contain(known, stamp))
            LIST_ADD(arena, fresh, input);
    }
    batch.allows_barren_folders = fresh.count < all.count ||
                                  LIST_ANY(group, build->request.site->groups, group->python.count);
    if (!fresh.count && !batch.failures.count)
        return true;
    if (paths.count && text_equal(paths.items[0], bundle_own_directory(arena)))
        event_status(build->events, "Adding pkgtool itself");
    else
        event_status(build->events, "Adding %zu download%s", fresh.count, text_plural(fresh.count));
    return repo_clear_staging(build->repo, err) &&
           repo_add(build->repo, &batch, fresh, &added, err);
}

/* A release among the downloads is the user's own choice, and may have the same version. */
static bool add_own_release(struct build *build, struct error *err)
{
    struct arena *arena = build->arena;
    const char *release = bundle_own_directory(arena);
    return !release ||
           LIST_ANY(tool, tools_among(arena, build->repo->index.packages),
                    version_compare(tool->upstream, PROJECT_VERSION) >= 0) ||
           add_paths(build, STRINGS_OF(release), &(struct strings){0}, err);
}

bool gather_downloads(struct build *build, struct error *err)
{
    struct strings stamps = {0};
    if (!add_paths(build, paths_to_add(build), &stamps, err) || !add_own_release(build, err))
        return false;
    stanza_set(build->arena, &build->state, FIELD_DOWNLOADS,
               strings_join(build->arena, stamps, " "));
    return build_state_write(build, err);
}

/* The set becomes what its folder holds now. */
bool gather_files(struct build *build, const struct site_set *set, struct error *err)
{
    struct arena *arena = build->arena;
    struct repo *repo = build->repo;
    const struct artifact_list present =
        artifacts_in_group(arena, repo->index.artifacts, true, set->name);
    const char *stamp = stamp_of_tree(build, set->path);
    const char *field = text_format(arena, "Set-%s", set->name);
    struct additions added;
    if (present.count && text_equal(stanza_get(&build->state, field), stamp))
        return true;
    event_status(build->events, "Adding the set %s", set->name);
    if (!repo_clear_staging(repo, err) ||
        !repo_replace_set(repo, set->name, set->path, &added, err))
        return false;
    stanza_set(arena, &build->state, field, stamp);
    return build_state_write(build, err);
}
