#include "pkgtool/verify/arguments.h"

#include "common/base/path.h"
#include "common/base/text.h"

void arguments_add(struct probe_arguments *arguments, const char *option, const char *value)
{
    LIST_ADD(arguments->arena, arguments->list,
             text_format(arguments->arena, "--%s=%s", option, value));
}

void arguments_add_flag(struct probe_arguments *arguments, const char *flag)
{
    LIST_ADD(arguments->arena, arguments->list, text_format(arguments->arena, "--%s", flag));
}

void arguments_add_family(struct probe_arguments *arguments, const struct family_facts *family,
                          struct build build)
{
    arguments_add(arguments, "library", family->name);
    arguments_add(arguments, "title", family->title);
    arguments_add(arguments, "path", build.path);
    arguments_add(arguments, "version-call", family->version_call.name);
    arguments_add(arguments, "version-form", family->version_call.form);
    if (family->version_call.may_lack)
        arguments_add_flag(arguments, "may-lack-call");
    if (build.version)
        arguments_add(arguments, "version", build.version);
    if (build.variant)
        arguments_add(arguments, "variant", build.variant->title);
    FOR_EACH (check, family->part_checks)
        arguments_add(arguments, "part-check",
                      text_format(arguments->arena, "%s=%s", check->name, check->value));
}

void arguments_add_files(struct probe_arguments *arguments, const struct family_facts *family,
                         struct strings files)
{
    FOR_EACH (file, files)
        arguments_add(arguments, family_loads_late(family, path_name(file)) ? "may-load" : "load",
                      file);
}
