#include "common/base/map.h"

#include <stdint.h>
#include <string.h>

struct map_slot {
    const char *key;
    const void *value;
};

static struct map_slot *find_slot(const struct map *map, const char *key)
{
    uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
    for (const char *at = key; *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3U;
    for (hash ^= hash >> 32;; hash++) {
        struct map_slot *slot = &map->slots[hash & (map->capacity - 1)];
        if (!slot->key || strcmp(slot->key, key) == 0)
            return slot;
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->slots = arena_alloc(arena, map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].key)
            *find_slot(map, old.slots[i].key) = old.slots[i];
}

void *map_get(const struct map *map, const char *key)
{
    return map->count ? (void *)find_slot(map, key)->value : NULL;
}

void map_put(struct arena *arena, struct map *map, const char *key, const void *value)
{
    if (2 * map->count >= map->capacity)
        grow(arena, map);
    struct map_slot *slot = find_slot(map, key);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value};
}

void *map_obtain(struct arena *arena, struct map *map, const char *key, size_t bytes)
{
    void *value = map_get(map, key);
    if (!value) {
        value = arena_alloc(arena, bytes);
        map_put(arena, map, key, value);
    }
    return value;
}
