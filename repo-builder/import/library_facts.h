/* What a library's own files say of it. Each result is NULL when they do not say. */
#pragma once
#include "common/package/tables.h"
#include "repo-builder/input/member.h"

/* From the header's macros, or else from the main library's file name. */
MUST_CHECK bool library_version(struct arena *arena, const struct family_facts *family,
                                struct members members, const char **version, struct error *err);
/* From the family's banner, or from the names of the toolkit's libraries that it loads. */
MUST_CHECK bool library_cuda(struct arena *arena, const struct family_facts *family,
                             struct members members, const char **cuda, struct error *err);
