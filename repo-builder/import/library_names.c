#include "repo-builder/import/library_names.h"

#include "common/package/version.h"

#include <string.h>

#define NUMBER "([0-9]+(\\.[0-9]+)*)"

enum { MOST_GROUPS = 8 };

static const char *const placeholders[] = {"{version}", "{revision}", "{cuda}"};

static const char *expression_of(struct arena *arena, const char *form)
{
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        form = text_replace(arena, form, placeholders[i], NUMBER);
    return form;
}

/* What a placeholder matched, or NULL. Its group follows all those that open before it. */
static const char *value_of(struct arena *arena, const char *form, const char *placeholder,
                            const char **groups)
{
    const char *at = strstr(form, placeholder);
    if (!at)
        return NULL;
    size_t group = 0;
    for (const char *before = expression_of(arena, text_slice(arena, form, (size_t)(at - form)));
         *before; before++)
        group += *before == '(';
    return group < MOST_GROUPS ? groups[group] : NULL;
}

static bool read_family_name(struct arena *arena, const struct input *input,
                             struct library_set *set)
{
    FOR_EACH (form, set->family->archive_names) {
        const char *groups[MOST_GROUPS] = {0};
        if (!input_name_matches(arena, input, expression_of(arena, form), groups, MOST_GROUPS))
            continue;
        set->version = value_of(arena, form, "{version}", groups);
        set->revision = value_of(arena, form, "{revision}", groups);
        set->cuda = value_of(arena, form, "{cuda}", groups);
        return true;
    }
    return false;
}

void library_names_read(struct arena *arena, const struct input *input, struct library_set *set)
{
    if (!read_family_name(arena, input, set)) {
        /* Every family may be named as NVIDIA's redistributable archives are. */
        set->version = input_name_capture(arena, input, "-linux-[a-z0-9_]+-" NUMBER);
        set->cuda = input_name_capture(arena, input, "[0-9][_+]cuda" NUMBER);
    }
    if (set->cuda)
        set->cuda = version_head(arena, set->cuda, 2);
    FOR_EACH (expression, set->family->jetson_names)
        set->for_jetson |= input_name_matches(arena, input, expression, NULL, 0);
}
