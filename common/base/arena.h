/* Memory that is released all at once. Running out of memory ends the program.
 * Several threads may allocate from one arena. */
#pragma once
#include "common/base/attributes.h"

#include <stddef.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena);
void *arena_alloc(struct arena *arena, size_t bytes); /* zeroed */
#define NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))

/* Zeroed memory for free(), for objects whose lifetime is their own. */
void *heap_alloc(size_t bytes);

static inline void arena_cleanup(struct arena **arena)
{
    arena_free(*arena);
}
/* Declares an arena that lives until the end of the block. */
#define SCRATCH_ARENA(name) CLEANUP(arena_cleanup) struct arena *(name) = arena_new()
