/* Toolkit runfiles of CUDA 10.1 and 10.2: one tree, with cuBLAS beside it. */
#include "repo-builder/import/importer.h"
#include "repo-builder/import/toolkit.h"

static bool recognises(const struct input *input)
{
    return members_find(input->members, "builds/cuda-toolkit/version.txt") ||
           members_find(input->members, "builds/cuda-toolkit/bin/nvcc") ||
           members_find(input->members, "builds/cuda-toolkit/targets/*/lib/libcudart.so*");
}

static bool import(struct job *job, struct input *input, struct error *err)
{
    struct arena *arena = job->arena;
    const struct platform *platform = NULL;
    if (!toolkit_find_platform(job, input, &platform, err))
        return false;
    struct members members = members_below(arena, input->members, "builds/cuda-toolkit");
    const char *target = toolkit_target(arena, members, platform);
    const struct member *licence = members_find(input->members, "builds/EULA.txt");
    members_add_below(arena, &members, "", members_below(arena, input->members, "builds/cublas"));
    members_add_below(arena, &members, "samples",
                      members_below(arena, input->members, "builds/cuda-samples"));
    if (licence && !members_find(members, "EULA.txt"))
        LIST_ADD(arena, members, member_moved(arena, licence, "EULA.txt"));
    return toolkit_stage_undivided(job, input, toolkit_into_targets(arena, members, target), err) &&
           toolkit_import_driver(job, input, "builds", err);
}

const struct importer importer_toolkit_tree = {.recognises = recognises, .import = import};
