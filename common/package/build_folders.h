/* NVIDIA's packages of cuTENSOR and cuSPARSELt keep their files in a folder for each CUDA version,
 * as lib64/libcutensor/12/, and leave the links above it to update-alternatives. */
#pragma once
#include "common/format/file_list.h"

/* The version in the name of the folder that `path` lies in, or NULL. */
const char *build_folder_version(struct arena *arena, const char *path);
struct strings build_folder_versions(struct arena *arena, struct entries entries);
/* A copy of `entries`, with links in lib64 and include to the build that suits `toolkit`. */
struct entries build_folders_link(struct arena *arena, struct entries entries, const char *toolkit);
