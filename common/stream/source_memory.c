#include "common/stream/source.h"

#include <string.h>

struct memory {
    struct source source;
    const char *next;
    size_t left;
};

static bool memory_read(struct source *source, void *data, size_t capacity, size_t *got,
                        struct error *err)
{
    struct memory *memory = (struct memory *)source;
    (void)err;
    *got = capacity < memory->left ? capacity : memory->left;
    memcpy(data, memory->next, *got);
    memory->next += *got;
    memory->left -= *got;
    return true;
}

struct source *source_of_memory(const void *data, size_t size)
{
    struct memory *memory = heap_alloc(sizeof *memory);
    *memory = (struct memory){.source = {.read = memory_read}, .next = data, .left = size};
    return &memory->source;
}
