#include "pkgtool/toolkit/strangers.h"

#include "common/base/path.h"
#include "common/package/elf.h"

#include <string.h>

const char *public_link_text(const struct prefix *prefix, const struct entry *entry)
{
    return entry->type == ENTRY_DIRECTORY_LINK
               ? path_link_text(prefix->arena, entry->path, entry->source)
               : prefix_link_text(prefix, entry->path);
}

bool is_disposable_link(const struct prefix *prefix, const char *path, const struct entry *entry)
{
    struct arena *arena = prefix->arena;
    const char *text = file_link_text(arena, prefix_public(prefix, path));
    if (!text)
        return false;
    return text_equal(text, prefix_link_text(prefix, path)) ||
           (entry && text_equal(text, public_link_text(prefix, entry))) ||
           (entry && !strchr(text, '/') && strstr(path_name(path), ".so.") &&
            prefix_has_our_link(prefix, path_join(arena, path_parent(arena, path), text)));
}

static void add_family(struct hiding *hiding, const struct family_facts *family)
{
    struct arena *arena = hiding->prefix->arena;
    FOR_EACH (soname, hiding->sonames) {
        const char *major = text_after(soname, text_format(arena, "%s.so.", family->library));
        if (!major)
            continue;
        LIST_ADD(arena, hiding->library_patterns,
                 text_format(arena, "%s_*.so.%s", family->library, major));
        LIST_ADD(arena, hiding->library_patterns,
                 text_format(arena, "%s_*.so.%s.*", family->library, major));
    }
    struct strings headers = strings_split(arena, family->version_header, " ");
    bool has_headers = false;
    FOR_EACH (header, headers)
        has_headers |= tree_owned(hiding->tree, path_join(arena, hiding->headers, header)) != NULL;
    if (!has_headers)
        return;
    /* Not cudnn_frontend*.h, nor plugins such as libnccl-net.so: those are other products. */
    const char *stem = text_or(text_after(family->library, "lib"), family->library);
    LIST_ADD(arena, hiding->header_patterns, text_format(arena, "%s_[!f]*.h", stem));
    LIST_ADD(arena, hiding->library_patterns, text_format(arena, "%s_*.so", family->library));
    LIST_ADD(arena, hiding->library_patterns, text_format(arena, "%s_*.a", family->library));
}

struct hiding hiding_of(const struct prefix *prefix, const struct tree *tree)
{
    struct arena *arena = prefix->arena;
    struct hiding hiding = {prefix, tree, tree_directory(tree, "lib64"),
                            tree_directory(tree, "include")};
    FOR_EACH (entry, tree->entries) {
        if (!entry->soname)
            continue;
        LIST_ADD(arena, hiding.sonames, entry->soname);
        LIST_ADD(arena, hiding.library_patterns, text_format(arena, "%s.*", entry->soname));
    }
    FOR_EACH (family, prefix->context->tables->families)
        add_family(&hiding, family);
    return hiding;
}

bool hiding_covers(const struct hiding *hiding, const char *path, const char *location)
{
    SCRATCH_ARENA(scratch);
    const char *directory = path_parent(scratch, path), *name = path_name(path);
    if (tree_owned(hiding->tree, path))
        return true;
    if (text_equal(directory, hiding->headers) && patterns_match(hiding->header_patterns, name))
        return true;
    if (!text_equal(directory, hiding->libraries))
        return false;
    if (patterns_match(hiding->library_patterns, name))
        return true;
    /* ldconfig goes by the soname inside a file, whatever it has been renamed to. */
    const struct elf_facts *facts = strstr(name, ".so") && file_type(location) == FILE_REGULAR
                                        ? elf_read_optional(scratch, location)
                                        : NULL;
    return facts && facts->soname && strings_contain(hiding->sonames, facts->soname);
}

static bool is_stranger(const struct hiding *hiding, const struct tree *other, const char *path)
{
    const struct prefix *prefix = hiding->prefix;
    const struct entry *coming = tree_owned(hiding->tree, path), *going = tree_owned(other, path);
    if (prefix_has_our_link(prefix, path))
        return false;
    enum file_type type = file_type(prefix_public(prefix, path));
    const char *directory = path_parent(prefix->arena, path);
    /* What shows through a link that is about to become a directory is not at this path. */
    return type != FILE_ABSENT && type != FILE_DIRECTORY &&
           text_equal(prefix_resolve(prefix, directory), directory) &&
           !is_disposable_link(prefix, path, coming) && !is_disposable_link(prefix, path, going) &&
           hiding_covers(hiding, path, prefix_public(prefix, path));
}

bool strangers_find(const struct hiding *hiding, const struct tree *other, struct strings *paths,
                    struct error *err)
{
    const struct prefix *prefix = hiding->prefix;
    const char *directories[] = {hiding->libraries, hiding->headers};
    *paths = (struct strings){0};
    FOR_EACH (entry, hiding->tree->entries)
        if (entry->owner && entry->type != ENTRY_DIRECTORY &&
            is_stranger(hiding, other, entry->path))
            LIST_ADD(prefix->arena, *paths, entry->path);
    for (size_t i = 0; hiding->tree->entries.count && i < COUNT_OF(directories); i++) {
        struct strings names;
        if (!file_list_directory(prefix->arena, prefix_public(prefix, directories[i]), &names, err))
            return false;
        FOR_EACH (name, names) {
            const char *path = path_join(prefix->arena, directories[i], name);
            if (!tree_owned(hiding->tree, path) && is_stranger(hiding, other, path))
                strings_add_once(prefix->arena, paths, path);
        }
    }
    strings_sort(*paths);
    return true;
}
