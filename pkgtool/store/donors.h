/* The files that the stores of all toolkits hold, by their content. A package that needs the same
 * bytes shares the file as a hard link, so each toolkit stays whole when it is copied alone. */
#pragma once

#include "common/base/map.h"
#include "pkgtool/store/store.h"

struct donor {
    const char *path;
    const struct entry *entry;
    time_t stamp;
    bool is_near; /* a hard link can reach it, and is no danger */
    const struct donor *next;
};

struct donors {
    struct map by_hash;
    uid_t owner; /* of the store that takes from them */
    enum scrutiny scrutiny;
};

/* For the store of `prefix`. What cannot be read is left out. */
struct donors donors_read(const struct prefix *prefix, enum scrutiny scrutiny);

/* Each gives a sound one, or NULL. The second gives one that can be linked as `entry`. */
const struct donor *donors_find(const struct donors *donors, const char *sha256);
const struct donor *donors_find_to_share(const struct donors *donors, const struct entry *entry);

/* False when it cannot be linked after all, as when the file has too many names. */
bool donor_share(const struct donor *donor, const char *path);
