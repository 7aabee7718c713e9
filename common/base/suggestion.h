/* A sentence that suggests commands. Its format writes each between backquotes:
 *
 *     "run `pkgtool repo remove %s`, then add it again"
 *
 * Only the format is searched for them, so text from a package can never become a command. The
 * renderer can then complete each command, as with --root, without reading the sentence. */
#pragma once
#include "common/base/attributes.h"

#include <stdarg.h>
#include <stddef.h>

enum { MOST_SUGGESTIONS = 4 };

struct suggestions {
    size_t count;
    struct {
        size_t start, end; /* of the command in the sentence, without its quotes */
    } commands[MOST_SUGGESTIONS];
};

/* The sentence from `offset` on in `text` was made from this format. Adds its commands, and turns
 * their backquotes into plain quotes. */
void suggestions_find(struct suggestions *suggestions, char *text, size_t offset,
                      const char *format, va_list args) PRINTF(4, 0);
