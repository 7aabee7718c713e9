#include "common/package/without.h"

#include "common/base/text.h"

bool without_add(struct arena *arena, const char *text, struct strings *patterns, struct error *err)
{
    struct strings given =
        strings_split(arena, text_lower(arena, text_replace(arena, text, "_", "-")), ",");
    bool ok = given.count > 0;
    FOR_EACH (pattern, given) {
        ok &= text_made_of(pattern, LOWER_CASE DIGITS ".-*?");
        strings_add_once(arena, patterns, pattern);
    }
    return ok ||
           error_fail(err, ERROR_USAGE, CAUSE("'%.200s' is not a pattern of components", text),
                      HINT("write a name, or one with *, as in --without 'nsight*'"));
}

bool without_matches(struct arena *arena, struct strings patterns, const char *component,
                     struct strings *matched)
{
    if (!patterns.count)
        return false;
    const char *name = text_replace(arena, component, "_", "-");
    const char *forms[] = {
        name, text_or(text_after(name, "cuda-"), text_or(text_after(name, "lib"), name))};
    bool found = false;
    FOR_EACH (pattern, patterns) {
        for (size_t i = 0; i < COUNT_OF(forms); i++) {
            if (!text_glob(forms[i], pattern) &&
                !text_glob(forms[i], text_format(arena, "%s-*", pattern)))
                continue;
            found = true;
            if (matched)
                strings_add_once(arena, matched, pattern);
        }
    }
    return found;
}

bool without_needs_toolkit(struct error *err)
{
    return error_fail(err, ERROR_USAGE, CAUSE("--without needs a toolkit's pin"),
                      HINT("for example: cuda=12.8 --without nsight"));
}
