/* A database file in memory, as SQLite's filesystem. SQLite's own locks would let any reader block
 * root, so the file on the disk is only ever read whole and replaced whole. */
#pragma once
#include "common/base/text.h"

#include <sqlite3.h>

struct image {
    sqlite3_vfs filesystem;
    struct buffer database, journal;
};

/* `image` must stay where it is until image_close(). */
void image_open(struct image *image, struct arena *arena);
void image_close(struct image *image);
int image_connect(struct image *image, sqlite3 **handle); /* returns SQLite's status */
