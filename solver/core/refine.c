#include "solver/core/refine.h"

#include "common/package/version.h"

enum { MOST_CAUSES = 3 };

struct refinement {
    struct problem *problem;
    struct sat *sat;
    struct strings *notes;
    const struct goal *goal;
    bool is_open;       /* this command may change what the goal brings */
    bool names_release; /* as cuda=11.1.0 does, and cuda=11.1 does not */
    struct nodes reached;
};

static bool hold(struct refinement *refinement, struct node *node)
{
    struct problem *problem = refinement->problem;
    bool is_selected = sat_selected(refinement->sat, node);
    LIST_ADD(problem->arena, problem->held, node);
    if (is_selected || sat_solve(refinement->sat, problem->goals.count))
        return true;
    problem->held.items[--problem->held.count] = NULL;
    sat_solve(refinement->sat, problem->goals.count);
    return false;
}

static int oldest_first(const void *left, const void *right)
{
    return version_compare(((const struct node *)left)->package->version,
                           ((const struct node *)right)->package->version);
}

/* NVIDIA writes ">=" where it means the part that the release came with. */
static struct nodes candidates_for(const struct refinement *refinement,
                                   const struct requirement *requirement)
{
    struct nodes candidates = {0};
    FOR_EACH (provider, requirement->providers)
        if (refinement->is_open || provider->installed)
            LIST_ADD(refinement->problem->arena, candidates, provider);
    if (refinement->names_release && requirement->part)
        LIST_SORT(candidates, oldest_first);
    return candidates;
}

static void note_left_out(const struct refinement *refinement,
                          const struct requirement *requirement)
{
    struct arena *arena = refinement->problem->arena;
    struct strings causes = explain_requirement(refinement->problem, requirement);
    const char *why = causes.count ? strings_summary(arena, causes, "; ", MOST_CAUSES)
                                   : "it clashes with another package";
    strings_add_once(arena, refinement->notes,
                     text_format(arena, "%s is left out: %s", requirement->optional,
                                 requirement->providers.count ? why : "no repository has it"));
}

static void note_newer_part(const struct refinement *refinement,
                            const struct requirement *requirement, const struct package *taken)
{
    struct arena *arena = refinement->problem->arena;
    if (taken->cuda_suits &&
        !version_starts_with(taken->upstream, version_upstream(arena, requirement->part)))
        strings_add_once(arena, refinement->notes,
                         text_format(arena, "%s is newer than %s, which %s names",
                                     package_label(arena, taken), requirement->part,
                                     refinement->goal->pin->text));
}

static void refine_requirement(struct refinement *refinement, struct requirement *requirement)
{
    bool is_part = refinement->names_release && requirement->part;
    if (requirement->refined || !(requirement->optional || is_part))
        return;
    requirement->refined = true;
    struct nodes candidates = candidates_for(refinement, requirement);
    FOR_EACH (candidate, candidates) {
        if (!hold(refinement, candidate))
            continue;
        if (is_part)
            note_newer_part(refinement, requirement, candidate->package);
        return;
    }
    if (requirement->optional && refinement->is_open)
        note_left_out(refinement, requirement);
}

static void follow(struct refinement *refinement, struct requirements requirements)
{
    FOR_EACH (requirement, requirements) {
        refine_requirement(refinement, requirement);
        FOR_EACH (provider, requirement->providers)
            if (sat_selected(refinement->sat, provider) && !LIST_HAS(refinement->reached, provider))
                LIST_ADD(refinement->problem->arena, refinement->reached, provider);
    }
}

/* Whether the pin shuts out a later update of its toolkit. */
static bool names_release(const struct problem *problem, const struct goal *goal)
{
    const char *later = text_format(problem->arena, "%s.999999", problem->state.version);
    return goal->chosen->packages.count &&
           text_equal(goal->chosen->packages.items[0]->family, FAMILY_CUDA) &&
           !pin_accepts_upstream(goal->pin, later);
}

/* From the top down, since a package's version decides what it asks of its own parts. */
static void refine_goal(struct problem *problem, struct sat *sat, const struct goal *goal,
                        struct strings *notes)
{
    struct refinement refinement = {.problem = problem,
                                    .sat = sat,
                                    .notes = notes,
                                    .goal = goal,
                                    .is_open = goal->fresh || problem->upgrade};
    FOR_EACH (package, goal->chosen->packages) {
        LIST_ADD(problem->arena, refinement.reached, problem_node(problem, package));
        refinement.is_open |= !problem_has_installed(problem, package);
    }
    refinement.names_release = refinement.is_open && names_release(problem, goal);
    follow(&refinement, goal->chosen->requirements);
    for (size_t i = 0; i < refinement.reached.count; i++)
        follow(&refinement, refinement.reached.items[i]->requirements);
}

void refine_solution(struct problem *problem, struct sat *sat, struct strings *notes)
{
    if (problem->exact)
        return;
    FOR_EACH (goal, problem->goals)
        if (goal->fresh)
            refine_goal(problem, sat, goal, notes);
    FOR_EACH (goal, problem->goals)
        if (!goal->fresh)
            refine_goal(problem, sat, goal, notes);
}
