#include "common/base/suggestion.h"

#include "common/base/text.h"

#include <stdio.h>
#include <string.h>

/* How long the sentence is up to `place` in its format. */
PRINTF(1, 0) static size_t length_before(const char *format, const char *place, va_list args)
{
    SCRATCH_ARENA(scratch);
    const char *start = text_slice(scratch, format, (size_t)(place - format));
    va_list copy;
    va_copy(copy, args);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    int length = vsnprintf(NULL, 0, start, copy);
#pragma GCC diagnostic pop
    va_end(copy);
    return length > 0 ? (size_t)length : 0;
}

void suggestions_find(struct suggestions *suggestions, char *text, size_t offset,
                      const char *format, va_list args)
{
    const char *opening = strchr(format, '`');
    const char *closing = opening ? strchr(opening + 1, '`') : NULL;
    while (closing && suggestions->count < MOST_SUGGESTIONS) {
        size_t start = offset + length_before(format, opening, args);
        size_t end = offset + length_before(format, closing, args);
        if (end >= strlen(text)) /* the sentence was cut short */
            return;
        text[start] = text[end] = '\'';
        suggestions->commands[suggestions->count].start = start + 1;
        suggestions->commands[suggestions->count++].end = end;
        opening = strchr(closing + 1, '`');
        closing = opening ? strchr(opening + 1, '`') : NULL;
    }
}
