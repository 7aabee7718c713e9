#include "common/cli/audit.h"

#include "common/base/text.h"
#include "common/system/login.h"

#include <syslog.h>
#include <unistd.h>

void audit_log(const char *program, const struct invocation *call, const struct error *err)
{
    struct arena *arena = call->arena;
    const json_t *generation = json_object_get(call->ui->result, "generation");
    struct buffer line = buffer_new(arena);
    buffer_printf(&line, "user=%s uid=%u result=%s", text_shell_quote(arena, login_name(arena)),
                  getuid(), err ? error_kind_name(err->kind) : "ok");
    if (generation)
        buffer_printf(&line, " generation=%" JSON_INTEGER_FORMAT, json_integer_value(generation));
    buffer_printf(&line, " command: %s", call->command_line);
    struct strings notes = json_to_strings(arena, json_object_get(call->ui->result, "notes"));
    FOR_EACH (note, notes)
        buffer_printf(&line, "; note: %s", note);
    if (err)
        buffer_printf(&line, "; error: %s", err->message);
    openlog(program, LOG_PID, LOG_USER);
    syslog(err ? LOG_WARNING : LOG_NOTICE, "%s",
           text_printable(arena, text_replace(arena, line.data, "\n", " ")));
    closelog();
}
