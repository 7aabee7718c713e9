#include "pkgtool/store/tree.h"

#include "common/system/disk.h"
#include "pkgtool/store/salvage.h"

/* Keeps what is at an entry's place unless it is a copy of `original`, and removes a directory. */
static bool make_room(const struct prefix *prefix, const char *path, const char *original,
                      const struct entry *entry, struct error *err)
{
    return salvage_differences(prefix, path, original, entry->path, err) &&
           (file_type(path) != FILE_DIRECTORY || disk_remove_tree(path, err));
}

static bool mend_entry(const struct prefix *prefix, const struct tree *tree,
                       const struct entry *entry, const struct map *sound, struct error *err)
{
    const char *path = prefix_in_tree(prefix, tree->number, entry->path),
               *text = tree_link_text(prefix, tree, entry);
    if (entry->type == ENTRY_DIRECTORY)
        return file_type(path) == FILE_DIRECTORY ||
               (make_room(prefix, path, "", entry, err) && disk_remove(path, err) &&
                disk_make_directories(path, err));
    if (text) {
        const char *target = map_get(&tree->by_path, entry->target)
                                 ? prefix_in_tree(prefix, tree->number, entry->target)
                                 : prefix_public(prefix, entry->target);
        return text_equal(file_link_text(prefix->arena, path), text) ||
               (make_room(prefix, path, target, entry, err) &&
                prefix_replace_link(prefix, text, path, err));
    }
    const char *stored = store_path(prefix, entry->stored);
    return !map_get(sound, store_name_of(prefix->arena, entry)) ||
           file_same(stored, tree_file(prefix, tree, entry)) ||
           (make_room(prefix, path, stored, entry, err) &&
            (file_is_on_overlay(stored)
                 ? prefix_replace_link(prefix, tree_store_link_text(prefix, entry), path, err)
                 : disk_replace_hard_link(stored, path, prefix_own(prefix, ""), err)));
}

bool tree_mend(const struct prefix *prefix, const struct tree *tree, const struct map *sound,
               struct error *err)
{
    if (!prefix_make_tree(prefix, tree->number, err))
        return false;
    /* Links go first: a copy in place of one is compared with its target as that was copied. */
    for (int files = 0; files <= 1; files++)
        FOR_EACH (entry, tree->entries)
            if ((entry->type == ENTRY_FILE) == files &&
                !mend_entry(prefix, tree, entry, sound, err))
                return false;
    return true;
}
