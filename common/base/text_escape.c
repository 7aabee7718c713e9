/* Makes untrusted text safe for a terminal, a shell or a URL. */
#include "common/base/text.h"

#include <string.h>

/* The length of the UTF-8 character at `text`. It is 0 for one that is invalid, or could steer a
 * terminal: a control character, or a mark that reverses the direction of text. */
static size_t printable_length(const unsigned char *text)
{
    if (text[0] < 0x80)
        return text[0] == '\n' || (text[0] >= ' ' && text[0] != 0x7f);
    if (text[0] < 0xc2 || text[0] > 0xf4)
        return 0;
    size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    uint32_t code = text[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t lowest[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    bool reorders_text = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return code < lowest[length] || code > 0x10ffff || surrogate || reorders_text ? 0 : length;
}

char *text_printable(struct arena *arena, const char *text)
{
    struct buffer result = buffer_new(arena);
    while (*text) {
        size_t length = printable_length((const unsigned char *)text);
        if (length)
            buffer_append(&result, text, length);
        else
            buffer_printf(&result, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    return result.data;
}

char *text_shell_quote(struct arena *arena, const char *text)
{
    if (text_made_of(text, DIGITS LOWER_CASE UPPER_CASE "+,-./:=@_"))
        return text_copy(arena, text);
    return text_format(arena, "'%s'", text_replace(arena, text, "'", "'\\''"));
}

char *text_url_escape(struct arena *arena, const char *path)
{
    struct buffer escaped = buffer_new(arena);
    for (; *path; path++) {
        if (strchr(LOWER_CASE UPPER_CASE DIGITS "/._-", *path))
            buffer_append(&escaped, path, 1);
        else
            buffer_printf(&escaped, "%%%02X", (unsigned char)*path);
    }
    return escaped.data;
}
