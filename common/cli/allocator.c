/* Libraries answer a failed allocation with abort(), with "the data is damaged", or by dropping a
 * value. These stand in front of the C library's allocator, so that all of them end in one way. */
#include "common/cli/allocator.h"

#include "common/base/fatal.h"

#include <dlfcn.h>
#include <stdlib.h>

#ifdef SANITIZED /* AddressSanitizer has its own */
void allocator_watch(void)
{
}
#else
void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static void *(*next_malloc)(size_t), *(*next_calloc)(size_t, size_t);
static void *(*next_realloc)(void *, size_t);

/* A preloaded allocator must be the one that is used, since it also gets the calls of free(). Old
 * releases of dlsym() allocate, and only those blocks come from the C library directly. */
void allocator_watch(void)
{
    if (next_malloc)
        return;
    next_malloc = libc_malloc, next_calloc = libc_calloc, next_realloc = libc_realloc;
    next_malloc = dlsym(RTLD_NEXT, "malloc");
    next_calloc = dlsym(RTLD_NEXT, "calloc");
    next_realloc = dlsym(RTLD_NEXT, "realloc");
}

static void *granted(void *memory, size_t size)
{
    if (!memory && size)
        fatal_out_of_memory();
    return memory;
}

void *malloc(size_t size)
{
    allocator_watch();
    return granted(next_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
    allocator_watch();
    return granted(next_calloc(count, size), count && size);
}

void *realloc(void *memory, size_t size)
{
    allocator_watch();
    return granted(next_realloc(memory, size), size);
}
#endif
