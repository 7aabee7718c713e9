/* Where things are on the system that is managed: this machine, a --root or a --prefix. Every path
 * that pkgtool reads or writes there comes from here, so no link leads out of a root. */
#pragma once
#include "common/base/event.h"
#include "common/base/list.h"

#define STATE_DIRECTORY "var/lib/pkgtool"

struct sysroot {
    struct arena *arena;
    struct events *events;
    const char *root;       /* "/" unless it is a --root */
    const char *own_prefix; /* a --prefix, which holds everything of pkgtool's; else NULL */
    struct strings managed; /* the toolkits that have a generation in use, once that is known */
};

/* Fills in the two directories, from what the user gave; either may be NULL. */
MUST_CHECK bool sysroot_locate(struct sysroot *sysroot, const char *root, const char *prefix,
                               struct error *err);

/* A path of the managed system ("etc/pkgtool"), with its links followed inside the root. */
const char *sysroot_path(const struct sysroot *sysroot, const char *path);
/* The same for a place to write. In another user's --prefix, a link that leads out of that user's
 * directories stays in the path, and the disk layer refuses it. */
const char *sysroot_anchor(const struct sysroot *sysroot, const char *path);
/* As sysroot_anchor(), but the last name is not followed. */
const char *sysroot_name(const struct sysroot *sysroot, const char *path);
/* One of pkgtool's own paths, which --prefix moves too. */
const char *sysroot_own(const struct sysroot *sysroot, const char *path);
/* `name` in the directory that holds the toolkits, as a path of the managed system. */
const char *sysroot_beside_toolkits(const struct sysroot *sysroot, const char *name);
