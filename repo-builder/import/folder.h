/* Finds the downloads in a folder, or in an archive that someone made of one. */
#pragma once
#include "repo-builder/input/checksum_file.h"
#include "repo-builder/input/failure.h"

enum { MOST_SKIPS_NAMED = 30 }; /* in one note */

struct folder {
    struct arena *arena;
    struct events *events; /* NULL for no notes */
    const struct tables *tables;
    bool notes_skipped; /* name each file that is no download */
    struct inputs inputs;
    struct checksum_list checksums;
    /* Optional: takes the downloads that cannot be read, which otherwise end the search. */
    struct failures *failures;
};

/* Adds to folder->inputs the files that are, or claim to be, downloads, and the folders that
 * downloads were unpacked to. */
MUST_CHECK bool folder_expand(struct folder *folder, struct input *input, struct error *err);
bool folder_holds_no_download(const char *path, struct error *err); /* the error */
/* Reads a file as a list of checksums, if it is one. */
MUST_CHECK bool folder_read_checksums(struct folder *folder, const struct input *file,
                                      bool *is_list, struct error *err);
