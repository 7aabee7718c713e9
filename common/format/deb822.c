#include "common/format/deb822.h"

#include <string.h>
#include <strings.h>

enum { MOST_FIELDS = 256 };

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static bool line_is_empty(const char *line)
{
    while (is_blank(*line))
        line++;
    return !*line || *line == '\n';
}

static char *end_of_line(char *line)
{
    return strchrnul(line, '\n');
}

/* Cuts the value that starts at `value` out of the text, and returns where the next line starts. */
static char *take_value(char *value, size_t *line_number)
{
    char *read = value, *write = value;
    for (;;) {
        char *end = end_of_line(read), *next = end + (*end != '\0');
        while (end > read && is_blank(end[-1]))
            end--;
        if (write != read)
            memmove(write, read, (size_t)(end - read));
        write += end - read;
        read = next;
        bool continued = (*read == ' ' || *read == '\t') && !line_is_empty(read);
        *write++ = continued ? '\n' : '\0';
        if (!continued)
            return read;
        ++*line_number;
    }
}

static bool is_name_character(char character)
{
    return (unsigned)((character | 0x20) - 'a') < 26 || (unsigned)(character - '0') < 10 ||
           character == '-' || character == '_' || character == '.' || character == '+';
}

/* The paragraph being read. An index has hundreds of thousands of fields, so they are gathered here
 * and allocated once for each paragraph. */
struct paragraph {
    size_t count;
    struct field fields[MOST_FIELDS];
    size_t name_lengths[MOST_FIELDS];
};

static bool has_field(const struct paragraph *paragraph, const char *name, size_t length)
{
    for (size_t i = 0; i < paragraph->count; i++)
        if (paragraph->name_lengths[i] == length &&
            strcasecmp(paragraph->fields[i].name, name) == 0)
            return true;
    return false;
}

static bool take_field(char **cursor, struct paragraph *paragraph, size_t *line_number,
                       struct error *err)
{
    char *name = *cursor;
    size_t length = 0;
    while (is_name_character(name[length]))
        length++;
    if (!length || name[length] != ':' || *name == '-')
        return error_set(err, ERROR_INPUT, "line %zu is not of the form 'Name: value'",
                         *line_number);
    name[length] = '\0';
    if (has_field(paragraph, name, length))
        return error_set(err, ERROR_INPUT, "line %zu repeats the field %s", *line_number, name);
    if (paragraph->count == MOST_FIELDS)
        return error_set(err, ERROR_INPUT, "line %zu is past the limit of %d fields", *line_number,
                         MOST_FIELDS);
    char *value = name + length + 1;
    while (*value == ' ' || *value == '\t')
        value++;
    *cursor = take_value(value, line_number);
    paragraph->name_lengths[paragraph->count] = length;
    paragraph->fields[paragraph->count++] = (struct field){.name = name, .value = value};
    return true;
}

static void end_paragraph(struct arena *arena, struct paragraph *paragraph, struct stanzas *stanzas)
{
    size_t count = paragraph->count;
    if (!count)
        return;
    struct stanza *stanza = NEW(arena, struct stanza);
    struct field *fields = memcpy(arena_alloc(arena, count * sizeof *fields), paragraph->fields,
                                  count * sizeof *fields);
    *stanza = (struct stanza){.items = arena_alloc(arena, (count + 1) * sizeof(void *)),
                              .count = count,
                              .capacity = count + 1};
    for (size_t i = 0; i < count; i++)
        stanza->items[i] = &fields[i];
    LIST_ADD(arena, *stanzas, stanza);
    paragraph->count = 0;
}

bool deb822_parse(struct arena *arena, const char *text, size_t size, struct stanzas *stanzas,
                  struct error *err)
{
    return deb822_parse_in_place(arena, text_slice(arena, text, size), size, stanzas, err);
}

bool deb822_parse_in_place(struct arena *arena, char *text, size_t size, struct stanzas *stanzas,
                           struct error *err)
{
    *stanzas = (struct stanzas){0};
    if (memchr(text, '\0', size))
        return error_set(err, ERROR_INPUT, "it holds a NUL byte, so it is not plain UTF-8 text");
    char *cursor = text;
    if (text_starts(cursor, "\xef\xbb\xbf"))
        cursor += 3;
    struct paragraph paragraph = {0};
    for (size_t line_number = 1; *cursor; line_number++) {
        if (*cursor == '#' || line_is_empty(cursor)) {
            if (*cursor != '#')
                end_paragraph(arena, &paragraph, stanzas);
            cursor = end_of_line(cursor);
            cursor += *cursor != '\0';
        } else if (!take_field(&cursor, &paragraph, &line_number, err)) {
            return false;
        }
    }
    end_paragraph(arena, &paragraph, stanzas);
    return true;
}

bool deb822_parse_one(struct arena *arena, const char *text, size_t size, struct stanza **stanza,
                      struct error *err)
{
    struct stanzas stanzas;
    if (!deb822_parse(arena, text, size, &stanzas, err))
        return false;
    if (stanzas.count != 1)
        return error_set(err, ERROR_INPUT, "it holds %zu paragraphs instead of one", stanzas.count);
    *stanza = stanzas.items[0];
    return true;
}

/* The index, or the count when it is absent. Comparing the first letters spares most calls of
 * strcasecmp(). */
static size_t find_field(const struct stanza *stanza, const char *name)
{
    size_t index = 0;
    while (index < stanza->count && ((*stanza->items[index]->name ^ *name) & ~0x20 ||
                                     strcasecmp(stanza->items[index]->name, name) != 0))
        index++;
    return index;
}

const char *stanza_get(const struct stanza *stanza, const char *name)
{
    size_t index = find_field(stanza, name);
    return index < stanza->count ? stanza->items[index]->value : NULL;
}

void stanza_set(struct arena *arena, struct stanza *stanza, const char *name, const char *value)
{
    size_t index = find_field(stanza, name);
    if (value && *value) {
        if (index == stanza->count)
            LIST_ADD(arena, *stanza, NEW(arena, struct field));
        *stanza->items[index] = (struct field){.name = name, .value = value};
    } else if (index < stanza->count) {
        for (; index < stanza->count; index++)
            stanza->items[index] = stanza->items[index + 1];
        stanza->count--;
    }
}

struct stanza *stanza_of(struct arena *arena, const struct field *fields, size_t count)
{
    struct stanza *stanza = NEW(arena, struct stanza);
    for (size_t i = 0; i < count; i++)
        stanza_set(arena, stanza, fields[i].name, fields[i].value);
    return stanza;
}

void stanza_write(const struct stanza *stanza, struct buffer *out)
{
    FOR_EACH (field, *stanza) {
        buffer_printf(out, "%s:%s", field->name, line_is_empty(field->value) ? "" : " ");
        for (const char *line = field->value;; line++) {
            size_t length = strcspn(line, "\n");
            if (line != field->value && line_is_empty(line))
                buffer_printf(out, " .");
            else if (line != field->value && *line != ' ' && *line != '\t')
                buffer_printf(out, " ");
            buffer_append(out, line, line_is_empty(line) ? 0 : length);
            buffer_append(out, "\n", 1);
            line += length;
            if (!*line)
                break;
        }
    }
}

char *stanza_text(struct arena *arena, const struct stanza *stanza)
{
    struct buffer text = buffer_new(arena);
    stanza_write(stanza, &text);
    return text.data;
}
