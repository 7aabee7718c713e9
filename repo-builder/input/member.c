#include "repo-builder/input/member.h"

#include "common/base/path.h"
#include "common/binary/elf.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_TEXT = 16 << 20, MOST_LINK_STEPS = 16 };

void members_add(struct arena *arena, struct members *to, const struct member *member,
                 const char *path)
{
    LIST_ADD_NEW(arena, *to, .path = path, .content = member->content, .link = member->link);
}

int member_compare(const void *left, const void *right)
{
    return strcmp(((const struct member *)left)->path, ((const struct member *)right)->path);
}

struct member *members_find(struct members members, const char *pattern)
{
    return LIST_FIND(member, members, text_glob(member->path, pattern));
}

struct map members_by_path(struct arena *arena, struct members members)
{
    struct map by_path = {0};
    FOR_EACH (member, members)
        map_put(arena, &by_path, member->path, member);
    return by_path;
}

struct members members_below(struct arena *arena, struct members members, const char *directory)
{
    struct members below = {0};
    FOR_EACH (member, members) {
        const char *rest = path_below(member->path, directory);
        if (rest && *rest)
            members_add(arena, &below, member, rest);
    }
    return below;
}

void members_add_below(struct arena *arena, struct members *to, const char *directory,
                       struct members members)
{
    FOR_EACH (member, members)
        members_add(arena, to, member, path_join(arena, directory, member->path));
}

struct strings members_top_directories(struct arena *arena, struct members members)
{
    struct strings names = {0};
    struct map seen = {0};
    FOR_EACH (member, members) {
        size_t length = strcspn(member->path, "/");
        const char *name = member->path[length] ? text_slice(arena, member->path, length) : NULL;
        if (name && map_add(arena, &seen, name))
            LIST_ADD(arena, names, name);
    }
    strings_sort(names);
    return names;
}

static bool is_desktop_metadata(const char *path)
{
    const char *name = path_name(path);
    return strstr(path, "__MACOSX/") || text_starts(name, "._") || text_equal(name, ".DS_Store") ||
           text_equal(name, "Thumbs.db") || text_equal(name, "desktop.ini") ||
           text_ends(name, ":Zone.Identifier") || text_starts(path, ".Trash") ||
           text_starts(path, "$RECYCLE.BIN/") || text_starts(path, "System Volume Information/");
}

struct members members_without_litter(struct arena *arena, struct members members)
{
    return LIST_WHERE(arena, member, members, !is_desktop_metadata(member->path));
}

struct content *members_follow(struct arena *arena, const struct map *by_path,
                               const struct member *member)
{
    for (int step = 0; member && member->link && step < MOST_LINK_STEPS; step++) {
        const char *target = path_link_target(arena, member->path, member->link);
        member = target ? map_get(by_path, target) : NULL;
    }
    return member ? member->content : NULL;
}

bool member_is_stray_link(const struct member *member, bool allow_absolute_links)
{
    if (!member->link || (allow_absolute_links && member->link[0] == '/'))
        return false;
    SCRATCH_ARENA(scratch);
    return !path_link_target(scratch, member->path, member->link);
}

bool members_check_parents(struct members members, struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct map by_path = members_by_path(scratch, members);
    FOR_EACH (member, members) {
        char *parent = text_copy(scratch, member->path);
        for (char *slash = strrchr(parent, '/'); slash; slash = strrchr(parent, '/')) {
            *slash = '\0';
            if (map_get(&by_path, parent))
                return error_set(err, ERROR_INPUT,
                                 "its member '%s' lies below '%s', which is no directory",
                                 member->path, parent);
        }
    }
    return true;
}

bool members_check(struct members members, struct error *err)
{
    FOR_EACH (member, members)
        if (member_is_stray_link(member, true))
            return error_set(err, ERROR_INPUT, "its link '%s' leaves the archive's root, for '%s'",
                             member->path, member->link);
    return members_check_parents(members, err);
}

bool member_read_text(struct arena *arena, const struct member *member, const char **text,
                      struct error *err)
{
    struct buffer bytes = {0};
    *text = NULL;
    if (!member || !member->content)
        return true;
    if (!extent_read(arena, member->content->extent, LARGEST_TEXT, &bytes, err))
        return false;
    *text = text_from_bytes(arena, bytes.data, bytes.size);
    return true;
}

/* Leaves an architecture that is known already. */
static bool find_architecture(struct arena *arena, struct members members, const char *name_start,
                              const char **architecture, struct error *err)
{
    FOR_EACH (member, members) {
        struct elf_facts *facts = NULL;
        if (*architecture || !member->content || !member->content->is_program ||
            !text_starts(path_name(member->path), name_start))
            continue;
        if (!elf_read(arena, member->content->extent, false, &facts, err))
            return false;
        *architecture = facts ? facts->architecture : NULL;
    }
    return true;
}

bool members_architecture(struct arena *arena, struct members members, const char **architecture,
                          struct error *err)
{
    *architecture = NULL;
    /* The CUDA runtime is asked first, since Nsight carries programs for other machines too. */
    return find_architecture(arena, members, "libcudart.so", architecture, err) &&
           find_architecture(arena, members, "", architecture, err);
}

/* What cannot be read becomes a member that fails when it is opened, so that it stops only an
 * import that needs it. */
static struct content *content_on_disk(struct arena *arena, const char *path)
{
    struct content *content = NEW(arena, struct content);
    if (!file_extent(path, &content->extent, ERROR_IGNORED))
        content->extent = (struct extent){.path = path, .offset = 0, .size = 1};
    return content;
}

static bool read_below(struct arena *arena, const char *top, const char *below,
                       struct members *members, struct error *err)
{
    SCRATCH_ARENA(scratch);
    struct strings names;
    if (!file_list_directory(scratch, path_join(scratch, top, below), &names, err))
        return false;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, below, name), *full = path_join(arena, top, path);
        struct member member = {.link = file_link_text(arena, full)};
        if (file_type(full) == FILE_DIRECTORY) {
            if (read_below(arena, top, path, members, err))
                continue;
            if (err->system_errno != EACCES)
                return false;
            member.content = content_on_disk(arena, full);
        }
        /* People link big downloads into a folder instead of copying them. */
        if (file_type_followed(full) == FILE_REGULAR &&
            (!member.link || !path_link_target(scratch, path, member.link)))
            member = (struct member){.content = content_on_disk(arena, full)};
        if (member.content || member.link)
            members_add(arena, members, &member, path);
    }
    return true;
}

bool members_read_directory(struct arena *arena, const char *directory, struct members *members,
                            struct error *err)
{
    return read_below(arena, directory, "", members, err);
}

uint64_t members_bytes(struct members members)
{
    uint64_t bytes = 0;
    FOR_EACH (member, members)
        bytes += member->content ? member->content->extent.size : 0;
    return bytes;
}
