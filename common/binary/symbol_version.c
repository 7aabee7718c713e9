#include "common/binary/symbol_version.h"

#include "common/package/version.h"

#include <string.h>

/* The length of "GLIBCXX_" in "GLIBCXX_3.4.30". A name without a number is a series of its own. */
static size_t series_length(const char *version)
{
    const char *mark = strrchr(version, '_');
    return mark && version_is_dotted(mark + 1, 1, 4) ? (size_t)(mark + 1 - version)
                                                     : strlen(version);
}

static size_t find_series(struct strings versions, const char *version)
{
    size_t length = series_length(version), index = 0;
    while (index < versions.count && (series_length(versions.items[index]) != length ||
                                      strncmp(versions.items[index], version, length) != 0))
        index++;
    return index;
}

bool symbol_version_covers(const char *offered, const char *needed)
{
    return version_compare(offered + series_length(offered), needed + series_length(needed)) >= 0;
}

const char *symbol_versions_find(struct strings versions, const char *version)
{
    size_t index = find_series(versions, version);
    return index < versions.count ? versions.items[index] : NULL;
}

void symbol_versions_add(struct arena *arena, struct strings *versions, const char *version)
{
    size_t index = find_series(*versions, version);
    if (index == versions->count)
        LIST_ADD(arena, *versions, version);
    else if (!symbol_version_covers(versions->items[index], version))
        versions->items[index] = version;
}
