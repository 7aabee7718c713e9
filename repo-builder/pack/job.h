/* The import of one download. Several run at once, and share one batch. */
#pragma once
#include "common/package/artifact.h"
#include "common/package/package.h"
#include "common/package/tables.h"
#include "repo-builder/input/failure.h"
#include "repo-builder/input/input.h"
#include "repo-builder/input/spool.h"

#include <stdatomic.h>

/* An artifact that waits in the staging directory. */
struct staged_artifact {
    struct artifact *artifact;
    const char *path;       /* NULL when its file is in the repository already */
    const char *vendor_key; /* armoured, of the key that signed an rpm; or NULL */
    const char *label;      /* of where it came from */
};
DECLARE_LIST(staged_artifact_list, struct staged_artifact);

struct batch {
    struct arena *arena;
    struct events *events;
    const struct tables *tables;
    struct packages known; /* those that the repository has */
    const char *staging;   /* a directory on the repository's filesystem */
    atomic_uint staged_count;
    unsigned jobs;
    bool allows_barren_folders; /* their downloads were added before, or they hold wheels */
    bool recompress;
    const char *cuda, *release;       /* from flags, for facts that a download has lost */
    const char *sibling_toolkit;      /* the one toolkit that the batch's component archives name */
    const char *section;              /* for host packages; NULL goes by their names */
    struct buffer vendor_keys;        /* from --keyring */
    struct staged_artifact_list rpms; /* those that stay rpms; they have no section yet */
    struct failures failures; /* met while finding the inputs, and reported with the others */
};

/* A finished package and its file list, waiting in the staging directory. */
struct staged {
    struct package *package;
    const char *deb_path, *list_path;
    const char *label; /* of its download */
    bool is_for_host;  /* it goes into a section too */
};
DECLARE_LIST(staged_list, struct staged);

struct job {
    struct batch *batch;
    struct arena *arena;
    struct spool *spool;
    struct staged_list staged;
    struct staged_artifact_list rpms;
    struct buffer carried_keys; /* those of the installer's repository that is being read */
    /* Files inside the download that failed, besides the one that its own error names. */
    struct failures failures;
    bool only_surveys; /* success then means that there may be something to import */
};

static inline const char *batch_new_path(struct batch *batch)
{
    return text_format(batch->arena, "%s/%u", batch->staging, batch->staged_count++);
}
