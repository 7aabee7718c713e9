#include "pkgtool/change/switch.h"

#include "pkgtool/settings/default_link.h"
#include "pkgtool/settings/loader.h"
#include "pkgtool/sysroot/prefixes.h"
#include "pkgtool/toolkit/publish.h"

static bool move_toolkit(const struct installation *installation, struct prefix prefix,
                         int64_t leaving, int64_t entering, struct error *err)
{
    struct tree from, to;
    /* A toolkit that was deleted by hand has nothing left to leave or to return to. */
    if (!prefix_has_tree(&prefix, leaving))
        leaving = 0;
    if (!prefix_has_tree(&prefix, entering))
        entering = 0;
    if (!tree_read(&prefix, installation->tables, leaving, &from, err))
        return false;
    if (!tree_read(&prefix, installation->tables, entering, &to, err))
        return false;
    return publish_tree(&prefix, &from, &to, err);
}

static bool move_link(const struct installation *installation, const struct journal *journal,
                      const char *text, struct error *err)
{
    return text_equal(journal->from_link, journal->to_link) ||
           default_link_set(installation->sysroot, text, err);
}

bool switch_forward(const struct change *change, struct error *err)
{
    const struct installation *installation = change->installation;
    FOR_EACH (step, change->steps) {
        /* A rollback has read both lists already, and parsing them is much of its time. */
        bool has_both = change->is_rollback && step->in_use.number == step->from_tree;
        if (!(has_both ? publish_tree(&step->prefix, &step->in_use, &step->tree, err)
                       : move_toolkit(installation, step->prefix, step->from_tree,
                                      step->tree.number, err)))
            return false;
    }
    if (!move_link(installation, &change->journal, change->journal.to_link, err))
        return false;
    return loader_refresh(installation_settings(installation, &change->target),
                          installation->loader_policy, err);
}

static bool switch_back(const struct installation *installation, const struct journal *journal,
                        struct error *err)
{
    const struct settings settings = installation_settings(installation, &installation->current);
    struct loader_policy files_only = installation->loader_policy;
    files_only.runs_ldconfig = false;
    FOR_EACH (move, journal->moves)
        if (!move_toolkit(installation, prefix_of(installation->sysroot, move->toolkit),
                          move->to_tree, move->from_tree, err))
            return false;
    if (!move_link(installation, journal, journal->from_link, err) ||
        !loader_refresh(settings, files_only, err))
        return false;
    /* A broken ldconfig may be the very cause, and must not block the way back. */
    if (!loader_refresh(settings, installation->loader_policy, err))
        event_warn(installation->events, "%s", err->message);
    struct journal rest = *journal;
    rest.switching = false;
    return db_journal_write(installation->db, &rest, err);
}

/* A database that was restored from the middle of a change may meet toolkits that have gone on. */
static bool is_outlived(const struct installation *installation, const struct journal *journal)
{
    struct error alias;
    FOR_EACH (move, journal->moves) {
        struct prefix prefix = prefix_of(installation->sysroot, move->toolkit);
        int64_t in_use = prefix_tree_in_use(&prefix);
        if (!prefix_check_not_alias(&prefix, &alias) ||
            (in_use && in_use != move->from_tree &&
             (in_use != move->to_tree || !journal->switching)))
            return true;
    }
    return false;
}

bool switch_undo(const struct installation *installation, const struct journal *journal,
                 struct error *err)
{
    if (is_outlived(installation, journal))
        return db_abandon(installation->db, err);
    if (journal->switching && !switch_back(installation, journal, err))
        return false;
    FOR_EACH (move, journal->moves) {
        struct prefix prefix = prefix_of(installation->sysroot, move->toolkit);
        if (journal->new_generation && (!tree_discard(&prefix, journal->new_generation, err) ||
                                        !tree_clear_away(&prefix, err)))
            return false;
    }
    return db_abandon(installation->db, err);
}
