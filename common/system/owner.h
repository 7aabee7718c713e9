/* The user in whose folder root is at work. What root makes there is that user's, so that the
 * folder stays usable, and what comes from there does not run as root. */
#pragma once
#include "common/base/attributes.h"

#include <stdbool.h>
#include <sys/types.h>

struct owner {
    uid_t user;
    gid_t group;
};

/* Takes the owner of `directory`, if this is root and that is someone else. */
void owner_adopt(const char *directory);
const struct owner *owner_adopted(void); /* or NULL */
/* Whether the nearest existing directory of `path` is the adopted owner's. */
bool owner_has(const char *path);
bool owner_can_reach(const char *path); /* false when there is no owner */

/* Until the end of the block, this thread makes files as the owner, if `directory` is theirs. */
#define AS_OWNER_OF(directory)                                                                     \
    CLEANUP(owner_end_acting) const bool acts_as_owner = owner_begin_acting(directory)
bool owner_begin_acting(int directory);
void owner_end_acting(const bool *acting);
