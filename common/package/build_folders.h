/* Some of NVIDIA's packages keep their files in a folder for each CUDA version, and leave the links
 * above it to update-alternatives. Such a folder is named after a library (lib64/libcutensor/12/)
 * or after the package's `family` (lib64/FAMILY/12/, include/FAMILY_12/, bin/FAMILY_12/). */
#pragma once
#include "common/format/file_list.h"

/* The version in the name of the folder that `path` lies in, or NULL. */
const char *build_folder_version(struct arena *arena, const char *family, const char *path);
struct strings build_folder_versions(struct arena *arena, const char *family,
                                     struct entries entries);
/* A copy of `entries`, with links in lib64 and include to the build that suits `toolkit`. */
struct entries build_folders_link(struct arena *arena, const char *family, struct entries entries,
                                  const char *toolkit);
