#include "common/binary/header_version.h"

#include "common/base/json.h"
#include "common/base/text.h"
#include "common/package/version.h"

enum { MOST_ALIASES = 4 };

static const char *macro_number(struct arena *arena, const char *text, const char *name)
{
    for (int step = 0; name && step <= MOST_ALIASES; step++) {
        const char *start = text_format(arena, "^[ \t]*#[ \t]*define[ \t]+%s[ \t(]+", name);
        const char *number = text_capture(arena, text, text_format(arena, "%s([0-9]+)", start));
        if (number)
            return number;
        name = text_capture(arena, text, text_format(arena, "%s([A-Za-z_][A-Za-z0-9_]*)", start));
    }
    return NULL;
}

const char *header_version(struct arena *arena, const char *text, const char *macros)
{
    struct strings names = strings_split(arena, macros, " "), numbers = {0};
    FOR_EACH (name, names) {
        const char *number = macro_number(arena, text, name);
        if (!number)
            return NULL;
        LIST_ADD(arena, numbers, number);
    }
    return strings_join(arena, numbers, ".");
}

const char *toolkit_version_in(struct arena *arena, const char *text)
{
    AUTO_JSON json_t *root = text ? json_loads(text, 0, NULL) : NULL;
    const char *version = root ? json_get_text(json_object_get(root, "cuda"), "version")
                               : text_capture(arena, text, "CUDA Version[ \t]+([0-9.]+)");
    return version_is_dotted(version, 2, 4) ? text_copy(arena, version) : NULL;
}
