#include "repo-builder/input/tar_header.h"

#include <stdlib.h>
#include <string.h>

enum { SUM_OFFSET = 148, SUM_BYTES = 8, MAGIC_OFFSET = 257 };

/* The v7 format and GNU's volume labels have no magic, only a checksum. */
static bool sum_matches(const char *head)
{
    char field[SUM_BYTES + 1] = "";
    long as_unsigned = 0, as_signed = 0; /* old programs added up signed bytes */
    memcpy(field, head + SUM_OFFSET, SUM_BYTES);
    for (size_t i = 0; i < TAR_HEADER_BYTES; i++) {
        bool in_field = i >= SUM_OFFSET && i < SUM_OFFSET + SUM_BYTES;
        as_unsigned += in_field ? ' ' : (unsigned char)head[i];
        as_signed += in_field ? ' ' : (signed char)head[i];
    }
    long recorded = strtol(field, NULL, 8);
    return recorded > 0 && (recorded == as_unsigned || recorded == as_signed);
}

bool tar_header_recognise(const char *head, size_t size)
{
    static const char magic[] = "ustar";
    /* Text has no NUL, and may hold these letters by chance. */
    if (size >= MAGIC_OFFSET + strlen(magic) && memchr(head, '\0', MAGIC_OFFSET) &&
        memcmp(head + MAGIC_OFFSET, magic, strlen(magic)) == 0)
        return true;
    return size >= TAR_HEADER_BYTES && sum_matches(head);
}
