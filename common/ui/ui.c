#include "common/ui/ui.h"

#include "common/base/text.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define RED "\033[1;31m"
#define YELLOW "\033[1;33m"
#define BOLD "\033[1m"

bool ui_is_terminal(int fd)
{
    return isatty(fd) && !text_equal(getenv("TERM"), "dumb");
}

size_t ui_width(int fd)
{
    struct winsize size;
    if (!isatty(fd))
        return SIZE_MAX;
    return ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col >= 20 ? size.ws_col : 80;
}

void ui_start(struct ui *ui)
{
    *ui = (struct ui){.result = json_object(), .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void ui_clear_progress(struct ui *ui)
{
    if (ui->progress_on_screen)
        fputs("\r\033[K", stderr);
    ui->progress_on_screen = false;
}

static void write_line(struct ui *ui, FILE *stream, const char *colour, const char *label,
                       const char *text)
{
    SCRATCH_ARENA(scratch);
    bool coloured = *label && ui_is_terminal(fileno(stream)) && !*text_or(getenv("NO_COLOR"), "");
    pthread_mutex_lock(&ui->mutex);
    ui_clear_progress(ui);
    if (stream == stderr)
        fflush(stdout);
    fprintf(stream, "%s%s%s%s\n", coloured ? colour : "", label, coloured ? "\033[0m" : "",
            text_printable(scratch, text));
    pthread_mutex_unlock(&ui->mutex);
}

#define FORMAT_ARGUMENTS(text)                                                                     \
    SCRATCH_ARENA(scratch);                                                                        \
    va_list args;                                                                                  \
    va_start(args, format);                                                                        \
    const char *(text) = text_vformat(scratch, format, args);                                      \
    va_end(args)

void ui_print(struct ui *ui, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    if (!ui->json)
        write_line(ui, stdout, "", "", text);
}

void ui_say(struct ui *ui, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    if (!ui->json && !ui->quiet)
        write_line(ui, stdout, "", "", text);
}

static void remember(struct ui *ui, const char *key, const char *text)
{
    pthread_mutex_lock(&ui->mutex);
    json_array_append_new(ui_array(ui, key), json_text(text));
    pthread_mutex_unlock(&ui->mutex);
}

void ui_note(struct ui *ui, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    remember(ui, "notes", text);
    if (!ui->quiet)
        write_line(ui, stderr, BOLD, "note: ", text);
}

void ui_warn(struct ui *ui, const char *format, ...)
{
    FORMAT_ARGUMENTS(text);
    remember(ui, "warnings", text);
    write_line(ui, stderr, YELLOW, "warning: ", text);
}

bool ui_confirm(struct ui *ui, const char *question)
{
    char answer[16];
    if (!isatty(STDIN_FILENO) || !isatty(STDERR_FILENO))
        return false;
    write_line(ui, stderr, "", "", question);
    fputs("[y/N] ", stderr);
    /* Unlike a read, this wait ends on Ctrl-C. */
    return poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, -1) > 0 &&
           fgets(answer, sizeof answer, stdin) &&
           (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0);
}

void ui_set(struct ui *ui, const char *key, json_t *value)
{
    json_object_set_new(ui->result, key, value);
}

json_t *ui_array(struct ui *ui, const char *key)
{
    if (!json_object_get(ui->result, key))
        ui_set(ui, key, json_array());
    return json_object_get(ui->result, key);
}

int ui_finish(struct ui *ui, const struct error *err)
{
    SCRATCH_ARENA(scratch);
    int status = 0;
    if (err) {
        status = err->kind ? (int)err->kind : ERROR_SYSTEM;
        json_t *object = json_object();
        json_set_text(object, "kind", error_kind_name((enum error_kind)status));
        json_set_text(object, "message", err->message);
        json_set_text(object, "hint", err->hint);
        ui_set(ui, "error", object);
        bool failed = err->kind != ERROR_INCOMPLETE;
        write_line(ui, stderr, failed ? RED : YELLOW,
                   failed ? "error: " : "warning: ", err->message);
        if (err->hint[0])
            write_line(ui, stderr, BOLD, "hint: ", err->hint);
    }
    if (ui->json)
        puts(json_to_text(scratch, ui->result));
    json_decref(ui->result);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !status) {
        fputs("error: cannot write to standard output\n", stderr);
        status = ERROR_SYSTEM;
    }
    return status;
}
