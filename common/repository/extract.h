/* Unpacks a signed package into a directory. The bytes that are hashed are the bytes that are
 * unpacked, in one pass, so a medium cannot swap the file in between. */
#pragma once
#include "common/format/file_list.h"
#include "common/repository/medium.h"
#include "common/system/progress.h"

struct extraction {
    const struct medium *medium;
    const struct package *package;
    struct entries entries; /* from its signed list */
    struct stanza texts;    /* further files to write, by name */
    const char *directory;
    unsigned threads;
    struct progress *progress; /* may be NULL */
};

/* The directory is replaced only once everything matches and is on the disk. Its files are
 * read-only and share one time. A mismatch is ERROR_TRUST. */
MUST_CHECK bool package_extract(const struct extraction *extraction, struct error *err);
