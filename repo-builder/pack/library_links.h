/* Repairs what zip files, FAT sticks and `cp` do to a library's links. */
#pragma once
#include "repo-builder/input/member.h"

/* In every library directory among `members`, leaves each shared library as one file and two
 * links, libX.so -> its soname -> the file, whether they came as links, copies, text or not at
 * all. `version`, unless NULL, completes a file name that is only the soname. */
MUST_CHECK bool library_links_restore(struct arena *arena, struct members *members,
                                      const char *version, struct error *err);
