#include "pkgtool/toolkit/tree.h"

#include "common/base/path.h"
#include "common/system/disk.h"
#include "common/system/parallel.h"

#include <inttypes.h>
#include <string.h>

const struct entry *tree_owned(const struct tree *tree, const char *path)
{
    const struct entry *entry = map_get(&tree->by_path, path);
    return entry && entry->owner ? entry : NULL;
}

const char *tree_directory(const struct tree *tree, const char *name)
{
    const struct entry *entry = map_get(&tree->by_path, name);
    return entry && entry->type == ENTRY_DIRECTORY_LINK ? entry->source : name;
}

const char *tree_link_text(const struct prefix *prefix, const struct tree *tree,
                           const struct entry *entry)
{
    struct arena *arena = prefix->arena;
    if (entry->type != ENTRY_LINK && entry->type != ENTRY_DIRECTORY_LINK)
        return NULL;
    if (!*entry->source || map_get(&tree->by_path, entry->source))
        return path_link_text(arena, entry->path, entry->source);
    /* Its target belongs to a foreign toolkit, outside the tree. */
    return path_link_text(arena, path_join(arena, PREFIX_OWN "/tree", entry->path), entry->source);
}

static bool write_entry(const struct prefix *prefix, const struct tree *tree,
                        const struct entry *entry, struct error *err)
{
    const char *path = prefix_in_tree(prefix, tree->number, entry->path);
    if (entry->type == ENTRY_DIRECTORY)
        return disk_make_directory(path, err);
    if (entry->type == ENTRY_FILE)
        return disk_hard_link(store_path(prefix, entry->source), path, err);
    return disk_symlink(tree_link_text(prefix, tree, entry), path, err);
}

bool tree_write(const struct prefix *prefix, const struct tree *tree, struct packages packages,
                struct error *err)
{
    struct arena *arena = prefix->arena;
    const char *texts[][2] = {{LIST_FILE, file_list_text(arena, tree->entries)},
                              {RECORDS_FILE, packages_text(arena, packages)}};
    const char *top = prefix_in_tree(prefix, tree->number, "");
    struct strings to_sync = {0};
    if (!disk_make_directory(top, err))
        return false;
    FOR_EACH (entry, tree->entries) {
        if (!write_entry(prefix, tree, entry, err))
            return false;
        if (entry->type == ENTRY_DIRECTORY)
            LIST_ADD(arena, to_sync, path_join(arena, top, entry->path));
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *path = path_join(arena, top, texts[i][0]);
        LIST_ADD(arena, to_sync, path);
        if (!disk_write_file(path, texts[i][1], strlen(texts[i][1]), 0444, err))
            return false;
    }
    return disk_sync_all(to_sync, err) && disk_sync(top, err) &&
           disk_sync(prefix_own(prefix, ""), err);
}

bool tree_read(const struct prefix *prefix, int64_t number, struct tree *tree, struct error *err)
{
    const char *path = prefix_in_tree(prefix, number, LIST_FILE);
    char *text = NULL;
    *tree = (struct tree){.number = number};
    if (number && (!file_read(prefix->arena, path, LARGEST_FILE_LIST, &text, NULL, err) ||
                   !file_list_parse(prefix->arena, text, &tree->entries, err))) {
        if (err->kind == ERROR_INPUT || file_type(path) == FILE_ABSENT)
            error_set(err, ERROR_VERIFICATION, "%s is missing or damaged", path);
        return error_hint(
            err,
            "if that generation is in use, move the toolkit's directory away and install again");
    }
    FOR_EACH (entry, tree->entries)
        map_put(prefix->arena, &tree->by_path, entry->path, entry);
    return true;
}

static bool names_in_use(const struct prefix *prefix, struct strings trees, struct map *names,
                         struct error *err)
{
    FOR_EACH (number, trees) {
        const char *path = prefix_own(prefix, path_join(prefix->arena, number, RECORDS_FILE));
        struct packages packages = {0};
        char *text = NULL;
        size_t size = 0;
        if (!file_read(prefix->arena, path, LARGEST_FILE_LIST, &text, &size, err) ||
            !packages_parse(prefix->arena, text, size, &packages, err))
            return false;
        FOR_EACH (package, packages)
            map_put(prefix->arena, names, store_name(prefix->arena, package), package);
    }
    return true;
}

bool tree_discard(const struct prefix *prefix, int64_t number, struct error *err)
{
    struct strings trees, stored;
    struct map needed = {0};
    struct error unreadable;
    if ((number && !disk_remove_tree(prefix_in_tree(prefix, number, ""), err)) ||
        !prefix_list_trees(prefix, &trees, err) ||
        !file_list_directory(prefix->arena, store_path(prefix, ""), &stored, err))
        return false;
    bool needs_known = names_in_use(prefix, trees, &needed, &unreadable);
    FOR_EACH (name, stored)
        if ((needs_known ? !map_get(&needed, name) : name[0] == '.') &&
            !disk_remove_tree(store_path(prefix, name), err))
            return false;
    if (trees.count)
        return true;
    /* What was set aside is never deleted, so .pkgtool itself goes only when it is empty. */
    return disk_remove(prefix_own(prefix, "current"), err) &&
           disk_remove(prefix_own(prefix, DISK_TEMPORARY_NAME), err) &&
           disk_remove_tree(prefix_in_tree(prefix, 0, ""), err) &&
           disk_remove_if_empty(store_path(prefix, ""), err) &&
           disk_remove_if_empty(prefix_own(prefix, ""), err) &&
           disk_remove_if_empty(prefix->path, err);
}

struct inspection {
    const struct prefix *prefix;
    const struct tree *tree;
    time_t *stamps;      /* for each entry */
    const char **faults; /* for each entry */
    struct progress progress;
};

static bool inspect(void *context, size_t index, struct error *err)
{
    (void)err;
    struct inspection *inspection = context;
    const struct prefix *prefix = inspection->prefix;
    const struct entry *entry = inspection->tree->entries.items[index];
    const char *path = prefix_in_tree(prefix, inspection->tree->number, entry->path);
    const char *link = tree_link_text(prefix, inspection->tree, entry);
    if (entry->type == ENTRY_FILE) {
        inspection->faults[index] =
            stored_file_fault(prefix->arena, path, entry, inspection->stamps[index]);
        progress_advance(&inspection->progress, inspection->stamps[index] ? 0 : entry->size);
    } else if (link && !text_equal(file_link_text(prefix->arena, path), link)) {
        inspection->faults[index] = "is missing or is no longer the right link";
    }
    return true;
}

struct strings tree_faults(const struct prefix *prefix, const struct tree *tree,
                           enum scrutiny scrutiny)
{
    struct arena *arena = prefix->arena;
    size_t count = tree->entries.count;
    struct inspection inspection = {prefix, tree, arena_alloc(arena, count * sizeof(time_t)),
                                    arena_alloc(arena, count * sizeof(char *))};
    struct map stamps = {0}; /* by owner */
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = tree->entries.items[i];
        bytes += entry->size;
        if (entry->type != ENTRY_FILE || !entry->owner || scrutiny == HASH_EVERYTHING)
            continue;
        time_t *stamp = map_obtain(arena, &stamps, entry->owner, sizeof *stamp);
        if (!*stamp)
            *stamp =
                store_stamp(prefix, text_slice(arena, entry->source, strcspn(entry->source, "/")));
        inspection.stamps[i] = *stamp;
    }
    struct error never;
    struct strings faults = {0};
    inspection.progress = progress_start(prefix->context->ui, "Hashing", bytes);
    progress_finish(&inspection.progress,
                    parallel_run(count, prefix->context->call->jobs, inspect, &inspection, &never));
    for (size_t i = 0; i < count; i++)
        if (inspection.faults[i])
            LIST_ADD(arena, faults,
                     text_format(arena, "%s %s",
                                 prefix_public(prefix, tree->entries.items[i]->path),
                                 inspection.faults[i]));
    return faults;
}
