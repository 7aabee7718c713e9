/* A .nv_fatbin section is a run of containers, each a run of entries. NVIDIA does not document the
 * layout, so anything unexpected means "unknown", which constrains nothing. */
#include "common/base/text.h"
#include "common/binary/elf.h"
#include "common/package/version.h"

#include <stdio.h>

#define CONTAINER_MAGIC 0xBA55ED50U

enum { KIND_PTX = 1, KIND_MACHINE_CODE = 2, MOST_ARCHITECTURES = 128 };
enum { FLAG_EXACT_TARGET = 0x100000, FLAG_FAMILY_TARGET = 0x200000 };

struct container_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t body_size;
};

struct entry_header {
    uint16_t kind, unused_1;
    uint32_t header_size;
    uint64_t payload_size;
    uint32_t unused_2[3], sm;
    uint64_t unused_3, flags;
};

static bool fits(uint64_t header, uint64_t body, uint64_t room)
{
    return header <= room && body <= room - header;
}

static bool read_entries(struct arena *arena, const struct bytes *bytes, uint64_t at, uint64_t end,
                         struct strings *found)
{
    for (struct entry_header entry; at < end; at += entry.header_size + entry.payload_size) {
        if (!bytes_read(bytes, at, &entry, sizeof entry) || entry.header_size < sizeof entry ||
            !fits(entry.header_size, entry.payload_size, end - at) ||
            found->count > MOST_ARCHITECTURES)
            return false;
        if (entry.kind != KIND_PTX && entry.kind != KIND_MACHINE_CODE)
            continue;
        const char *family = entry.flags & FLAG_FAMILY_TARGET ? "f" : "";
        char name[24];
        snprintf(name, sizeof name, "%s%u%s", entry.kind == KIND_PTX ? "ptx" : "", entry.sm,
                 entry.flags & FLAG_EXACT_TARGET ? "a" : family);
        if (!strings_contain(*found, name))
            LIST_ADD(arena, *found, text_copy(arena, name));
    }
    return true;
}

struct strings fatbin_architectures(struct arena *arena, const struct bytes *bytes, uint64_t offset,
                                    uint64_t size)
{
    const struct strings unknown = {0};
    struct strings found = {0};
    struct container_header container;
    if (!fits(offset, size, bytes->size))
        return unknown;
    for (uint64_t at = offset, end = offset + size; end - at >= sizeof container;) {
        if (!bytes_read(bytes, at, &container, sizeof container))
            return unknown;
        if (!container.magic) { /* padding for alignment */
            at += sizeof(uint64_t);
            continue;
        }
        if (container.magic != CONTAINER_MAGIC || container.header_size < sizeof container ||
            !fits(container.header_size, container.body_size, end - at))
            return unknown;
        at += container.header_size;
        if (!read_entries(arena, bytes, at, at + container.body_size, &found))
            return unknown;
        at += container.body_size;
    }
    LIST_SORT(found, version_compare_items);
    return found;
}
