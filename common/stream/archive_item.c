#include "common/stream/archive_item.h"

#include "common/base/path.h"

#include <string.h>
#include <sys/stat.h>

enum { LONGEST_PATH = 1024, LONGEST_NAME = 255 };

const char *archive_flaw_text(unsigned flaws)
{
    static const struct {
        enum item_flaw flaw;
        const char *text;
    } texts[] = {
        {.flaw = FLAW_CLIMBS, .text = "leaves the archive's root"},
        {.flaw = FLAW_CONTROL_CHARACTER, .text = "has a control character in its name"},
        {.flaw = FLAW_LONG_NAME, .text = "has a name past the limit on length"},
        {.flaw = FLAW_UNREADABLE_NAME, .text = "has a name that cannot be read"},
        {.flaw = FLAW_UNUSABLE_TARGET, .text = "is a link with an unusable target"},
        {.flaw = FLAW_SPECIAL, .text = "is a device, FIFO or socket"},
        {.flaw = FLAW_ABSOLUTE, .text = "has an absolute name, which leaves the archive's root"},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        if (flaws & texts[i].flaw)
            return texts[i].text;
    return "is setuid or setgid";
}

bool archive_refuse(const struct archive_item *item, struct error *err)
{
    return error_fail(err, ERROR_INPUT,
                      CAUSE("its member '%.200s' %s", item->path, archive_flaw_text(item->flaws)),
                      HINT("NVIDIA's downloads hold nothing like it; get the file again from a "
                           "source that you trust"));
}

/* Always gives a name that a message can show. Whether it may be used as a path is in `flaws`. */
static const char *clean_name(struct arena *arena, const char *name, unsigned *flaws)
{
    if (!name) {
        *flaws |= FLAW_UNREADABLE_NAME;
        return "?";
    }
    struct strings parts = strings_split(arena, name, "/");
    bool too_long = strlen(name) > LONGEST_PATH;
    FOR_EACH (part, parts)
        too_long |= strlen(part) > LONGEST_NAME;
    *flaws |= (*name == '/' ? FLAW_ABSOLUTE : 0) | (too_long ? FLAW_LONG_NAME : 0) |
              (text_has_control(name) ? FLAW_CONTROL_CHARACTER : 0);
    name += strspn(name, "/");
    if (!strings_contain(parts, ".."))
        return path_clean(arena, name);
    *flaws |= FLAW_CLIMBS;
    return name;
}

void archive_item_describe(struct arena *arena, struct archive_entry *entry,
                           struct archive_item *item)
{
    mode_t type = archive_entry_filetype(entry);
    item->path = clean_name(arena, archive_entry_pathname(entry), &item->flaws);
    item->mode = archive_entry_perm(entry);
    item->size = archive_entry_size(entry) > 0 ? (uint64_t)archive_entry_size(entry) : 0;
    if (type != AE_IFDIR && item->mode & (S_ISUID | S_ISGID))
        item->flaws |= FLAW_SETUID;
    if (archive_entry_hardlink(entry)) {
        item->type = ITEM_HARD_LINK;
        item->link = clean_name(arena, archive_entry_hardlink(entry), &item->flaws);
    } else if (type == AE_IFLNK) {
        item->type = ITEM_SYMLINK;
        item->link = text_or(archive_entry_symlink(entry), "");
        if (!*item->link || text_has_control(item->link) || strlen(item->link) > LONGEST_PATH)
            item->flaws |= FLAW_UNUSABLE_TARGET;
    } else {
        item->type = type == AE_IFDIR ? ITEM_DIRECTORY : ITEM_FILE;
        /* Members of an ar archive that binutils wrote have no type. */
        if (type != AE_IFDIR && type != AE_IFREG && type != 0)
            item->flaws |= FLAW_SPECIAL;
    }
}
