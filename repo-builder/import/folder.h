/* Finds the downloads in a folder, or in an archive that someone made of one. */
#pragma once
#include "repo-builder/input/checksum_file.h"

struct folder {
    struct arena *arena;
    struct ui *ui;
    const struct tables *tables;
    bool notes_skipped; /* name each file that is no download */
    struct inputs inputs;
    struct checksum_list checksums;
};

/* Adds to folder->inputs the files that are, or claim to be, downloads, and the folders that
 * downloads were unpacked to. */
MUST_CHECK bool folder_expand(struct folder *folder, struct input *input, struct error *err);
/* Reads a file as a list of checksums, if it is one. */
MUST_CHECK bool folder_read_checksums(struct folder *folder, const struct input *file,
                                      bool *is_list, struct error *err);
