/* Toolkit runfiles of CUDA 9.x and 10.0: runfiles inside a runfile. */
#include "repo-builder/import/importer.h"
#include "repo-builder/import/oddities.h"
#include "repo-builder/import/toolkit.h"
#include "repo-builder/input/unpack.h"

#include "common/base/path.h"

static const struct member *inner_runfile(const struct input *input)
{
    const struct member *member = members_find(input->members, "run_files/cuda-linux*.run");
    return member && member->content ? member : NULL;
}

/* People also keep the inner runfile, which the outer one's --extract gives them. */
static bool recognises(const struct input *input)
{
    return inner_runfile(input) || (members_find(input->members, "version.txt") &&
                                    members_find(input->members, "lib64/libcudart.so*"));
}

static bool check_holds_files(const struct input *inner, struct error *err)
{
    return inner->members.count || error_set(err, ERROR_INPUT, "it holds no toolkit");
}

static bool stage_inner(struct job *job, const struct member *member, struct error *err)
{
    struct input *inner = NULL;
    if (!input_from_file(job->arena, job->batch->tables, member->path, member->content->extent,
                         &inner, err))
        return false;
    if (!unpack(job->spool, inner, job->batch->jobs, err))
        return false;
    if (!oddities_drop_stray_links(job, inner, false, err) || !oddities_report(job, inner, err))
        return false;
    if (!check_holds_files(inner, err))
        return false;
    return toolkit_stage_undivided(job, inner, inner->members, err);
}

static bool import(struct job *job, struct input *input, struct error *err)
{
    const struct member *member = inner_runfile(input);
    if (!member)
        return toolkit_stage_undivided(job, input, input->members, err);
    if (!stage_inner(job, member, err))
        return error_wrap(err, "%s", path_name(member->path));
    return toolkit_import_driver(job, input, "run_files", err);
}

const struct importer importer_toolkit_nested = {.recognises = recognises, .import = import};
