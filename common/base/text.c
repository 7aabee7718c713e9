#include "common/base/text.h"

#include "common/base/fatal.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct buffer buffer_new(struct arena *arena)
{
    return (struct buffer){.arena = arena, .data = arena_alloc(arena, 64), .capacity = 64};
}

static char *buffer_extend(struct buffer *buffer, size_t extra)
{
    if (buffer->size + extra >= buffer->capacity) {
        buffer->capacity = 2 * buffer->size + extra + 1;
        char *larger = arena_alloc(buffer->arena, buffer->capacity);
        buffer->data = memcpy(larger, buffer->data, buffer->size);
    }
    buffer->size += extra;
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size - extra;
}

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    memcpy(buffer_extend(buffer, size), data, size);
}

enum { SHORT_TEXT_BYTES = 512 };

/* Formats as much as fits, and returns the full length. Most texts fit, and need no second pass. */
PRINTF(2, 0)
static size_t format_short(char start[SHORT_TEXT_BYTES], const char *format, va_list args)
{
    va_list copy;
    va_copy(copy, args);
    int length = vsnprintf(start, SHORT_TEXT_BYTES, format, copy);
    va_end(copy);
    if (length < 0)
        fatal_out_of_memory();
    return (size_t)length;
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char start[SHORT_TEXT_BYTES];
    size_t length = format_short(start, format, args);
    if (length < SHORT_TEXT_BYTES)
        buffer_append(buffer, start, length);
    else
        vsnprintf(buffer_extend(buffer, length), length + 1, format, args);
    va_end(args);
}

char *text_copy(struct arena *arena, const char *text)
{
    return text ? text_slice(arena, text, strlen(text)) : NULL;
}

char *text_slice(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *text_vformat(struct arena *arena, const char *format, va_list args)
{
    char start[SHORT_TEXT_BYTES];
    size_t length = format_short(start, format, args);
    if (length < SHORT_TEXT_BYTES)
        return text_slice(arena, start, length);
    char *text = arena_alloc(arena, length + 1);
    vsnprintf(text, length + 1, format, args);
    return text;
}

char *text_format(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = text_vformat(arena, format, args);
    va_end(args);
    return text;
}

char *text_trim(struct arena *arena, const char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length && strchr(" \t\r\n", text[length - 1]))
        length--;
    return text_slice(arena, text, length);
}

char *text_lower(struct arena *arena, const char *text)
{
    char *lower = text_slice(arena, text, strlen(text));
    for (char *at = lower; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return lower;
}

char *text_replace(struct arena *arena, const char *text, const char *old, const char *with)
{
    struct buffer result = buffer_new(arena);
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        buffer_printf(&result, "%.*s%s", (int)(found - text), text, with);
    buffer_printf(&result, "%s", text);
    return result.data;
}

char *text_size(struct arena *arena, uint64_t bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    return text_format(arena, "%.*f %s", unit && value < 9.95, value, units[unit]);
}

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

bool text_starts(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends(const char *text, const char *suffix)
{
    size_t length = strlen(text), wanted = strlen(suffix);
    return length >= wanted && strcmp(text + length - wanted, suffix) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    return text_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

bool text_made_of(const char *text, const char *allowed)
{
    return text && *text && !text[strspn(text, allowed)];
}

bool text_has_control(const char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == 0x7f)
            return true;
    return false;
}

bool text_to_number(const char *text, uint64_t *number)
{
    if (!text || !text_made_of(text, DIGITS) || strlen(text) > 18)
        return false;
    *number = strtoull(text, NULL, 10);
    return true;
}

char *text_iso_time(struct arena *arena, int64_t seconds)
{
    char text[32] = "";
    struct tm parts;
    time_t time = (time_t)seconds;
    if (gmtime_r(&time, &parts))
        strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%SZ", &parts);
    return text_copy(arena, text);
}
