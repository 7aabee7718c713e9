#include "pkgtool/store/tree.h"

#include "common/base/path.h"
#include "common/package/version.h"
#include "common/system/disk.h"

#include <string.h>

#define PINS_FILE ".pkgtool-pins"
#define REPLACES_FILE ".pkgtool-replaces"

const struct entry *tree_owned(const struct tree *tree, const char *path)
{
    const struct entry *entry = map_get(&tree->by_path, path);
    return entry && entry->owner ? entry : NULL;
}

const struct package *tree_find_unlinked(const struct tables *tables, const struct tree *tree,
                                         struct packages packages)
{
    FOR_EACH (package, packages) {
        bool linked = package->role != ROLE_RUNTIME || !tables_family(tables, package->family);
        for (size_t i = 0; !linked && i < tree->entries.count; i++)
            linked = tree->entries.items[i]->soname &&
                     text_equal(tree->entries.items[i]->owner, package->name);
        if (!linked)
            return package;
    }
    return NULL;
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

static bool write_text(const struct prefix *prefix, int64_t number, const char *name,
                       const char *text, struct error *err)
{
    const char *path = prefix_in_tree(prefix, number, name);
    return text_equal(file_read_optional(prefix->arena, path), text) ||
           disk_replace_file(path, text, strlen(text), err);
}

bool tree_write_pins(const struct prefix *prefix, const struct toolkit_state *state,
                     struct error *err)
{
    struct buffer text = buffer_new(prefix->arena);
    FOR_EACH (pin, state->pins)
        buffer_printf(&text, "%s\n", pin->text);
    return write_text(prefix, state->tree, PINS_FILE, text.data, err);
}

/* The list goes last: a tree that has it is whole. */
bool tree_describe(const struct prefix *prefix, const struct tree *tree,
                   const struct toolkit_state *state, struct error *err)
{
    return (!tree->replaces || write_text(prefix, tree->number, REPLACES_FILE, "", err)) &&
           tree_write_pins(prefix, state, err) &&
           write_text(prefix, tree->number, RECORDS_FILE,
                      packages_text(prefix->arena, state->packages), err) &&
           write_text(prefix, tree->number, LIST_FILE, file_list_text(prefix->arena, tree->entries),
                      err);
}

bool tree_write(const struct prefix *prefix, const struct tree *tree,
                const struct toolkit_state *state, struct error *err)
{
    struct strings directories = {0};
    if (!disk_make_directories(prefix_in_tree(prefix, tree->number, ""), err))
        return false;
    FOR_EACH (entry, tree->entries) {
        if (!write_entry(prefix, tree, entry, err))
            return false;
        if (entry->type == ENTRY_DIRECTORY)
            LIST_ADD(prefix->arena, directories, prefix_in_tree(prefix, tree->number, entry->path));
    }
    return disk_sync_all(directories, err) && tree_describe(prefix, tree, state, err);
}

static bool mend_entry(const struct prefix *prefix, const struct tree *tree,
                       const struct entry *entry, const struct map *sound, struct error *err)
{
    const char *path = prefix_in_tree(prefix, tree->number, entry->path),
               *text = tree_link_text(prefix, tree, entry);
    if (entry->type == ENTRY_DIRECTORY)
        return disk_make_directories(path, err);
    if (text)
        return text_equal(file_link_text(prefix->arena, path), text) ||
               prefix_replace_link(prefix, text, path, err);
    const char *stored = store_path(prefix, entry->source);
    return !map_get(sound, text_slice(prefix->arena, entry->source, strcspn(entry->source, "/"))) ||
           file_same(stored, path) ||
           disk_replace_hard_link(stored, path, prefix_own(prefix, ""), err);
}

bool tree_mend(const struct prefix *prefix, const struct tree *tree, const struct map *sound,
               struct error *err)
{
    if (!disk_make_directories(prefix_in_tree(prefix, tree->number, ""), err))
        return false;
    FOR_EACH (entry, tree->entries)
        if (!mend_entry(prefix, tree, entry, sound, err))
            return false;
    return true;
}

bool tree_read(const struct prefix *prefix, int64_t number, struct tree *tree, struct error *err)
{
    const char *path = prefix_in_tree(prefix, number, LIST_FILE);
    char *text = NULL;
    *tree = (struct tree){.number = number,
                          .replaces = file_type(prefix_in_tree(prefix, number, REPLACES_FILE)) !=
                                      FILE_ABSENT};
    if (number && (!file_read(prefix->arena, path, LARGEST_FILE_LIST, &text, NULL, err) ||
                   !file_list_parse(prefix->arena, text, &tree->entries, err))) {
        if (err->kind == ERROR_INPUT || file_type(path) == FILE_ABSENT)
            error_set(err, ERROR_VERIFICATION, "%s is missing or damaged", path);
        return error_hint(err, "'pkgtool check --repair' mends the generation in use");
    }
    map_reserve(prefix->arena, &tree->by_path, tree->entries.count);
    FOR_EACH (entry, tree->entries)
        map_put(prefix->arena, &tree->by_path, entry->path, entry);
    return true;
}

bool tree_read_state(const struct prefix *prefix, struct toolkit_state *state, struct error *err)
{
    struct arena *arena = prefix->arena;
    const char *pins = file_read_optional(arena, prefix_in_tree(prefix, state->tree, PINS_FILE));
    char *text = NULL;
    size_t size = 0;
    return file_read(arena, prefix_in_tree(prefix, state->tree, RECORDS_FILE), LARGEST_FILE_LIST,
                     &text, &size, err) &&
           packages_parse(arena, text, size, &state->packages, err) &&
           pins_parse(arena, strings_split(arena, pins, "\n"), &state->pins, err);
}

static bool names_in_use(const struct prefix *prefix, struct strings trees, struct map *names,
                         struct error *err)
{
    FOR_EACH (number, trees) {
        struct toolkit_state state = {.tree = (int64_t)version_component(number, 0)};
        if (!tree_read_state(prefix, &state, err))
            return false;
        FOR_EACH (package, state.packages)
            map_put(prefix->arena, names, store_name(prefix, package), package);
    }
    return true;
}

/* Renamed first, so that no half of a tree is ever found under a number. */
bool tree_delete(const struct prefix *prefix, int64_t number, struct error *err)
{
    const char *path = prefix_in_tree(prefix, number, ""), *trash = prefix_own(prefix, "trash");
    return file_type(path) == FILE_ABSENT ||
           (disk_remove_tree(trash, err) && disk_rename(path, trash, err) &&
            disk_sync(prefix_own(prefix, ""), err));
}

bool tree_clear_away(const struct prefix *prefix, struct error *err)
{
    struct strings trees, stored;
    struct map needed = {0};
    struct error unreadable;
    if (!disk_remove_tree(prefix_own(prefix, "trash"), err) ||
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
