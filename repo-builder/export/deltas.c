#include "repo-builder/export/deltas.h"

#include "common/base/path.h"
#include "common/repository/extract.h"
#include "common/stream/patch.h"
#include "common/system/parallel.h"
#include "common/system/scratch.h"
#include "repo-builder/pack/compressor.h"

#include <string.h>

/* Decides, for one package and one server, which files a delta carries and what each is patched
 * from. */

/* A file of an installed package. */
struct held_file {
    const struct package *package;
    const struct entry *entry;
};

struct recipe_step {
    const struct entry *entry;
    const struct held_file *base; /* or NULL */
};
DECLARE_LIST(recipe_steps, struct recipe_step);

struct recipe {
    struct recipe_steps steps;
    const char *key;      /* the same for two servers that one delta serves */
    bool uses_the_server; /* otherwise it is only the package in another form */
};

/* From the closest match to the loosest. */
enum { BY_PATH, BY_SHAPE, BY_NAME, WAYS };

struct holdings {
    struct map by_hash, by_way[WAYS];
};

/* libcublas.so.12.8.4.1 replaces libcublas.so.12.8.3.14, and a folder may have a version too. */
static const char *key_of(struct arena *arena, const struct entry *entry, int way)
{
    char *key = text_copy(arena, way == BY_NAME ? path_name(entry->path) : entry->path), *end = key;
    for (const char *at = key; *at; at++)
        if (way == BY_PATH || !strchr(DIGITS ".", *at))
            *end++ = *at;
    *end = '\0';
    return key;
}

static uint64_t distance(const struct held_file *file, const struct entry *entry)
{
    return file->entry->size > entry->size ? file->entry->size - entry->size
                                           : entry->size - file->entry->size;
}

DECLARE_LIST(held_files, struct held_file);

static bool add_holdings(struct arena *arena, const struct repo *repo,
                         const struct package *installed, struct holdings *holdings,
                         struct error *err)
{
    const struct package *own = packages_find_same(repo->index.packages, installed);
    struct entries entries;
    if (!own || own->not_carried)
        return true;
    if (!index_read_file_list(arena, &repo->medium, own, &entries, err))
        return false;
    FOR_EACH (entry, entries) {
        if (entry->type != ENTRY_FILE || !entry->size)
            continue;
        struct held_file *file = NEW_WITH(arena, struct held_file, .package = own, .entry = entry);
        map_put(arena, &holdings->by_hash, entry->sha256, file);
        for (int way = 0; way < WAYS; way++) {
            struct held_files *alike =
                map_obtain(arena, &holdings->by_way[way], key_of(arena, entry, way), sizeof *alike);
            LIST_ADD(arena, *alike, file);
        }
    }
    return true;
}

static bool is_replaced_by(const struct held_file *file, const struct package *package)
{
    return text_equal(file->package->name, package->name) &&
           text_equal(file->package->cuda_suits, package->cuda_suits);
}

/* Of those that match in the closest way, the one of the nearest size. `replacing` may be NULL. */
static const struct held_file *nearest_file(struct arena *arena, const struct holdings *holdings,
                                            const struct entry *entry,
                                            const struct package *replacing)
{
    const struct held_file *best = NULL;
    for (int way = 0; way < WAYS && !best; way++) {
        const struct held_files *alike = map_get(&holdings->by_way[way], key_of(arena, entry, way));
        if (!alike)
            continue;
        FOR_EACH (file, *alike)
            if ((!replacing || is_replaced_by(file, replacing)) &&
                (!best || distance(file, entry) < distance(best, entry)))
                best = file;
    }
    return best;
}

/* The package that is replaced is asked first, however loosely its file matches. */
static const struct held_file *find_base(struct arena *arena, const struct holdings *holdings,
                                         const struct package *package, const struct entry *entry)
{
    const struct held_file *own = nearest_file(arena, holdings, entry, package);
    return own ? own : nearest_file(arena, holdings, entry, NULL);
}

static bool recipe_find(struct arena *arena, const struct repo *repo, const struct package *package,
                        struct entries entries, struct packages installed, struct recipe *recipe,
                        struct error *err)
{
    struct holdings holdings = {0};
    struct map carried = {0};
    struct buffer key = buffer_new(arena);
    *recipe = (struct recipe){0};
    FOR_EACH (one, installed)
        if (!add_holdings(arena, repo, one, &holdings, err))
            return false;
    FOR_EACH (entry, entries) {
        if (entry->type != ENTRY_FILE || !entry->size || map_get(&carried, entry->sha256))
            continue;
        if (map_get(&holdings.by_hash, entry->sha256)) {
            recipe->uses_the_server = true;
            continue;
        }
        struct recipe_step *step = NEW_WITH(arena, struct recipe_step, .entry = entry,
                                            .base = find_base(arena, &holdings, package, entry));
        recipe->uses_the_server |= step->base != NULL;
        map_put(arena, &carried, entry->sha256, step);
        LIST_ADD(arena, recipe->steps, step);
        buffer_printf(&key, "%s %s\n", entry->sha256, step->base ? step->base->entry->sha256 : "");
    }
    recipe->key = key.data;
    return true;
}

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
    if (!LIST_HAS(work->packages, package))
        LIST_ADD(work->arena, work->packages, (struct package *)package);
    return map_add(work->arena, &work->wanted, entry->sha256) ? entry->size : 0;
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
            err, "the files are unpacked there first; point TMPDIR at a larger filesystem");
    return parallel_run(work->packages.count, work->making->jobs < 2 ? 1 : 2, unpack_one, work,
                        err);
}

static void add_patch(struct arena *arena, struct delta *delta, const struct delta_source *source,
                      uint64_t size)
{
    LIST_ADD_NEW(arena, delta->patches, .sha256 = text_copy(arena, source->sha256),
                 .base = text_copy(arena, source->base_sha256), .size = size);
}

static bool write_patches(struct arena *arena, struct delta_sources sources, unsigned jobs,
                          struct output *output, struct delta *delta, struct error *err)
{
    FOR_EACH (source, sources) {
        const uint64_t start = output->size;
        if (!patch_write(source->base, source->file, jobs, output, err))
            return false;
        add_patch(arena, delta, source, output->size - start);
    }
    return true;
}

static bool write_compact(struct arena *arena, struct delta_sources sources, unsigned jobs,
                          struct output *output, struct delta *delta, struct error *err)
{
    AUTO_COMPRESSOR(compressor);
    uint64_t size = 0;
    compressor.output = output;
    FOR_EACH (source, sources)
        size += source->file.size;
    if (!compressor_begin(&compressor, PACKING_COMPACT, size, jobs, err))
        return false;
    FOR_EACH (source, sources) {
        AUTO_SOURCE struct source *file = NULL;
        if (!source_open(source->file, &file, err) || !compressor_copy(&compressor, file, err))
            return false;
        add_patch(arena, delta, source, source->file.size);
    }
    return compressor_end(&compressor, err);
}

bool delta_write(struct arena *arena, const char *directory, struct delta_sources sources,
                 unsigned jobs, struct delta *delta, struct error *err)
{
    const char *path = path_join(arena, directory, "delta");
    AUTO_OUTPUT(output);
    if (!disk_make_directories(path_join(arena, directory, DELTAS_DIRECTORY), err) ||
        !disk_remove(path, err))
        return false;
    if (!output_continue(&output, path, err) ||
        !(delta->is_compact ? write_compact : write_patches)(arena, sources, jobs, &output, delta,
                                                             err))
        return false;
    delta->file.size = output.size;
    delta->medium = NEW_WITH(arena, struct medium, .location = directory);
    if (!output_close(&output, err) ||
        !extent_digest(arena, (struct extent){.path = path, .size = delta->file.size},
                       DIGEST_SHA256, &delta->file.sha256, err))
        return false;
    delta->file.name = path_join(arena, DELTAS_DIRECTORY, delta->file.sha256);
    return disk_rename(path, path_join(arena, directory, delta->file.name), err);
}

static bool write_delta(const struct delta_work *work, const struct package *package,
                        const struct recipe *recipe, const char *into, struct delta *delta,
                        struct error *err)
{
    struct delta_sources sources = {0};
    FOR_EACH (step, recipe->steps) {
        const struct held_file *base = step->base;
        LIST_ADD_NEW(work->arena, sources, .sha256 = step->entry->sha256,
                     .file = extent_of(work, package, step->entry),
                     .base_sha256 = base ? base->entry->sha256 : NULL,
                     .base =
                         base ? extent_of(work, base->package, base->entry) : (struct extent){0});
    }
    delta->package_sha256 = package->sha256;
    return delta_write(work->making->repo->arena, into, sources, work->making->jobs, delta, err);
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
        if (receiver->delta_format &&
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
    if (!scratch_make(scratch, making->directory, "files", &directory, err))
        return false;
    struct delta_work work = {.making = making, .arena = scratch, .directory = directory};
    if (!unpack_all(&work, package, recipes, err))
        return false;
    FOR_EACH (recipe, recipes) {
        struct delta *delta = NEW(making->repo->arena, struct delta);
        if (!write_delta(&work, package, recipe, making->directory, delta, err))
            return false;
        LIST_ADD(making->repo->arena, *deltas, delta);
    }
    if (deltas_bytes(*deltas) * 100 > package->size * MOST_PERCENT_OF_PACKAGE)
        *deltas = (struct deltas){0};
    return true;
}

bool delta_make_compact(const struct delta_making *making, const struct package *package,
                        const char *into, struct delta *delta, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_SCRATCH const char *directory = NULL;
    struct entries entries;
    struct recipe recipe;
    if (!index_read_file_list(scratch, &making->repo->medium, package, &entries, err) ||
        !recipe_find(scratch, making->repo, package, entries, (struct packages){0}, &recipe, err) ||
        !scratch_make(scratch, making->directory, "files", &directory, err))
        return false;
    struct delta_work work = {.making = making, .arena = scratch, .directory = directory};
    *delta = (struct delta){.is_compact = true};
    return unpack_all(&work, package, LIST_OF(recipes, &recipe), err) &&
           write_delta(&work, package, &recipe, into, delta, err);
}
