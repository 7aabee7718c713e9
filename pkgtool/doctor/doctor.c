#include "pkgtool/doctor/doctor.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

void doctor_state(struct doctor *doctor, const char *subject, const char *format, ...)
{
    struct field *fact = NEW(doctor->arena, struct field);
    va_list args;
    va_start(args, format);
    *fact = (struct field){subject, text_vformat(doctor->arena, format, args)};
    va_end(args);
    LIST_ADD(doctor->arena, doctor->facts, fact);
}

void doctor_find(struct doctor *doctor, enum severity severity, const char *id, const char *hint,
                 const char *format, ...)
{
    struct finding *finding = NEW(doctor->arena, struct finding);
    va_list args;
    va_start(args, format);
    *finding = (struct finding){id, severity, text_vformat(doctor->arena, format, args), hint};
    va_end(args);
    FOR_EACH (earlier, doctor->findings)
        if (text_equal(earlier->message, finding->message))
            return;
    LIST_ADD(doctor->arena, doctor->findings, finding);
}

struct strings doctor_glob(struct arena *arena, const char *directory, const char *pattern)
{
    struct buffer full = buffer_new(arena);
    struct strings paths = {0};
    glob_t found = {0};
    for (const char *at = directory; at && *at; at++)
        buffer_printf(&full, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    buffer_printf(&full, "%s%s", text_ends(full.data, "/") ? "" : "/", pattern);
    if (directory && glob(full.data, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            LIST_ADD(arena, paths, text_copy(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

const char *doctor_quote(const struct doctor *doctor, const char *text)
{
    return text_shell_quote(doctor->arena, text);
}

const char *doctor_drop_from_path(const struct doctor *doctor, const char *directory)
{
    struct strings all = strings_split(doctor->arena, getenv("LD_LIBRARY_PATH"), ":;"), kept = {0};
    FOR_EACH (other, all)
        if (!text_equal(other, directory) &&
            !text_equal(other, text_format(doctor->arena, "%s/", directory)))
            LIST_ADD(doctor->arena, kept, other);
    return kept.count ? text_format(doctor->arena, "export LD_LIBRARY_PATH=%s",
                                    doctor_quote(doctor, strings_join(doctor->arena, kept, ":")))
                      : "unset LD_LIBRARY_PATH";
}
