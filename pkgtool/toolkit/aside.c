#include "pkgtool/toolkit/aside.h"

#include "common/base/path.h"
#include "common/system/disk.h"
#include "pkgtool/store/salvage.h"

const char *aside_path(const struct prefix *prefix, const char *path)
{
    return prefix_own(prefix, path_join(prefix->arena, "aside", path));
}

bool aside_list(const struct prefix *prefix, struct strings *paths, struct error *err)
{
    struct strings all;
    *paths = (struct strings){0};
    if (!file_walk(prefix->arena, aside_path(prefix, ""), &all, err))
        return false;
    FOR_EACH (path, all)
        if (file_type(aside_path(prefix, path)) != FILE_DIRECTORY)
            LIST_ADD(prefix->arena, *paths, path);
    return true;
}

static bool displace(const struct prefix *prefix, const char *file, const char *path,
                     struct error *err)
{
    const char *place = NULL;
    if (!salvage_keep(prefix, file, path, &place, err))
        return false;
    if (place)
        event_warn(prefix->sysroot->events,
                   "%s was replaced behind pkgtool's back; one version is kept as %s",
                   prefix_public(prefix, path), place);
    return true;
}

bool aside_keep(const struct prefix *prefix, const char *path, bool displaced, struct error *err)
{
    const char *file = prefix_public(prefix, path), *place = aside_path(prefix, path);
    if (!file_same(file, place) && (displaced || file_type(place) != FILE_ABSENT))
        return displace(prefix, file, path, err);
    return disk_link_durably(file, place, err);
}

bool aside_remove_placeholder(const struct prefix *prefix, const struct tree *tree,
                              const char *path, struct error *err)
{
    return map_get(&tree->by_path, path) ||
           disk_remove(prefix_in_tree(prefix, tree->number, path), err);
}

bool aside_add_placeholder(const struct prefix *prefix, const struct tree *tree, const char *path,
                           struct error *err)
{
    struct arena *arena = prefix->arena;
    const char *placeholder = prefix_in_tree(prefix, tree->number, path),
               *file = aside_path(prefix, path);
    const char *text = file_link_text(arena, file);
    if (map_get(&tree->by_path, path))
        return true;
    if (!text)
        return (file_same(file, placeholder) || disk_remove(placeholder, err)) &&
               disk_link_durably(file, placeholder, err);
    if (*text != '/') { /* it must lead where it led from its public place */
        const char *to_public = path_link_text(arena, path_join(arena, PREFIX_OWN "/tree", path),
                                               path_parent(arena, path));
        text = path_join(arena, to_public, text);
    }
    return disk_make_directories(path_parent(arena, placeholder), err) &&
           prefix_replace_link(prefix, text, placeholder, err);
}

bool aside_restore(const struct prefix *prefix, const char *path, bool may_replace,
                   struct error *err)
{
    const char *file = aside_path(prefix, path), *place = prefix_public(prefix, path);
    if (!may_replace && file_type(place) != FILE_ABSENT && !file_same(file, place))
        return displace(prefix, file, path, err);
    return disk_make_directories(path_parent(prefix->arena, place), err) &&
           disk_replace_hard_link(file, place, prefix_own(prefix, ""), err);
}

bool aside_forget(const struct prefix *prefix, const char *path, struct error *err)
{
    if (!disk_remove(aside_path(prefix, path), err))
        return false;
    while (*path) {
        path = path_parent(prefix->arena, path);
        if (!disk_remove_if_empty(aside_path(prefix, path), err))
            return false;
    }
    return true;
}
