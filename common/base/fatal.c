#include "common/base/fatal.h"

#include "common/base/error.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static bool prints_json;

void fatal_prints_json(bool json)
{
    prints_json = json;
}

/* Not through stdio, which would allocate a buffer when memory may have run out. */
PRINTF(2, 3) static void write_line(int fd, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    int length = vsnprintf(text, sizeof text, format, args);
    va_end(args);
    if (length > 0 && write(fd, text, (size_t)length) < 0)
        return;
}

void fatal(const char *message, const char *hint)
{
    static atomic_flag ending = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&ending)) /* another thread is about to exit */
        pause();
    write_line(STDERR_FILENO, "error: %s\nhint: %s\n", message, hint);
    if (prints_json)
        write_line(STDOUT_FILENO,
                   "{\"error\": {\"kind\": \"system\", \"message\": \"%s\", \"hint\": \"%s\", "
                   "\"commands\": []}}\n",
                   message, hint);
    _exit(ERROR_SYSTEM);
}

void fatal_out_of_memory(void)
{
    fatal("out of memory", "free some memory, or use fewer cores with --jobs; the next command "
                           "undoes whatever was begun");
}
