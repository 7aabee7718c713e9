#include "solver/core/problem.h"

bool problem_has_installed(const struct problem *problem, const struct package *package)
{
    return LIST_HAS(problem->state.packages, package);
}

bool problem_admits(const struct problem *problem, const struct package *package)
{
    const char *architecture = problem->resolver->machine->architecture;
    if (problem_has_installed(problem, package))
        return true;
    return !problem->installed_only && package->medium &&
           package_suits_toolkit(package, problem->state.version) &&
           (!architecture || text_equal(package->architecture, architecture) ||
            text_equal(package->architecture, "all"));
}

struct node *problem_obtain_node(struct problem *problem, struct package *package)
{
    struct node *node =
        map_obtain(problem->arena, &problem->node_by_hash, package->sha256, sizeof *node);
    if (!node->package) {
        node->package = package;
        node->installed = problem_has_installed(problem, package);
        LIST_ADD(problem->arena, problem->nodes, node);
    }
    return node;
}

struct node *problem_node(struct problem *problem, struct package *package)
{
    struct node *node = problem_obtain_node(problem, package);
    while (problem->examined < problem->nodes.count)
        problem_examine(problem, problem->nodes.items[problem->examined++]);
    return node;
}
