/* The list of what a package puts into a toolkit, or of what a generation holds: a line for each
 * entry, with tabs between the columns. Every path in a parsed list is clean, so none leads out of
 * the toolkit. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"
#include "common/base/map.h"

#include <stdint.h>

enum entry_type {
    ENTRY_FILE = 'f',
    ENTRY_LINK = 'l',
    ENTRY_DIRECTORY = 'd',
    ENTRY_DIRECTORY_LINK = 'k', /* only in a generation, where the target is known */
};

struct entry {
    enum entry_type type;
    const char *path;   /* from the toolkit's root, and clean */
    const char *target; /* of a link: from the toolkit's root, which is "" */
    const char *member; /* of a package's file: the member of the .deb that holds its bytes */
    const char *stored; /* of a generation's file: its path in the store */
    bool executable;
    uint64_t size;
    const char *sha256, *soname;
    /* In a generation, an entry either belongs to a package or is foreign: a directory, or a link
     * to one, that was there before. */
    const char *owner;
    bool is_foreign;
};

DECLARE_LIST(entries, struct entry);

enum { LARGEST_FILE_LIST = 256 << 20 };

MUST_CHECK bool file_list_parse(struct arena *arena, const char *text, struct entries *entries,
                                struct error *err);
char *file_list_text(struct arena *arena, struct entries entries);
int entry_compare(const void *left, const void *right); /* by path, so parents come first */

/* Whether `path` is directly in one of the names of a toolkit's library directory. */
bool path_is_in_library_directory(const char *path);
/* The length of "libcudnn" in "libcudnn.so.9", or 0 when it is not a shared library's name. */
size_t library_stem_length(const char *name);
