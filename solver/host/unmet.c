#include "solver/host/unmet.h"

#include "common/base/text.h"

/* NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth */
bool dependency_is_possible(const struct universe *universe, const struct dependency *dependency)
{
    enum connective connective = dependency->connective;
    if (!connective || connective == CONNECTIVE_WITH || connective == CONNECTIVE_WITHOUT)
        return *universe_providers(universe, dependency) != 0;
    bool left = dependency_is_possible(universe, dependency->left);
    bool right = dependency_is_possible(universe, dependency->right);
    if (connective == CONNECTIVE_AND || connective == CONNECTIVE_OR)
        return connective == CONNECTIVE_AND ? left && right : left || right;
    if (right == (connective == CONNECTIVE_IF))
        return left;
    return !dependency->otherwise || dependency_is_possible(universe, dependency->otherwise);
}

/* Only where there is no choice, but between versions. */
static void add_providers(const struct universe *universe, const struct dependency *dependency,
                          struct artifact_list *waiting)
{
    if (dependency->connective)
        return;
    const Id *first = universe_providers(universe, dependency);
    for (const Id *at = first; *at; at++) {
        const Solvable *solvable = pool_id2solvable(universe->pool, *at);
        if (solvable->repo == universe->pool->installed ||
            solvable->name != pool_id2solvable(universe->pool, *first)->name)
            return;
    }
    for (const Id *at = first; *at; at++)
        if (universe_package(universe, *at))
            LIST_ADD(universe->arena, *waiting, universe_package(universe, *at));
}

static void visit(struct unmet *unmet, struct artifact_list waiting)
{
    struct arena *arena = unmet->universe->arena;
    for (size_t i = 0; i < waiting.count; i++) {
        const char *label = artifact_label(arena, waiting.items[i]);
        if (map_get(&unmet->visited, label))
            continue;
        map_put(arena, &unmet->visited, label, label);
        struct dependencies needs = package_requirements(arena, waiting.items[i]);
        FOR_EACH (need, needs) {
            if (dependency_is_possible(unmet->universe, need))
                add_providers(unmet->universe, need, &waiting);
            else
                strings_add_once(arena, &unmet->sentences,
                                 text_format(arena, "%s needs %s", label, need->text));
        }
    }
}

void unmet_visit_package(struct unmet *unmet, const struct artifact *package)
{
    struct artifact_list waiting = {0};
    LIST_ADD(unmet->universe->arena, waiting, (struct artifact *)package);
    visit(unmet, waiting);
}

void unmet_visit_providers(struct unmet *unmet, const struct dependency *dependency)
{
    struct artifact_list waiting = {0};
    add_providers(unmet->universe, dependency, &waiting);
    visit(unmet, waiting);
}
