#include "pkgtool/doctor/doctor.h"

#include <stdlib.h>

void doctor_state(struct doctor *doctor, const char *subject, const char *format, ...)
{
    struct field *fact = NEW(doctor->arena, struct field);
    va_list args;
    va_start(args, format);
    *fact = (struct field){.name = subject, .value = text_vformat(doctor->arena, format, args)};
    va_end(args);
    LIST_ADD(doctor->arena, doctor->facts, fact);
}

void doctor_find(struct doctor *doctor, enum severity severity, const char *id, const char *hint,
                 const char *format, ...)
{
    struct finding *finding = NEW(doctor->arena, struct finding);
    va_list args;
    va_start(args, format);
    *finding = (struct finding){.id = id,
                                .severity = severity,
                                .message = text_vformat(doctor->arena, format, args),
                                .hint = hint};
    va_end(args);
    FOR_EACH (earlier, doctor->findings)
        if (text_equal(earlier->message, finding->message))
            return;
    LIST_ADD(doctor->arena, doctor->findings, finding);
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
