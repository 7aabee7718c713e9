/* manifests/cuda_<arch>.xml, by which NVIDIA's installer places what is not a slice of the tree. */
#pragma once
#include "common/base/error.h"
#include "common/base/list.h"

/* Files below `build_path` that match `pattern` go below `destination` in the toolkit. */
struct placement {
    const char *build_path, *pattern, *destination;
};

struct pkg_config_file {
    const char *build_path, *name, *description, *subdirectory; /* name: "cudart-13.0.pc" */
};

DECLARE_LIST(placements, struct placement);
DECLARE_LIST(pkg_config_files, struct pkg_config_file);

struct installer_manifest {
    struct placements placements;
    struct pkg_config_files pkg_config_files;
    bool is_unread; /* it is past a limit of ours, which says nothing against the download */
};

MUST_CHECK bool installer_manifest_parse(struct arena *arena, const char *text,
                                         struct installer_manifest *manifest, struct error *err);
/* Where the runfile's member `path` is installed, or NULL when the manifest does not move it. */
const char *installer_manifest_place(struct arena *arena, const struct installer_manifest *manifest,
                                     const char *path);
char *pkg_config_text(struct arena *arena, const struct pkg_config_file *file, const char *target);
