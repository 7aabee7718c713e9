#include "pkgtool/change/installation.h"

#include "pkgtool/store/tree.h"

bool installation_read_current(struct installation *installation, struct error *err)
{
    struct strings managed = {0};
    if (!db_current(installation->db, &installation->current, err))
        return false;
    FOR_EACH (state, installation->current.world.toolkits)
        if (state->tree)
            LIST_ADD(installation->arena, managed, state->version);
    installation->sysroot->managed = managed;
    return true;
}

void installation_take_tables(struct installation *installation, const struct world *world)
{
    FOR_EACH (state, world->toolkits) {
        struct prefix prefix = prefix_of(installation->sysroot, state->version);
        if (state->tree)
            installation->tables =
                tables_newer(installation->tables, tree_read_tables(&prefix, state->tree));
    }
}

bool installation_load_available(struct installation *installation, struct available *available,
                                 struct error *err)
{
    if (!available_load(installation->sysroot, installation->repository_policy, available, err))
        return false;
    installation->tables = tables_newer(installation->tables, available->tables);
    return true;
}

struct settings installation_settings(const struct installation *installation,
                                      const struct generation *generation)
{
    return (struct settings){.sysroot = installation->sysroot,
                             .tables = installation->tables,
                             .default_was_chosen = generation->chose_default};
}
