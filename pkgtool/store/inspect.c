#include "pkgtool/store/tree.h"

#include "common/system/parallel.h"
#include "pkgtool/store/modes.h"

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
        const time_t stamp = inspection->stamps[index];
        const char *fault = stored_file_fault(prefix->arena, path, entry, stamp);
        /* Links into the store are rare, so one is looked for only now. */
        const char *file = fault ? tree_file(prefix, inspection->tree, entry) : path;
        if (!text_equal(file, path))
            fault = stored_file_fault(prefix->arena, file, entry, stamp);
        inspection->faults[index] =
            text_or(fault, modes_cannot_run(file, entry) ? "is no longer executable" : NULL);
        progress_advance(&inspection->progress, stamp ? 0 : entry->size);
    } else if (link && !text_equal(file_link_text(prefix->arena, path), link)) {
        inspection->faults[index] = "is missing or is no longer the right link";
    }
    return true;
}

void tree_find_faults(const struct prefix *prefix, const struct tree *tree, enum scrutiny scrutiny,
                      unsigned jobs, struct faults *faults)
{
    struct arena *arena = prefix->arena;
    size_t count = tree->entries.count;
    struct inspection inspection = {.prefix = prefix,
                                    .tree = tree,
                                    .stamps = arena_alloc(arena, count * sizeof(time_t)),
                                    .faults = arena_alloc(arena, count * sizeof(char *))};
    struct map stamps = {0}; /* by owner */
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = tree->entries.items[i];
        bytes += entry->size;
        if (entry->type != ENTRY_FILE || !entry->stored || scrutiny == HASH_EVERYTHING)
            continue;
        time_t *stamp = map_obtain(arena, &stamps, entry->owner, sizeof *stamp);
        if (!*stamp)
            *stamp = store_stamp(prefix, store_name_of(arena, entry));
        inspection.stamps[i] = *stamp;
    }
    struct error never;

    inspection.progress = progress_start(prefix->sysroot->events, "Hashing", bytes);
    progress_finish(&inspection.progress, parallel_run(count, jobs, inspect, &inspection, &never));
    for (size_t i = 0; i < count; i++)
        if (inspection.faults[i])
            faults_add(arena, faults, prefix_public(prefix, tree->entries.items[i]->path),
                       inspection.faults[i]);
}
