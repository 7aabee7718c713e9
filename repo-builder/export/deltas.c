#include "repo-builder/export/deltas.h"

#include "common/base/path.h"
#include "common/package/repository_layout.h"
#include "common/repository/extract.h"
#include "common/stream/patch.h"
#include "common/system/parallel.h"
#include "common/system/scratch.h"
#include "repo-builder/export/delta_recipe.h"

/* A delta ties the stick to one state of the server, so it has to be worth that. */
enum { MOST_PERCENT_OF_PACKAGE = 90 };

DECLARE_LIST(recipes, struct recipe);

/* The packages whose files the recipes need, unpacked for the time being. */
struct delta_work {
    const struct delta_making *making;
    struct arena *arena;
    const char *directory;
    struct packages packages;
    struct map wanted; /* by hash */
};

static const char *unpacked(const struct delta_work *work, const struct package *package,
                            const char *path)
{
    return text_format(work->arena, "%s/%s%s%s", work->directory, package->sha256, *path ? "/" : "",
                       path);
}

static struct extent extent_of(const struct delta_work *work, const struct package *package,
                               const struct entry *entry)
{
    return (struct extent){.path = unpacked(work, package, entry->path), .size = entry->size};
}

static uint64_t want(struct delta_work *work, const struct package *package,
                     const struct entry *entry)
{
    bool is_new = !map_get(&work->wanted, entry->sha256);
    if (!LIST_HAS(work->packages, package))
        LIST_ADD(work->arena, work->packages, (struct package *)package);
    map_put(work->arena, &work->wanted, entry->sha256, entry);
    return is_new ? entry->size : 0;
}

static bool unpack_one(void *context, size_t index, struct error *err)
{
    const struct delta_work *work = context;
    const struct package *package = work->packages.items[index];
    struct extraction extraction = {.medium = &work->making->repo->medium,
                                    .package = package,
                                    .directory = unpacked(work, package, ""),
                                    .threads = work->making->jobs,
                                    .is_temporary = true};
    struct entries entries;
    if (!index_read_file_list(work->arena, extraction.medium, package, &entries, err))
        return false;
    FOR_EACH (entry, entries)
        if (entry->type == ENTRY_FILE && map_get(&work->wanted, entry->sha256))
            LIST_ADD(work->arena, extraction.entries, entry);
    return package_extract(&extraction, err);
}

static bool unpack_all(struct delta_work *work, const struct package *package,
                       struct recipes recipes, struct error *err)
{
    uint64_t bytes = package->size;
    FOR_EACH (recipe, recipes) {
        FOR_EACH (step, recipe->steps) {
            bytes += want(work, package, step->entry);
            bytes += step->base ? want(work, step->base->package, step->base->entry) : 0;
        }
    }
    if (!file_check_space(work->directory, bytes, err))
        return error_hint(
            err, "deltas are made from unpacked files; point TMPDIR at a larger filesystem");
    return parallel_run(work->packages.count, work->making->jobs < 2 ? 1 : 2, unpack_one, work,
                        err);
}

static bool write_delta(const struct delta_work *work, const struct package *package,
                        const struct recipe *recipe, struct delta *delta, struct error *err)
{
    struct arena *arena = work->making->repo->arena;
    const char *path = path_join(work->arena, work->directory, "delta");
    AUTO_OUTPUT(output);
    if (!output_continue(&output, path, err))
        return false;
    FOR_EACH (step, recipe->steps) {
        const struct held_file *base = step->base;
        struct delta_patch *patch = NEW(arena, struct delta_patch);
        const uint64_t start = output.size;
        if (!patch_write(base ? extent_of(work, base->package, base->entry) : (struct extent){0},
                         extent_of(work, package, step->entry), work->making->jobs, &output, err))
            return false;
        *patch = (struct delta_patch){.sha256 = text_copy(arena, step->entry->sha256),
                                      .base = base ? text_copy(arena, base->entry->sha256) : NULL,
                                      .size = output.size - start};
        LIST_ADD(arena, delta->patches, patch);
    }
    delta->package_sha256 = package->sha256;
    delta->file.size = output.size;
    if (!output_close(&output, err) ||
        !extent_digest(arena, (struct extent){.path = path, .size = delta->file.size},
                       DIGEST_SHA256, &delta->file.sha256, err))
        return false;
    delta->file.name = path_join(arena, DELTAS_DIRECTORY, delta->file.sha256);
    return disk_rename(path, path_join(work->arena, work->making->directory, delta->file.name),
                       err);
}

/* Leaves `recipes` empty if any server needs the whole package, which then serves them all. */
static bool find_recipes(struct arena *arena, const struct delta_making *making,
                         const struct package *package, struct recipes *recipes, struct error *err)
{
    struct entries entries;
    struct strings keys = {0};
    if (!index_read_file_list(arena, &making->repo->medium, package, &entries, err))
        return false;
    FOR_EACH (receiver, making->receivers) {
        struct recipe *recipe = NEW(arena, struct recipe);
        if (!LIST_HAS(receiver->coming, package))
            continue;
        if (receiver->takes_deltas &&
            !recipe_find(arena, making->repo, package, entries, receiver->installed, recipe, err))
            return false;
        if (!recipe->uses_the_server) {
            *recipes = (struct recipes){0};
            return true;
        }
        if (!strings_contain(keys, recipe->key))
            LIST_ADD(arena, *recipes, recipe);
        LIST_ADD(arena, keys, recipe->key);
    }
    return true;
}

bool deltas_make(const struct delta_making *making, const struct package *package,
                 struct deltas *deltas, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_SCRATCH const char *directory = NULL;
    struct recipes recipes = {0};
    *deltas = (struct deltas){0};
    if (package->apt_only)
        return true;
    if (!find_recipes(scratch, making, package, &recipes, err))
        return false;
    if (!recipes.count)
        return true;
    if (!disk_make_directories(path_join(scratch, making->directory, DELTAS_DIRECTORY), err) ||
        !scratch_make(scratch, making->directory, "files", &directory, err))
        return false;
    struct delta_work work = {.making = making, .arena = scratch, .directory = directory};
    if (!unpack_all(&work, package, recipes, err))
        return false;
    FOR_EACH (recipe, recipes) {
        struct delta *delta = NEW(making->repo->arena, struct delta);
        if (!write_delta(&work, package, recipe, delta, err))
            return false;
        LIST_ADD(making->repo->arena, *deltas, delta);
    }
    if (deltas_bytes(*deltas) * 100 > package->size * MOST_PERCENT_OF_PACKAGE)
        *deltas = (struct deltas){0};
    return true;
}
