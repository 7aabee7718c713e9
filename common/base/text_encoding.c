/* Reads text as editors and Windows tools save it. */
#include "common/base/text.h"

#include "common/base/fatal.h"

#include <iconv.h>
#include <string.h>

static uint32_t utf16_unit(const char *data, size_t index, bool big_endian)
{
    const unsigned char *bytes = (const unsigned char *)data + 2 * index;
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

/* Joins surrogate pairs, and drops a half that stands alone. Returns how many characters it wrote.
 */
static size_t widen_utf16(const char *data, size_t units, bool big_endian, wchar_t *wide)
{
    enum { HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_BITS = 10, HALF_MASK = 0x3ff };
    size_t count = 0;
    for (size_t i = 0; i < units; i++) {
        uint32_t unit = utf16_unit(data, i, big_endian);
        uint32_t next = i + 1 < units ? utf16_unit(data, i + 1, big_endian) : 0;
        uint32_t half = unit & ~HALF_MASK;
        if (half == HIGH_HALF && (next & ~HALF_MASK) == LOW_HALF)
            wide[count++] =
                (wchar_t)(0x10000 + ((unit & HALF_MASK) << HALF_BITS | (next & HALF_MASK)));
        else if (half != HIGH_HALF && half != LOW_HALF)
            wide[count++] = (wchar_t)unit;
    }
    return count;
}

/* glibc's converter from UTF-16 is a gconv module, which chroots and minimal images may lack. The
 * one from wide characters is built in, so iconv is given those. */
static char *from_utf16(struct arena *arena, const char *data, size_t size, bool big_endian)
{
    enum { LONGEST_UTF8_CHARACTER = 4 };
    SCRATCH_ARENA(scratch);
    wchar_t *wide = arena_alloc(scratch, size / 2 * sizeof *wide);
    size_t count = widen_utf16(data, size / 2, big_endian, wide);
    size_t in_left = count * sizeof *wide, out_left = count * LONGEST_UTF8_CHARACTER;
    char *text = arena_alloc(arena, out_left + 1), *in = (char *)wide, *out = text;
    iconv_t converter = iconv_open("UTF-8", "WCHAR_T");
    if ((intptr_t)converter == -1 || iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1)
        fatal("the C library cannot convert text to UTF-8", "save the file as UTF-8");
    iconv_close(converter);
    return text;
}

char *text_from_bytes(struct arena *arena, const char *data, size_t size)
{
    const char *text = text_slice(arena, data, size);
    /* Without a byte-order mark, UTF-16 shows by the NUL beside its first letter. */
    if (size >= 2 && (text_starts(text, "\xff\xfe") || (text[0] && !text[1])))
        text = from_utf16(arena, data, size, false);
    else if (size >= 2 && (text_starts(text, "\xfe\xff") || (!text[0] && text[1])))
        text = from_utf16(arena, data, size, true);
    while (text_starts(text, "\xef\xbb\xbf"))
        text += 3;
    text = text_replace(arena, text, "\xc2\xa0", " "); /* a no-break space, from a web page */
    char *lines = text_replace(arena, text_replace(arena, text, "\r\n", "\n"), "\r", "\n");
    lines[strcspn(lines, "\x1a")] = '\0'; /* DOS's end-of-file mark */
    return lines;
}
