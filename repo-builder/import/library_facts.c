#include "repo-builder/import/library_facts.h"

#include "common/base/path.h"
#include "common/base/text.h"
#include "common/binary/header_version.h"
#include "common/package/version.h"

#include <string.h>

enum { WINDOW_BYTES = 1 << 20, LONGEST_MATCH = 64 };

bool library_version(struct arena *arena, const struct family_facts *family, struct members members,
                     const char **version, struct error *err)
{
    struct strings headers = strings_split(arena, family->version_header, " ");
    *version = NULL;
    FOR_EACH (header, headers) {
        const char *stem = text_slice(arena, header, strlen(header) - strlen(".h")), *text = NULL;
        const struct member *member = members_find(members, path_join(arena, "include", header));
        if (!member)
            member = members_find(members, text_format(arena, "include/%s_v[0-9]*.h", stem));
        if (!member_read_text(arena, member, &text, err))
            return false;
        *version = text ? header_version(arena, text, family->version_macros) : NULL;
        if (*version)
            return true;
    }
    const char *start = text_format(arena, "lib64/%s.so.", family->library);
    FOR_EACH (member, members)
        if (version_is_dotted(text_after(member->path, start), 3, 4))
            *version = text_after(member->path, start);
    return true;
}

static const char *search_window(struct arena *arena, const char *banner, const char *data,
                                 size_t size)
{
    const struct {
        const char *start, *pattern; /* the pattern is for what follows the start */
    } clues[] = {
        {.start = banner, .pattern = "^[0-9.]+\\+cuda([0-9]+\\.[0-9]+)"},
        {.start = "libcublasLt.so.", .pattern = "^(1[2-9]|[2-9][0-9])$"},
        {.start = "libnvrtc.so.", .pattern = "^(1[2-9]|[2-9][0-9])$"},
    };
    for (size_t i = 0; i < COUNT_OF(clues); i++) {
        if (!clues[i].start || !*clues[i].start)
            continue;
        size_t length = strlen(clues[i].start);
        for (const char *at = data;
             (at = memmem(at, size - (size_t)(at - data), clues[i].start, length)); at += length) {
            const char *found = text_capture(
                arena, text_slice(arena, at + length, strnlen(at + length, LONGEST_MATCH)),
                clues[i].pattern);
            if (found)
                return found;
        }
    }
    return NULL;
}

bool library_cuda(struct arena *arena, const struct family_facts *family, struct members members,
                  const char **cuda, struct error *err)
{
    *cuda = NULL;
    FOR_EACH (member, members) {
        if (!member->content || !member->content->is_program)
            continue;
        for (struct extent left = member->content->extent; !*cuda;) {
            SCRATCH_ARENA(scratch);
            char *data = NULL;
            size_t size = 0;
            if (!extent_read(scratch, left, WINDOW_BYTES + LONGEST_MATCH, &data, &size, err))
                return false;
            *cuda = text_copy(arena, search_window(scratch, family->banner, data, size));
            if (left.size <= WINDOW_BYTES)
                break;
            left.offset += WINDOW_BYTES;
            left.size -= WINDOW_BYTES;
        }
    }
    return true;
}
