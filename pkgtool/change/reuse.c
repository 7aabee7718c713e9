/* A rollback builds nothing. It takes an old tree as it is, once that has been found sound. */
#include "pkgtool/change/change.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_FAULTS_NAMED = 5 };

static bool read_sound_tree(const struct installation *installation, const struct prefix *prefix,
                            const struct toolkit_state *state, struct tree *tree, struct error *err)
{
    struct faults faults = {0};
    if (!tree_read(prefix, installation->tables, state->tree, tree, err))
        return false;
    if (state->tree && !tree_holds(prefix, state))
        return error_set(err, ERROR_VERIFICATION, "%s holds other packages",
                         prefix_in_tree(prefix, state->tree, ""));
    tree_find_faults(prefix, tree, HASH_IF_TOUCHED, installation->jobs, &faults);
    return !faults.count || error_set(err, ERROR_VERIFICATION, "%s",
                                      faults_text(prefix->arena, faults, "; ", MOST_FAULTS_NAMED));
}

static bool is_sound(const struct installation *installation, const struct generation *generation)
{
    struct error ignored;
    FOR_EACH (state, generation->world.toolkits) {
        struct prefix prefix = prefix_of(installation->sysroot, state->version);
        if (!read_sound_tree(installation, &prefix, state, &(struct tree){0}, &ignored))
            return false;
    }
    return true;
}

bool change_reuse_tree(const struct change *change, struct step *step, struct error *err)
{
    const struct installation *installation = change->installation;
    struct generations all = {0};
    int64_t wanted = change->target.number, nearest = 0;
    if (read_sound_tree(installation, &step->prefix, step->wanted, &step->tree, err))
        return true;
    if (err->kind != ERROR_VERIFICATION || !db_history(installation->db, &all, err))
        return false;
    FOR_EACH (generation, all)
        if (generation->number != installation->current.number && !generation->deleted &&
            (!nearest || llabs(generation->number - wanted) < llabs(nearest - wanted)) &&
            is_sound(installation, generation))
            nearest = generation->number;
    error_drop_hint(err);
    return error_wrap_with_hint(err, CAUSE("generation %" PRId64 " is damaged", wanted),
                                HINT("the nearest sound one is %" PRId64
                                     ": `pkgtool rollback %" PRId64
                                     "`; if another generation has the same "
                                     "files, check --repair mends this one",
                                     nearest, nearest));
}
