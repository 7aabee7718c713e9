/* Reads a repository under its pinned trust. */
#pragma once
#include "pkgtool/repos/config.h"

struct repository_policy {
    bool allows_expired;
    bool may_record; /* the lock is held, so a higher serial can be written down */
};

/* Checks signature, name, serial and expiry. What it learns (a higher serial, a successor's key, a
 * revocation) goes into `repository`, though not to the disk. The records are left to
 * index_parse(), which must accept them before that is written. */
MUST_CHECK bool repository_open(const struct sysroot *sysroot, struct repository_policy policy,
                                struct repository *repository, struct index *index,
                                struct error *err);

/* copy.c. Keeps a copy on this machine, and points `repository` at it. Of an earlier copy, it
 * keeps what the index still names and what is among `installed`. */
MUST_CHECK bool repository_copy(const struct sysroot *sysroot, struct repository_policy policy,
                                struct repository *repository, const struct index *index,
                                struct packages installed, struct error *err);
const char *repository_copy_path(const struct sysroot *sysroot, const char *alias);
/* A root or prefix that was moved has its copies at another place than `location` says. */
const char *repository_copy_rebase(const struct sysroot *sysroot, const char *alias,
                                   const char *location);
/* A copy that has the package's file, whether or not its index names it; or NULL. */
const struct medium *repository_copy_holding(const struct sysroot *sysroot,
                                             const struct package *package);
