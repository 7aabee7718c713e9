#include "pkgtool/change/switch.h"

#include "pkgtool/settings/default_link.h"
#include "pkgtool/settings/loader.h"
#include "pkgtool/toolkit/publish.h"

static bool move_toolkit(const struct context *context, const char *toolkit, int64_t leaving,
                         int64_t entering, struct error *err)
{
    struct prefix prefix = prefix_of(context, toolkit);
    struct tree from, to;
    /* A toolkit that was deleted by hand has nothing left to leave or to return to. */
    if (file_type(prefix_in_tree(&prefix, leaving, "")) == FILE_ABSENT)
        leaving = 0;
    if (file_type(prefix_in_tree(&prefix, entering, "")) == FILE_ABSENT)
        entering = 0;
    return tree_read(&prefix, leaving, &from, err) && tree_read(&prefix, entering, &to, err) &&
           publish_tree(&prefix, &from, &to, err);
}

static bool move_all(const struct context *context, const struct journal *journal, bool forward,
                     struct error *err)
{
    FOR_EACH (move, journal->moves)
        if (!move_toolkit(context, move->toolkit, forward ? move->from_tree : move->to_tree,
                          forward ? move->to_tree : move->from_tree, err))
            return false;
    return text_equal(journal->from_link, journal->to_link) ||
           default_link_set(context, forward ? journal->to_link : journal->from_link, err);
}

bool switch_forward(const struct context *context, const struct journal *journal,
                    const struct generation *target, struct error *err)
{
    return move_all(context, journal, true, err) &&
           loader_refresh(context, target, !cli_flag(context->call, "no-ldconfig"), err);
}

/* A database that was restored from the middle of a change may meet toolkits that have gone on. */
static bool is_outlived(const struct context *context, const struct journal *journal)
{
    struct error alias;
    FOR_EACH (move, journal->moves) {
        struct prefix prefix = prefix_of(context, move->toolkit);
        int64_t in_use = prefix_tree_in_use(&prefix);
        if (!prefix_check_not_alias(&prefix, &alias) ||
            (in_use && in_use != move->from_tree &&
             (in_use != move->to_tree || !journal->switching)))
            return true;
    }
    return false;
}

bool switch_undo(const struct context *context, const struct journal *journal, struct error *err)
{
    const struct generation *before = &context->current;
    struct journal rest = *journal;
    rest.switching = false;
    if (is_outlived(context, journal))
        return db_abandon(context->db, err);
    if (journal->switching) {
        if (!move_all(context, journal, false, err) || !loader_refresh(context, before, false, err))
            return false;
        /* A broken ldconfig may be the very cause, and must not block the way back. */
        if (!cli_flag(context->call, "no-ldconfig") && !loader_refresh(context, before, true, err))
            event_warn(&context->ui->events, "%s", err->message);
        if (!db_journal_write(context->db, &rest, err))
            return false;
    }
    FOR_EACH (move, journal->moves) {
        struct prefix prefix = prefix_of(context, move->toolkit);
        if (journal->new_generation && (!tree_discard(&prefix, journal->new_generation, err) ||
                                        !tree_clear_away(&prefix, err)))
            return false;
    }
    return db_abandon(context->db, err);
}
