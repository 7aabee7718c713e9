#include "repo-builder/pack/licence.h"

#include "common/base/path.h"
#include "common/base/text.h"

#include <string.h>

/* NVIDIA's agreements end with the open licences of their parts, so only the start is read. */
enum { OPENING_BYTES = 3000 };

/* The first match wins. */
static const struct {
    const char *words, *licence;
} signs[] = {
    {"license agreement for nvidia software development kits",
     "License Agreement for NVIDIA Software Development Kits"},
    {"end user license agreement", "NVIDIA End User License Agreement"},
    {"software license agreement", "NVIDIA Software License Agreement"},
    {"apache license version 2.0", "Apache-2.0"},
    {"apache license, version 2.0", "Apache-2.0"},
    {"neither the name of", "BSD-3-Clause"},
    {"permission is hereby granted, free of charge", "MIT"},
};

static bool is_licence_file(struct arena *arena, const char *path)
{
    const char *name = text_lower(arena, path_name(path));
    return text_starts(name, "licen") || text_starts(name, "eula") ||
           text_equal(name, "copyright") || strstr(name, "_sla_");
}

bool licence_find(struct arena *arena, struct members members, const char **licence,
                  struct error *err)
{
    SCRATCH_ARENA(scratch);
    const struct member *nearest = NULL; /* deeper ones belong to parts from elsewhere */
    char *data = NULL;
    size_t size = 0;
    FOR_EACH (member, members)
        if (member->content && is_licence_file(scratch, member->path) &&
            (!nearest || strlen(member->path) < strlen(nearest->path)))
            nearest = member;
    if (nearest &&
        !extent_read(scratch, nearest->content->extent, OPENING_BYTES, &data, &size, err))
        return false;
    struct strings words =
        strings_split(scratch, data ? text_from_bytes(scratch, data, size) : NULL, " \t\n*");
    const char *text = text_lower(scratch, strings_join(scratch, words, " "));
    *licence = NULL;
    for (size_t i = 0; i < COUNT_OF(signs) && !*licence; i++)
        if (strstr(text, signs[i].words) &&
            (!strstr(signs[i].licence, "NVIDIA") || strstr(text, "nvidia")))
            *licence = text_copy(arena, signs[i].licence);
    return true;
}
