/* Repairs what zip files, FAT sticks and `cp` do to a library's links. */
#pragma once
#include "common/package/family.h"
#include "repo-builder/input/member.h"

/* In every library directory among `members`, leaves each shared library as one file and two
 * links, libX.so -> its soname -> the file, whether they came as links, copies, text or not at
 * all. `version`, unless NULL, completes a file name that is only the soname. */
MUST_CHECK bool library_links_restore(struct arena *arena, struct members *members,
                                      const char *version, struct error *err);
/* A late file's soname does not say what its names are. Of those with the same bytes, the longest
 * keeps them and the others become links to it. */
void library_links_restore_late(struct arena *arena, const struct family_facts *family,
                                struct members *members);
