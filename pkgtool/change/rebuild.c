#include "pkgtool/change/rebuild.h"

#include "common/package/version.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/store/tree.h"

/* Every tree that can still be read, and of those the ones in use. */
static bool survey(const struct context *context, struct toolkit_states *trees,
                   struct world *in_use, struct error *err)
{
    struct strings toolkits, numbers;
    struct error unreadable;
    if (!prefixes_list(context, &toolkits, err))
        return false;
    FOR_EACH (toolkit, toolkits) {
        struct prefix prefix = prefix_of(context, toolkit);
        if (!prefix_list_trees(&prefix, &numbers, err))
            return false;
        FOR_EACH (number, numbers) {
            struct toolkit_state *state = NEW(context->arena, struct toolkit_state);
            *state = (struct toolkit_state){toolkit, .tree = (int64_t)version_component(number, 0)};
            if (!tree_read_state(&prefix, state, &unreadable))
                continue;
            LIST_ADD(context->arena, *trees, state);
            if (state->tree == prefix_tree_in_use(&prefix))
                *world_obtain(context->arena, in_use, toolkit) = *state;
        }
    }
    return true;
}

static int oldest_first(const void *left, const void *right)
{
    int64_t a = ((const struct toolkit_state *)left)->tree,
            b = ((const struct toolkit_state *)right)->tree;
    return (a > b) - (a < b);
}

static bool same_trees(const struct world *left, const struct world *right)
{
    FOR_EACH (state, left->toolkits)
        if (!world_find(right, state->version) ||
            world_find(right, state->version)->tree != state->tree)
            return false;
    return left->toolkits.count == right->toolkits.count;
}

static struct generation *add_generation(const struct context *context, struct generations *all,
                                         int64_t number, const struct world *world)
{
    struct generation *generation = NEW(context->arena, struct generation);
    *generation = (struct generation){number,
                                      all->count ? all->items[all->count - 1]->number : 0,
                                      time(NULL),
                                      .command = "(rebuilt from the toolkits)",
                                      .default_link = default_link_text(context),
                                      .world = world_copy(context->arena, world)};
    LIST_ADD(context->arena, *all, generation);
    return generation;
}

bool rebuild_database(struct context *context, struct error *err)
{
    struct toolkit_states trees = {0};
    struct world in_use = {0}, world = {0};
    struct generations all = {0};
    int64_t next = 0, current = 0;
    if (!db_next_number(context->db, 0, &next, err) ||
        (next == 1 && !survey(context, &trees, &in_use, err)))
        return false;
    if (!trees.count)
        return true;
    /* Which generation came of which is lost, so they are taken to have followed one another. */
    LIST_SORT(trees, oldest_first);
    for (size_t i = 0; i < trees.count; i++) {
        const struct toolkit_state *state = trees.items[i];
        *world_obtain(context->arena, &world, state->version) = *state;
        next = state->tree + 1;
        if (i + 1 < trees.count && trees.items[i + 1]->tree == state->tree)
            continue;
        add_generation(context, &all, state->tree, &world);
        current = same_trees(&world, &in_use) ? state->tree : current;
    }
    if (!current && in_use.toolkits.count)
        current = add_generation(context, &all, next, &in_use)->number;
    /* A node that only mounts the toolkits never had one. */
    if (file_type(context_own(context, STATE_DIRECTORY)) == FILE_ABSENT)
        ui_note(context->ui, "there is no state database, so this goes by what the toolkits hold");
    else
        ui_warn(context->ui,
                "the state database was lost, and is rebuilt from the toolkits: %zu generation%s, "
                "without their times, users and commands",
                all.count, text_plural(all.count));
    return db_adopt(context->db, all, current, err);
}
