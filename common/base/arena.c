#include "common/base/arena.h"

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* One malloc for each allocation, so that the sanitizers see every object's bounds. */
struct block {
    struct block *next;
    max_align_t data[];
};

struct arena {
    _Atomic(struct block *) blocks;
};

void *heap_alloc(size_t bytes)
{
    void *memory = calloc(1, bytes ? bytes : 1);
    if (!memory) {
        fputs("error: out of memory\n", stderr);
        abort();
    }
    return memory;
}

struct arena *arena_new(void)
{
    return heap_alloc(sizeof(struct arena));
}

void arena_free(struct arena *arena)
{
    if (!arena)
        return;
    for (struct block *block = atomic_load(&arena->blocks), *next; block; block = next) {
        next = block->next;
        free(block);
    }
    free(arena);
}

void *arena_alloc(struct arena *arena, size_t bytes)
{
    if (bytes > PTRDIFF_MAX - sizeof(struct block))
        abort();
    struct block *block = heap_alloc(sizeof(struct block) + bytes);
    block->next = atomic_exchange(&arena->blocks, block);
    return block->data;
}
