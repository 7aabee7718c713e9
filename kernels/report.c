#include "kernels/report.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

enum { REPORT_FD = 3, LONGEST_TEXT = 2048 };

void report_line(const char *format, ...)
{
    static int fd = -1;
    if (fd < 0) /* when it is run by hand, there is no pipe */
        fd = fcntl(REPORT_FD, F_GETFD) < 0 ? STDOUT_FILENO : REPORT_FD;
    va_list args;
    va_start(args, format);
    vdprintf(fd, format, args);
    va_end(args);
    dprintf(fd, "\n");
}

/* Control characters become spaces, so that a library's message cannot break the line's fields. */
PRINTF(3, 0)
static void report_step(const char *word, struct place place, const char *format, va_list args)
{
    char text[LONGEST_TEXT];
    vsnprintf(text, sizeof text, format, args);
    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    report_line("%s\t%s\t%d\t%s", word, stage_name(place.stage), place.gpu, text);
}

void report_begin(struct place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report_step(WORD_BEGIN, place, format, args);
    va_end(args);
}

void report(enum outcome outcome, struct place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    report_step(outcome_word(outcome), place, format, args);
    va_end(args);
}
