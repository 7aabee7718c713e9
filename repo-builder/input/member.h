/* The files and links of an unpacked download, as a list. Importers select and move members here,
 * without touching the disk; the bytes stay where they are until they are packed. */
#pragma once
#include "common/base/map.h"
#include "common/system/file.h"

/* A file's bytes. Hard links share one. */
struct content {
    struct extent extent;
    const char *sha256; /* NULL until it is in the spool */
    bool is_program;    /* ELF or a script; modes do not survive zip files and FAT sticks */
};

/* Directories are implied. */
struct member {
    const char *path;
    struct content *content; /* NULL for a symlink */
    const char *link;        /* a symlink's text; NULL for a file */
};

DECLARE_LIST(members, struct member);

/* Appends a copy at another path, which shares the content. */
void members_add(struct arena *arena, struct members *to, const struct member *member,
                 const char *path);
int member_compare(const void *left, const void *right);

struct member *members_find(struct members members, const char *pattern); /* the first match */
struct map members_by_path(struct arena *arena, struct members members);
/* Those below `directory`, with paths from there. */
struct members members_below(struct arena *arena, struct members members, const char *directory);
/* Appends them all, placed below `directory`. */
void members_add_below(struct arena *arena, struct members *to, const char *directory,
                       struct members members);
struct strings members_top_directories(struct arena *arena, struct members members);
/* Without what macOS and Windows leave behind. */
struct members members_without_litter(struct arena *arena, struct members members);
/* The file that a member is, or leads to through links; NULL when there is none. */
struct content *members_follow(struct arena *arena, const struct map *by_path,
                               const struct member *member);
/* Whether it is a link that leaves the root. */
bool member_is_stray_link(const struct member *member, bool allow_absolute_links);
/* Refuses members that lie below a file or link. */
MUST_CHECK bool members_check_parents(struct members members, struct error *err);
/* As members_check_parents(), and also refuses relative links that leave the root. */
MUST_CHECK bool members_check(struct members members, struct error *err);
/* Lists a folder on the disk, so that importers treat it like an unpacked archive. */
MUST_CHECK bool members_read_directory(struct arena *arena, const char *directory,
                                       struct members *members, struct error *err);

/* `text` is NULL when the member is NULL or a link. */
MUST_CHECK bool member_read_text(struct arena *arena, const struct member *member,
                                 const char **text, struct error *err);
/* The architecture of their programs; NULL when they have none. */
MUST_CHECK bool members_architecture(struct arena *arena, struct members members,
                                     const char **architecture, struct error *err);
uint64_t members_bytes(struct members members); /* of the files among them */
