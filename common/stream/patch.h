/* A patch turns one file, its base, into another. It is a row of zstd frames. Each makes one
 * segment of the new file, and may refer to the part of the base around the same place. So applying
 * one takes under 100 MiB, however large the files are and whatever the patch says. Nothing in a
 * patch is trusted: the caller hashes the result. */
#pragma once

#include "common/stream/source.h"

/* `base` has size 0 where there is none. */
MUST_CHECK bool patch_write(struct extent base, struct extent target, unsigned jobs,
                            struct output *output, struct error *err);

/* Gives the `size` bytes of the new file. A malformed patch is ERROR_INPUT. `patch` is borrowed. */
struct source *source_patch(struct source *patch, struct extent base, uint64_t size);
