/* The names inside a repository, for the builder that writes them and the servers that read them.
 * docs/formats.md says what each holds. */
#pragma once
#include "common/base/arena.h"

#include <stdbool.h>

#define SIGNED_RELEASE_FILE "InRelease"
#define RELEASE_FILE "Release"
#define RELEASE_SIGNATURE_FILE "Release.gpg"
#define PACKAGES_FILE "Packages"
#define ARTIFACTS_FILE_NAME "Artifacts"
/* A site's repository also lists these three in Release. */
#define SITE_LOCK_FILE "Site"
#define TRIPS_FILE "Trips"
#define SBOM_FILE "sbom.cdx.json"
#define TRIP_FILE "trip.txt"        /* marks a trip's folder; a copy of its record in Trips */
#define FIELD_NEVER "Pkgtool-Never" /* in Release */
#define KEY_FILE "key.asc"
/* Marks an export, and lists what it carries as sha256sum does. It is not signed, so it only tells
 * which packages to look for, and which part is damaged. */
#define EXPORT_FILE "export.sha256"
#define REPOSITORY_LOCK_FILE ".lock"
#define PENDING_FILE ".pending" /* see prune.h */

#define POOL_DIRECTORY "pool"
#define LISTS_DIRECTORY "lists"
#define HOST_DIRECTORY "host"         /* above a folder for each section */
#define REPODATA_DIRECTORY "repodata" /* in a section for dnf */
#define FILES_DIRECTORY "file-sets"
#define DELTAS_DIRECTORY "deltas"
#define DELTA_INDEX_FILE DELTAS_DIRECTORY "/index"
#define BY_HASH_TOP "by-hash"
#define BY_HASH_DIRECTORY BY_HASH_TOP "/SHA256"
#define SUCCESSORS_DIRECTORY "successors"
#define TOOL_DIRECTORY "pkgtool" /* above a folder for each processor */
#define STAGING_DIRECTORY ".staging"
#define COMPACT_DIRECTORY ".compact" /* what --compact has packed, by the hash of a file list */

/* A Joliet disc takes names of 64 characters, and a part's number needs eight of them. */
enum { LONGEST_DISC_NAME = 64, LONGEST_POOL_NAME = 56 };
/* Shortens the last name of a package's path if need be, always in the same way. */
const char *layout_fit_name(struct arena *arena, const char *path);
/* Whether packages, the files of sets or deltas lie in that path's folder. */
bool layout_is_in_a_pool(const char *path);
bool layout_name_was_shortened(const char *path);

enum layout_trait {
    LAYOUT_INDEX = 1 << 0,     /* any one of these makes a directory a repository */
    LAYOUT_DIRECTORY = 1 << 1, /* the builder writes below it, so it must not be a link */
    LAYOUT_CONTENT = 1 << 2,   /* a publish overwrites it, or deletes from it */
};

struct layout_name {
    const char *path;
    unsigned traits;
};
extern const struct layout_name repository_layout[];

#define FOR_EACH_LAYOUT_NAME(name, trait)                                                          \
    for (const struct layout_name *(name) = repository_layout; (name)->path; (name)++)             \
        if ((name)->traits & (trait))
