#include "pkgtool/change/change.h"

#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "common/system/parallel.h"
#include "pkgtool/python/venvs.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/sysroot/prefixes.h"
#include "pkgtool/toolkit/publish.h"
#include "pkgtool/verify/verify.h"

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
    return tree_read(&prefix, installation->tables, entering, &to, err) &&
           publish_tree(&prefix, &from, &to, err);
}

static bool move_link(const struct installation *installation, const struct journal *journal,
                      const char *text, struct error *err)
{
    return text_equal(journal->from_link, journal->to_link) ||
           default_link_set(installation->sysroot, text, err);
}

static bool is_only_about_venvs(const struct change *change)
{
    return change->venv_steps.count && !change->steps.count &&
           text_equal(change->journal.from_link, change->journal.to_link);
}

/* Moves what programs see: each toolkit, then the default link, then the settings. Both directions
 * go by the disk, so either can be run again after a crash. */
static bool switch_forward(const struct change *change, struct error *err)
{
    const struct installation *installation = change->installation;
    FOR_EACH (step, change->steps) {
        /* A rollback has read both lists already, and parsing them is much of its time. */
        bool has_both = change->is_rollback && step->in_use.number == step->from_tree;
        const struct prefix *prefix = &step->prefix;
        const bool ok =
            has_both ? publish_tree(prefix, &step->in_use, &step->tree, err)
                     : move_toolkit(installation, *prefix, step->from_tree, step->tree.number, err);
        if (!ok)
            return false;
    }
    return move_link(installation, &change->journal, change->journal.to_link, err) &&
           loader_refresh(installation_settings(installation, &change->target),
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
    if (!venvs_switch_all(installation->sysroot, installation->current.world.venvs, err) ||
        !move_link(installation, journal, journal->from_link, err) ||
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
    FOR_EACH (move, journal->moves) {
        struct prefix prefix = prefix_of(installation->sysroot, move->toolkit);
        int64_t in_use = prefix_tree_in_use(&prefix);
        if (!prefix_check_not_alias(&prefix, ERROR_IGNORED) ||
            (in_use && in_use != move->from_tree &&
             (in_use != move->to_tree || !journal->switching)))
            return true;
    }
    return LIST_ANY(venv, venvs_linked(installation->sysroot),
                    journal->new_generation &&
                        !venvs_have_tree(installation->current.world.venvs, venv) &&
                        (venv->tree != journal->new_generation || !journal->switching));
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
    if (journal->new_generation &&
        (!venvs_discard(installation->sysroot, journal->new_generation, err) ||
         !venvs_clear_away(installation->sysroot, installation->current.world.venvs, err)))
        return false;
    return db_abandon(installation->db, err);
}

/* Each holds zstd's window, so this bounds the memory. Even two cores gain from four: while one
 * package is synced, the others keep the disk and the cores busy. */
enum { MOST_UNPACKS_AT_ONCE = 4, MOST_WITH_DELTAS = 2 };

struct unpacking {
    const struct prefix *prefix;
    struct parts parts;
    unsigned jobs;
    struct progress progress;
};

static bool unpack_one(void *argument, size_t index, struct error *err)
{
    struct unpacking *unpacking = argument;
    const struct part *part = unpacking->parts.items[index];
    return store_add(unpacking->prefix, &part->supply, unpacking->jobs, &unpacking->progress, err);
}

static int largest_first(const void *left, const void *right)
{
    uint64_t a = ((const struct part *)left)->package->size,
             b = ((const struct part *)right)->package->size;
    return (a < b) - (a > b);
}

static bool build_tree(const struct installation *installation, const struct step *step,
                       struct error *err)
{
    struct unpacking unpacking = {.prefix = &step->prefix, .jobs = installation->jobs};
    uint64_t bytes = 0;
    unsigned most = MOST_UNPACKS_AT_ONCE;
    FOR_EACH (part, step->parts) {
        if (part->in_store)
            continue;
        LIST_ADD(installation->arena, unpacking.parts, part);
        bytes += part->supply.bytes_to_read;
        if (part->supply.delta)
            most = MOST_WITH_DELTAS;
    }
    LIST_SORT(unpacking.parts, largest_first);
    if (!disk_make_directories(store_path(&step->prefix, ""), err))
        return false;
    unpacking.progress = progress_start(installation->events, "Unpacking", bytes);
    return parallel_run(unpacking.parts.count, installation->jobs > 1 ? most : 1, unpack_one,
                        &unpacking, err) &&
           tree_write(&step->prefix, &step->tree, step->parts, step->wanted, err);
}

static bool verify_steps(struct change *change, enum viewpoint viewpoint, struct error *err)
{
    const struct verify_options options = {.viewpoint = viewpoint,
                                           .local = change->installation->local,
                                           .jobs = change->installation->jobs,
                                           .step_seconds = change->options.step_seconds};
    struct checks checks = {0};
    if (change->is_rollback || !change->options.verifies)
        return true;
    FOR_EACH (step, change->steps) {
        if (!step->parts.count)
            continue;
        if (!verify_toolkit(&step->prefix, &step->tree, step->wanted->packages, &options, &checks,
                            err))
            return false;
        const struct toolkit_state *in_use =
            world_find(&change->installation->current.world, step->prefix.toolkit);
        if (!interrupt_check(err) || !control_excuse(&step->prefix, change->installation->tables,
                                                     in_use, &options, checks, err))
            return false;
    }
    if (!interrupt_check(err)) /* the signal reached the probe too */
        return false;
    bool staged = viewpoint == VIEW_STAGED;
    bool ok = checks_judge(
        checks, staged && change->options.requires_gpu ? ERROR_VERIFICATION : ERROR_NONE, err);
    if (staged || !ok)
        change->checks = checks;
    if (!ok)
        error_record_hint(err, "nothing was changed; try another version, or pass --no-verify to "
                               "take this one all the same");
    return ok;
}

static bool number_generation(struct change *change, struct error *err)
{
    const struct installation *installation = change->installation;
    struct generation *target = &change->target;
    uint64_t highest = 0, number = 0;
    FOR_EACH (step, change->steps) { /* a toolkit may have been copied from another machine */
        struct strings trees;        /* with the forwards */
        if (!file_list_directory(installation->arena, prefix_own(&step->prefix, ""), &trees, err))
            return false;
        FOR_EACH (tree, trees)
            if (text_to_number(tree, &number) && number > highest)
                highest = number;
    }
    FOR_EACH (venv, venvs_on_disk(installation->sysroot))
        highest = (uint64_t)venv->tree > highest ? (uint64_t)venv->tree : highest;
    if (!db_next_number(installation->db, (int64_t)highest, &target->number, err))
        return false;
    target->parent = installation->current.number;
    target->time = time(NULL);
    target->user = login_name(installation->arena);
    target->command = change->options.command_line;
    change->journal.new_generation = target->number;
    FOR_EACH (step, change->steps)
        step->wanted->tree = step->tree.number = step->parts.count ? target->number : 0;
    return true;
}

/* Builds and verifies the new trees, which nobody can see yet. The journal comes first, so that a
 * crash from here on leaves nothing behind. */
static bool stage(struct change *change, struct error *err)
{
    struct installation *installation = change->installation;
    if ((change->venv_steps.count && !db_guard(installation->db, true, err)) ||
        !db_journal_write(installation->db, &change->journal, err))
        return false;
    FOR_EACH (step, change->steps) {
        /* It can share what an earlier toolkit of this change has just got. */
        if (step != change->steps.items[0] && !change_plan_supplies(step, err))
            return false;
        if (step->parts.count && !build_tree(installation, step, err))
            return false;
    }
    change->target.default_link = change->journal.to_link;
    return verify_steps(change, VIEW_STAGED, err) && venv_steps_build(change, err) &&
           (!is_only_about_venvs(change) || venv_steps_verify(change, err));
}

/* A venv may load the libraries of a toolkit, so it is verified once those are in place. */
static bool switch_toolkits(struct change *change, struct error *err)
{
    return switch_forward(change, err) && verify_steps(change, VIEW_SWITCHED, err) &&
           venv_steps_verify(change, err);
}

/* The journal says "switching" before anything shows, and the commit ends it. A crash between the
 * two is therefore undone by the next command. */
static bool switch_over(struct change *change, struct error *err)
{
    struct installation *installation = change->installation;
    const struct rollback rollback = {.time = time(NULL),
                                      .from = installation->current.number,
                                      .to = change->target.number,
                                      .user = login_name(installation->arena),
                                      .command = change->options.command_line};
    change->journal.switching = true;
    if (!interrupt_check(err) || !db_journal_write(installation->db, &change->journal, err))
        return false;
    if ((!is_only_about_venvs(change) && !switch_toolkits(change, err)) ||
        !venv_steps_switch(change, err))
        return false;
    AUTO_JSON json_t *verification = checks_json(change->checks);
    if (!change->is_rollback)
        change->target.verification = json_to_text(installation->arena, verification);
    return db_commit(installation->db, &change->target, change->is_rollback ? &rollback : NULL,
                     err);
}

/* The database decides: a write that reported failure may still have happened. */
static void undo(const struct change *change)
{
    struct journal *journal = NULL;
    struct error err;
    DOUBT_SET_ASIDE;
    if (!db_journal_read(change->installation->db, &journal, &err) ||
        (journal && !switch_undo(change->installation, journal, &err)))
        event_warn(change->installation->events,
                   "could not undo the change (%s); the next change will", err.message);
}

static bool make_generation(struct change *change, struct error *err)
{
    struct installation *installation = change->installation;
    struct generation *current = &installation->current;
    if (!change->is_rollback && !number_generation(change, err))
        return false;
    FOR_EACH (step, change->steps)
        LIST_ADD_NEW(installation->arena, change->journal.moves, .toolkit = step->wanted->version,
                     .from_tree = step->from_tree, .to_tree = step->tree.number);
    /* What a rollback will restore is the link as it is now, whoever made it. */
    if (!change->is_rollback && !text_equal(current->default_link, change->journal.from_link)) {
        current->default_link = change->journal.from_link;
        if (!db_save(installation->db, current, err))
            return false;
    }
    if ((change->is_rollback || stage(change, err)) && switch_over(change, err))
        return true;
    undo(change);
    return false;
}

/* Only for rebuilding a lost database, so a failure undoes nothing. */
static void copy_pins_to_trees(const struct change *change)
{
    struct error err;
    FOR_EACH (state, change->target.world.toolkits) {
        struct prefix prefix = prefix_of(change->installation->sysroot, state->version);
        if (state->tree && state->tree == prefix_tree_in_use(&prefix) &&
            !tree_write_pins(&prefix, state, &err))
            event_warn(change->installation->events, "%s", err.message);
    }
}

/* With no new generation, the pins may still differ, and the settings may have been lost. */
static bool settle(struct change *change, struct error *err)
{
    struct installation *installation = change->installation;
    struct generation *current = &installation->current;
    current->world = change->target.world;
    current->chose_default = change->target.chose_default;
    if (!change->is_rollback && !db_save(installation->db, current, err))
        return false;
    return !change->stale_settings.count ||
           loader_refresh(installation_settings(installation, current), installation->loader_policy,
                          err);
}

bool change_commit(struct change *change, struct error *err)
{
    const bool ok = change->is_needed ? make_generation(change, err) : settle(change, err);
    if (!ok)
        return false;
    DOUBT_SET_ASIDE; /* the change stands, whatever fails from here on */
    copy_pins_to_trees(change);
    return true;
}

bool change_pins(struct installation *installation, const struct world *world, struct error *err)
{
    struct change change = {
        .installation = installation,
        .target = {.world = *world, .chose_default = installation->current.chose_default}};
    return change_commit(&change, err);
}

struct change change_of_plan(struct installation *installation, const struct plan *plan,
                             const char *link)
{
    return (struct change){.installation = installation,
                           .plan = plan,
                           .target = {.world = plan->world,
                                      .chose_default = link || installation->current.chose_default},
                           .journal = {.to_link = link}};
}

struct change change_of_rollback(struct installation *installation, const struct generation *target)
{
    installation_take_tables(installation, &target->world);
    return (struct change){.installation = installation, .target = *target, .is_rollback = true};
}
