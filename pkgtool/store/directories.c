#include "pkgtool/store/directories.h"

#include "common/base/path.h"

enum { MOST_LINK_STEPS = 16 };

enum file_type directories_foreign(const struct directories *directories, const char *path)
{
    const struct prefix *prefix = directories->prefix;
    /* Below one of our own links, whatever shows is ours too. */
    for (const char *above = path; *above; above = path_parent(prefix->arena, above)) {
        const struct entry *ours = tree_owned(directories->in_use, above);
        if (ours && (above == path || ours->type != ENTRY_DIRECTORY))
            return FILE_ABSENT;
    }
    enum file_type type =
        prefix_has_our_link(prefix, path) ? FILE_ABSENT : file_type(prefix_public(prefix, path));
    if (type != FILE_LINK || !directories->replacing)
        return type;
    const char *target = prefix_resolve(prefix, path);
    return target && file_type(prefix_public(prefix, target)) == FILE_DIRECTORY ? FILE_LINK
                                                                                : FILE_REGULAR;
}

static void add_link(struct directories *directories, const char *path, const char *target,
                     const char *owner)
{
    struct arena *arena = directories->prefix->arena;
    struct entry *link = NEW(arena, struct entry);
    *link = (struct entry){.type = ENTRY_DIRECTORY_LINK,
                           .path = path,
                           .target = target,
                           .owner = owner,
                           .is_foreign = !owner};
    map_put(arena, &directories->links, path, link);
    LIST_ADD(arena, directories->made, link);
    directories->resolved = (struct map){0};
}

static const char *resolve(struct directories *directories, const char *directory, int steps)
{
    const struct prefix *prefix = directories->prefix;
    const char *known = *directory ? map_get(&directories->resolved, directory) : "";
    if (known)
        return known;
    const char *path =
        path_join(prefix->arena, resolve(directories, path_parent(prefix->arena, directory), steps),
                  path_name(directory));
    if (!map_get(&directories->links, path) &&
        directories_foreign(directories, path) == FILE_LINK) {
        const char *target = prefix_resolve(prefix, path);
        if (target && !text_starts(target, PREFIX_OWN))
            add_link(directories, path, target, NULL);
        else
            directories->escape = path;
    }
    const struct entry *link = map_get(&directories->links, path);
    if (link && steps < MOST_LINK_STEPS)
        path = resolve(directories, link->target, steps + 1);
    map_put(prefix->arena, &directories->resolved, directory, path);
    return path;
}

const char *directories_resolve(struct directories *directories, const char *directory)
{
    return resolve(directories, directory, 0);
}

const char *directories_place(struct directories *directories, const char *path)
{
    struct arena *arena = directories->prefix->arena;
    return path_join(arena, resolve(directories, path_parent(arena, path), 0), path_name(path));
}

/* Many packages ship one link, and the first counts. Where a real directory has its name already,
 * the link is turned round, so that both names still lead to one place. */
static void want_link(struct directories *directories, const char *path, const char *target,
                      const char *owner)
{
    path = directories_place(directories, path);
    enum file_type present = directories_foreign(directories, path);
    if (present == FILE_DIRECTORY || present == FILE_LINK) {
        const char *real = directories_resolve(directories, path);
        path = directories_resolve(directories, target);
        target = real;
        if (!*path || directories_foreign(directories, path) != FILE_ABSENT)
            return;
    }
    if (!map_get(&directories->links, path) &&
        !path_below(directories_resolve(directories, target), path))
        add_link(directories, path, target, owner);
}

static struct map parents_in(struct arena *arena, struct parts parts)
{
    struct map parents = {0};
    map_put(arena, &parents, "", "");
    FOR_EACH (part, parts)
        FOR_EACH (entry, part->entries)
            for (const char *parent = path_parent(arena, entry->path); !map_get(&parents, parent);
                 parent = path_parent(arena, parent))
                map_put(arena, &parents, parent, parent);
    return parents;
}

/* With only a runtime installed, NVIDIA's packages give lib64 but not include. Both are made at
 * once, so that neither is a directory today and a link tomorrow. */
static void want_standard_links(struct directories *directories, struct parts parts)
{
    const struct prefix *prefix = directories->prefix;
    const char *target = NULL;
    struct strings present = {0};
    struct error ignored;
    FOR_EACH (part, parts)
        FOR_EACH (entry, part->entries)
            if (text_glob(entry->path, "targets/*/lib/libcudart.so*"))
                target = path_parent(prefix->arena, path_parent(prefix->arena, entry->path));
    if (!target && file_type(prefix_public(prefix, "targets")) == FILE_DIRECTORY &&
        directories_foreign(directories, "lib64") == FILE_ABSENT &&
        file_list_directory(prefix->arena, prefix_public(prefix, "targets"), &present, &ignored) &&
        present.count == 1 && directories_foreign(directories, "targets") == FILE_DIRECTORY)
        target = path_join(prefix->arena, "targets", present.items[0]);
    if (!target)
        return;
    const char *owner = parts.items[0]->package->name;
    want_link(directories, "lib64", path_join(prefix->arena, target, "lib"), owner);
    want_link(directories, "include", path_join(prefix->arena, target, "include"), owner);
}

struct directories directories_plan(const struct prefix *prefix, const struct tree *in_use,
                                    bool replacing, struct parts parts, struct map *link_entries)
{
    struct directories directories = {.prefix = prefix, .in_use = in_use, .replacing = replacing};
    struct map parents = parents_in(prefix->arena, parts);
    FOR_EACH (part, parts) {
        FOR_EACH (entry, part->entries) {
            if (entry->type != ENTRY_LINK ||
                !(map_get(&parents, entry->target) || text_glob(entry->target, "targets/*/lib") ||
                  text_glob(entry->target, "targets/*/include")))
                continue;
            map_put(prefix->arena, link_entries, entry->path, entry);
            want_link(&directories, entry->path, entry->target, part->package->name);
        }
    }
    want_standard_links(&directories, parts);
    return directories;
}
