#include "solver/overrule.h"

#include "common/base/text.h"

/* In the order of enum machine_field, and spelt as in a profile. */
static const char *const field_names[] = {"driver", "gpus", "glibc", "libraries",
                                          "system_packages"};

static unsigned field_named(const char *name)
{
    for (unsigned i = 0; i < COUNT_OF(field_names); i++)
        if (text_equal(name, field_names[i]))
            return 1U << i;
    return 0;
}

bool machine_fields_add(struct arena *arena, const char *names, unsigned *fields, struct error *err)
{
    struct strings words = strings_split(arena, names, ", ");
    if (!words.count)
        LIST_ADD(arena, words, "");
    FOR_EACH (word, words) {
        unsigned field = field_named(text_replace(arena, text_lower(arena, word), "-", "_"));
        if (!field)
            return error_fail(
                err, ERROR_USAGE, CAUSE("'%.100s' is not a field that can be ignored", word),
                HINT("--ignore takes one of %s",
                     strings_join(arena, machine_fields_names(arena, EVERY_FIELD), ", ")));
        *fields |= field;
    }
    return true;
}

struct strings machine_fields_names(struct arena *arena, unsigned fields)
{
    struct strings names = {0};
    for (unsigned i = 0; i < COUNT_OF(field_names); i++)
        if (fields & 1U << i)
            LIST_ADD(arena, names, field_names[i]);
    return names;
}

struct machine machine_without(const struct machine *machine, unsigned fields)
{
    struct machine rest = *machine;
    rest.ignored |= fields;
    if (fields & FIELD_DRIVER)
        rest.driver = rest.driver_cuda = NULL;
    if (fields & FIELD_GPUS)
        rest.gpus = (struct gpus){0};
    if (fields & FIELD_GLIBC)
        rest.glibc = NULL;
    if (fields & FIELD_LIBRARIES)
        rest.libraries = NULL;
    if (fields & FIELD_SYSTEM_PACKAGES)
        rest.packages = NULL;
    return rest;
}

bool hint_overruling(struct arena *arena, unsigned fields, struct error *err)
{
    error_extend_hint(err, "to overrule this machine's facts, add --ignore %s",
                      strings_join(arena, machine_fields_names(arena, fields), " --ignore "));
    return false;
}
