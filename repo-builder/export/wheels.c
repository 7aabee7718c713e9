#include "repo-builder/export/wheels.h"

#include "common/package/version.h"
#include "common/package/wheel.h"

/* "12.8", or only "12" where the name says no more; NULL for a wheel that does not use CUDA. */
static const char *cuda_of(struct arena *arena, const struct artifact *wheel)
{
    const char *project = wheel_project(arena, wheel), *version = wheel_version(arena, wheel);
    const char *tag[2];
    if (text_match(arena, version, "\\+cu([0-9]{2})([0-9])", tag, COUNT_OF(tag)))
        return text_format(arena, "%s.%s", tag[0], tag[1]);
    if (text_starts(project, "nvidia-cuda-runtime"))
        return version_head(arena, version, 2);
    const char *major = text_capture(arena, project, "-cu([0-9]{2})$");
    return text_or(major, text_capture(arena, project, "-cuda([0-9]{2})(x|-[a-z]+)$"));
}

/* NVIDIA's wheel of a library is judged as its package would be. */
static void judge_library(struct arena *arena, const struct machine *machine,
                          const struct tables *tables, const struct artifact *wheel,
                          struct judgement *judgement)
{
    const char *project = wheel_project(arena, wheel);
    const char *name = text_capture(arena, project, "^nvidia-([a-z]+)(-cu[0-9]+)?$");
    if (!name || !tables_family(tables, name))
        return;
    const struct package package = {.name = project,
                                    .version = wheel_version(arena, wheel),
                                    .family = name,
                                    .upstream = wheel_version(arena, wheel),
                                    .role = ROLE_RUNTIME,
                                    .contents_cache = &(struct contents_cache){.arena = arena}};
    machine_judge_package(arena, machine, tables, &package, judgement);
}

static bool judge_cuda(const struct repo *repo, const struct machine *machine,
                       struct artifact_list wheels, struct error *err)
{
    struct arena *arena = repo->arena;
    const struct tables *tables = tables_newer(repo->tables, repo->index.tables);
    const char *set = wheels.items[0]->group;
    struct strings builds = {0};
    struct judgement judgement = {0};
    FOR_EACH (wheel, wheels) {
        if (cuda_of(arena, wheel))
            strings_add_once(arena, &builds, cuda_of(arena, wheel));
        judge_library(arena, machine, tables, wheel, &judgement);
    }
    FOR_EACH (build, builds) {
        bool is_vaguer = false;
        FOR_EACH (other, builds)
            is_vaguer |= other != build && version_starts_with(other, build);
        if (!is_vaguer)
            machine_judge_toolkit(
                arena, machine, tables,
                version_is_dotted(build, 2, 2) ? build : text_format(arena, "%s.0", build),
                &judgement);
    }
    if (builds.count && machine_lacks_driver(machine))
        event_warn(repo->events,
                   "the wheels of %s use CUDA, and the server has no driver; add the pin 'driver'",
                   set);
    FOR_EACH (warning, judgement.warnings)
        event_warn(repo->events, "for the wheels of %s, %s", set, warning);
    return !judgement.objections.count ||
           error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("the wheels of %s would not run on that server:\n  - %s", set,
                            strings_join(arena, judgement.objections, "\n  - ")),
                      HINT("take wheels for another CUDA, or a newer driver with the pin 'driver'; "
                           "--ignore driver or --ignore gpus overrules the profile"));
}

bool wheels_check(const struct repo *repo, const struct wheel_target *target,
                  struct artifact_list set, struct error *err)
{
    struct artifact_list wheels = wheels_among(repo->arena, set);
    return !wheels.count || (judge_cuda(repo, target->machine, wheels, err) &&
                             pip_prove_complete(repo, target, wheels, err));
}
