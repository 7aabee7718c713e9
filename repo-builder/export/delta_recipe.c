#include "repo-builder/export/delta_recipe.h"

#include "common/base/path.h"

#include <string.h>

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
        struct held_file *file = NEW(arena, struct held_file);
        *file = (struct held_file){.package = own, .entry = entry};
        map_put(arena, &holdings->by_hash, entry->sha256, file);
        for (int way = 0; way < WAYS; way++) {
            struct held_files *alike =
                map_obtain(arena, &holdings->by_way[way], key_of(arena, entry, way), sizeof *alike);
            LIST_ADD(arena, *alike, file);
        }
    }
    return true;
}

/* A package of the same name and toolkit is the one that is replaced; after that, the size decides.
 */
static const struct held_file *find_base(struct arena *arena, const struct holdings *holdings,
                                         const struct package *package, const struct entry *entry)
{
    const struct held_file *best = NULL;
    bool best_is_replaced = false;
    for (int way = 0; way < WAYS && !best_is_replaced; way++) {
        const struct held_files *alike = map_get(&holdings->by_way[way], key_of(arena, entry, way));
        const bool had_closer = best != NULL;
        for (size_t i = 0; alike && i < alike->count; i++) {
            const struct held_file *file = alike->items[i];
            bool is_replaced = text_equal(file->package->name, package->name) &&
                               text_equal(file->package->cuda_suits, package->cuda_suits);
            bool is_better = is_replaced != best_is_replaced
                                 ? is_replaced
                                 : !best || ((is_replaced || !had_closer) &&
                                             distance(file, entry) < distance(best, entry));
            best = is_better ? file : best;
            best_is_replaced |= is_replaced;
        }
    }
    return best;
}

bool recipe_find(struct arena *arena, const struct repo *repo, const struct package *package,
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
        struct recipe_step *step = NEW(arena, struct recipe_step);
        *step = (struct recipe_step){.entry = entry,
                                     .base = find_base(arena, &holdings, package, entry)};
        recipe->uses_the_server |= step->base != NULL;
        map_put(arena, &carried, entry->sha256, step);
        LIST_ADD(arena, recipe->steps, step);
        buffer_printf(&key, "%s %s\n", entry->sha256, step->base ? step->base->entry->sha256 : "");
    }
    recipe->key = key.data;
    return true;
}
