/* Versions in C headers. */
#pragma once
#include "common/base/arena.h"

/* The values of `macros` ("CUDNN_MAJOR CUDNN_MINOR CUDNN_PATCHLEVEL") in `text`, joined by dots.
 * NULL unless every one is defined as a number, or as another macro of `text` that is one. */
const char *header_version(struct arena *arena, const char *text, const char *macros);
/* The toolkit that version.json or version.txt names ("13.0.2"), or NULL. */
const char *toolkit_version_in(struct arena *arena, const char *text);
