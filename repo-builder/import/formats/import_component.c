/* One component of a toolkit, from NVIDIA's redistributable <name>-archive.tar.xz files. */
#include "repo-builder/import/importer.h"
#include "repo-builder/import/toolkit.h"

#include "common/base/path.h"
#include "common/package/version.h"

#include <string.h>

#define ARCHIVE_NAME "([a-z][a-z0-9_]*)-linux-[a-z0-9_]+-([0-9]+(\\.[0-9]+)+)[_a-z0-9.]*-archive"

/* The name of the folder that NVIDIA packs survives a renamed file. Without it, the first library
 * gives both facts: libcublas.so.13.1.0.3. */
static bool identify(struct arena *arena, const struct input *input, struct component *component)
{
    const char *groups[2];
    bool has_content = false;
    FOR_EACH (member, input->members)
        has_content |= text_starts(member->path, "lib/") || text_starts(member->path, "include/") ||
                       text_starts(member->path, "bin/") || text_starts(member->path, "nvvm/") ||
                       text_equal(member->path, "LICENSE");
    if (!has_content)
        return false;
    if (input_name_matches(arena, input, ARCHIVE_NAME, groups, 2)) {
        *component = (struct component){groups[0], groups[1], input->members};
        return text_equal(tables_family_of(input->tables, text_replace(arena, groups[0], "_", "-")),
                          FAMILY_CUDA);
    }
    FOR_EACH (member, input->members) {
        if (!text_glob(member->path, "lib/lib*.so.*.*.*") ||
            !text_match(arena, member->path, "^lib/lib([A-Za-z]+)\\.so\\.([0-9.]+)$", groups, 2))
            continue;
        const char *stem = text_lower(arena, groups[0]);
        bool own_name = strings_contain(input->tables->toolkit_libraries, stem);
        *component = (struct component){text_format(arena, own_name ? "lib%s" : "cuda_%s", stem),
                                        groups[1], input->members};
        if (own_name || text_equal(stem, "cudart") || text_equal(stem, "nvrtc"))
            return true;
    }
    return false;
}

static bool recognises(const struct input *input)
{
    SCRATCH_ARENA(scratch);
    struct component component;
    return identify(scratch, input, &component);
}

const char *component_named_toolkit(struct arena *arena, const struct input *input)
{
    const char *groups[2];
    bool found = input_name_matches(
        arena, input, "cuda_(cudart-linux-[a-z0-9_]+|runtime[_a-z0-9]*)-([0-9]+\\.[0-9]+)\\.",
        groups, 2);
    return found ? groups[1] : NULL;
}

/* Libraries are numbered on their own: cuBLAS 13.1 and cuFFT 12.0 are both part of CUDA 13.0. */
static const char *toolkit_of(struct job *job, const struct input *input,
                              const struct component *component)
{
    const char *library = text_after(component->name, "lib");
    if (text_starts(component->name, "cuda_") && version_component(component->version, 0) < 100)
        return version_head(job->arena, component->version, 2);
    if (input->toolkit || version_is_dotted(job->batch->cuda, 2, 2))
        return text_or(input->toolkit, job->batch->cuda);
    const char *major = library && strings_contain(job->batch->tables->major_of_toolkit, library)
                            ? version_head(job->arena, component->version, 1)
                            : NULL;
    const char *sibling = job->batch->sibling_toolkit;
    if (!sibling || (major && !version_starts_with(sibling, major)))
        return major;
    ui_note(job->batch->ui, "%s: taken as part of CUDA %s, like the runtime added with it",
            input->label, sibling);
    return sibling;
}

bool component_stage(struct job *job, const struct input *input, struct component *component,
                     const char *origin, struct error *err)
{
    struct arena *arena = job->arena;
    const struct platform *platform = NULL;
    const char *toolkit = toolkit_of(job, input, component);
    if (!toolkit)
        return import_needs_flag("the toolkit that it belongs to", "--cuda X.Y", err);
    if (!toolkit_find_platform(job, input, &platform, err))
        return false;
    struct package *package = NEW(arena, struct package);
    *package = (struct package){.name = toolkit_package_name(arena, component->name, toolkit),
                                .version = text_format(arena, "%s-1%s", component->version, origin),
                                .architecture = platform->debian,
                                .upstream = component->version,
                                .role = ROLE_COMPONENT,
                                .cuda_suits = toolkit};
    /* Every component has a LICENSE at its top, and they must not collide. */
    const char *documents = path_join(arena, "share/doc", package->name);
    struct members members = {0};
    FOR_EACH (member, component->members) {
        const char *directory = strchr(member->path, '/') || member->link ? "" : documents;
        LIST_ADD(arena, members,
                 member_moved(arena, member, path_join(arena, directory, member->path)));
    }
    members = toolkit_into_targets(arena, members, toolkit_target(arena, members, platform));
    return toolkit_stage_part(
        job, package, text_format(arena, "%s of CUDA %s", component->name, toolkit), members, err);
}

static bool import(struct job *job, struct input *input, struct error *err)
{
    struct component component = {0};
    return identify(job->arena, input, &component) &&
           component_stage(job, input, &component, "+archive", err);
}

const struct importer importer_component = {recognises, import};
