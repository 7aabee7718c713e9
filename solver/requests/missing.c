#include "solver/requests/missing.h"

#include "common/package/compat.h"
#include "solver/core/problem.h"

static bool is_at_hand(const struct problem *problem, const struct package *package)
{
    return problem_admits(problem, package) &&
           (!package->not_carried || problem_has_installed(problem, package));
}

/* Of a library, a build that suits the GPUs counts; of a toolkit, any that is whole. */
static bool is_offered(struct problem *problem, const struct goal *goal)
{
    const struct resolver *resolver = problem->resolver;
    FOR_EACH (choice, goal->choices) {
        struct judgement judgement = {0};
        bool whole = true;
        FOR_EACH (package, choice->packages) {
            machine_judge_package(problem->arena, resolver->machine, resolver->tables, package,
                                  &judgement);
            whole &= is_at_hand(problem, package);
        }
        if (whole && !judgement.objections.count)
            return true;
    }
    return false;
}

static void find_missing_parts(const struct problem *problem, const struct family_facts *family,
                               struct strings *missing)
{
    FOR_EACH (library, family->needs) {
        struct packages holders =
            catalog_toolkit_library(problem->resolver, library, problem->state.version);
        bool found = problem->state.foreign_release != NULL;
        FOR_EACH (package, holders)
            found |= is_at_hand(problem, package);
        if (!found)
            strings_add_once(problem->arena, missing, library);
    }
}

bool find_missing(struct resolver *resolver, const char *toolkit, struct strings pins,
                  struct strings *missing)
{
    struct arena *arena = resolver->arena;
    struct problem problem = {
        .resolver = resolver, .arena = arena, .state = catalog_state(resolver, toolkit)};
    struct judgement judgement = {0};
    struct pins parsed = {0};
    struct error ignored;
    bool has_toolkit = true;
    machine_judge_with_compat(arena, resolver->machine, resolver->tables, toolkit,
                              packages_find_compat(problem.state.packages), &judgement);
    if (judgement.objections.count || !pins_parse(arena, pins, &parsed, &ignored))
        return false;
    FOR_EACH (pin, parsed) { /* the toolkit's is the first */
        const struct family_facts *family = tables_family(resolver->tables, pin->name);
        const struct goal *goal = problem_add_goal(&problem, pin, true);
        bool offered = is_offered(&problem, goal);
        has_toolkit &= offered || family;
        if (!offered)
            LIST_ADD(arena, *missing,
                     text_format(arena, "%s%s", family ? pin->text : "the toolkit",
                                 goal->choices.count ? " in a build that suits this machine" : ""));
        if (family && has_toolkit)
            find_missing_parts(&problem, family, missing);
    }
    return true;
}
