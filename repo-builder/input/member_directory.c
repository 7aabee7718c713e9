/* Lists a folder on the disk as members, so that importers treat it like an unpacked archive. */
#include "repo-builder/input/member.h"

#include "common/base/path.h"

#include <errno.h>

/* What cannot be read becomes a member that fails when it is opened, so that it stops only an
 * import that needs it. */
static struct content *content_on_disk(struct arena *arena, const char *path)
{
    struct content *content = NEW(arena, struct content);
    struct error ignored;
    if (!file_extent(path, &content->extent, &ignored))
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
            LIST_ADD(arena, *members, member_moved(arena, &member, path));
    }
    return true;
}

bool members_read_directory(struct arena *arena, const char *directory, struct members *members,
                            struct error *err)
{
    return read_below(arena, directory, "", members, err);
}
