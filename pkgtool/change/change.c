#include "pkgtool/change/change.h"

#include "common/cli/audit.h"
#include "common/system/disk.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "common/system/parallel.h"
#include "pkgtool/change/switch.h"
#include "pkgtool/settings/loader.h"
#include "pkgtool/verify/verify.h"

/* Each has a pipeline of threads too; this bounds the memory of them all. */
enum { MOST_UNPACKS_AT_ONCE = 4 };

struct unpacking {
    const struct prefix *prefix;
    struct parts parts;
    struct progress progress;
};

static bool unpack_one(void *context, size_t index, struct error *err)
{
    struct unpacking *unpacking = context;
    const struct part *part = unpacking->parts.items[index];
    return store_add(unpacking->prefix, part->package, part->entries, &unpacking->progress, err);
}

static int largest_first(const void *left, const void *right)
{
    uint64_t a = ((const struct part *)left)->package->size,
             b = ((const struct part *)right)->package->size;
    return (a < b) - (a > b);
}

static bool build_tree(const struct step *step, struct error *err)
{
    const struct context *context = step->prefix.context;
    struct unpacking unpacking = {&step->prefix};
    uint64_t bytes = 0;
    FOR_EACH (part, step->parts) {
        if (part->in_store)
            continue;
        LIST_ADD(context->arena, unpacking.parts, part);
        bytes += part->package->size;
    }
    LIST_SORT(unpacking.parts, largest_first);
    if (!disk_make_directories(store_path(&step->prefix, ""), err))
        return false;
    unsigned jobs = context->call->jobs;
    unpacking.progress = progress_start(&context->ui->events, "Unpacking", bytes);
    bool ok = parallel_run(unpacking.parts.count,
                           jobs < MOST_UNPACKS_AT_ONCE ? jobs : MOST_UNPACKS_AT_ONCE, unpack_one,
                           &unpacking, err);
    progress_finish(&unpacking.progress, ok);
    return ok && tree_write(&step->prefix, &step->tree, step->parts, step->wanted, err);
}

static bool verify_steps(struct change *change, enum viewpoint viewpoint, struct error *err)
{
    const struct invocation *call = change->context->call;
    struct checks checks = {0};
    if (change->is_rollback || cli_flag(call, "no-verify"))
        return true;
    FOR_EACH (step, change->steps)
        if (step->parts.count && !verify_toolkit(&step->prefix, &step->tree, step->wanted->packages,
                                                 viewpoint, &checks, err))
            return false;
    if (!interrupt_check(err)) /* the signal reached the probe too */
        return false;
    bool staged = viewpoint == VIEW_STAGED;
    bool ok = checks_judge(
        checks, staged && cli_flag(call, "require-gpu") ? ERROR_VERIFICATION : ERROR_NONE, err);
    if (staged || !ok) {
        change->checks = checks;
        checks_print(call->ui, checks);
    }
    return ok || error_hint(err, "nothing was changed; try another version, or pass --no-verify to "
                                 "take this one all the same");
}

static bool number_generation(struct change *change, struct error *err)
{
    const struct context *context = change->context;
    struct generation *target = &change->target;
    uint64_t highest = 0, number = 0;
    FOR_EACH (step, change->steps) { /* a toolkit may have been copied from another machine */
        struct strings trees;
        if (!prefix_list_trees(&step->prefix, &trees, err))
            return false;
        FOR_EACH (tree, trees)
            if (text_to_number(tree, &number) && number > highest)
                highest = number;
    }
    if (!db_next_number(context->db, (int64_t)highest, &target->number, err))
        return false;
    target->parent = context->current.number;
    target->time = time(NULL);
    target->user = audit_user(context->arena);
    target->command = context->call->command_line;
    change->journal.new_generation = target->number;
    FOR_EACH (step, change->steps)
        step->wanted->tree = step->tree.number = step->parts.count ? target->number : 0;
    return true;
}

static bool carry_out(struct change *change, struct error *err)
{
    struct context *context = change->context;
    struct journal *journal = &change->journal;
    if (!change->is_rollback) {
        if (!db_journal_write(context->db, journal, err))
            return false;
        FOR_EACH (step, change->steps)
            if (step->parts.count && !build_tree(step, err))
                return false;
        if (!verify_steps(change, VIEW_STAGED, err))
            return false;
        AUTO_JSON json_t *verification = checks_json(change->checks);
        change->target.verification = json_to_text(context->arena, verification);
        change->target.default_link = journal->to_link;
    }
    journal->switching = true;
    const struct rollback rollback = {time(NULL), context->current.number, change->target.number,
                                      audit_user(context->arena), context->call->command_line};
    return interrupt_check(err) && db_journal_write(context->db, journal, err) &&
           switch_forward(context, journal, &change->target, err) &&
           verify_steps(change, VIEW_SWITCHED, err) &&
           db_commit(context->db, &change->target, change->is_rollback ? &rollback : NULL, err);
}

/* The database decides: a write that reported failure may still have happened. */
static void undo(const struct change *change)
{
    struct journal *journal = NULL;
    struct error err;
    DOUBT_SET_ASIDE;
    if (!db_journal_read(change->context->db, &journal, &err) ||
        (journal && !switch_undo(change->context, journal, &err)))
        event_warn(&change->context->ui->events,
                   "could not undo the change (%s); the next change will", err.message);
}

static bool commit(struct change *change, struct error *err)
{
    struct context *context = change->context;
    struct generation *current = &context->current;
    if (!change->is_rollback && !number_generation(change, err))
        return false;
    FOR_EACH (step, change->steps) {
        struct move *move = NEW(context->arena, struct move);
        *move = (struct move){step->wanted->version, step->from_tree, step->tree.number};
        LIST_ADD(context->arena, change->journal.moves, move);
    }
    /* What a rollback will restore is the link as it is now, whoever made it. */
    if (!change->is_rollback && !text_equal(current->default_link, change->journal.from_link)) {
        current->default_link = change->journal.from_link;
        if (!db_save(context->db, current, err))
            return false;
    }
    if (carry_out(change, err))
        return true;
    undo(change);
    return false;
}

/* Only for rebuilding a lost database, so a failure undoes nothing. */
static void copy_pins_to_trees(const struct change *change)
{
    struct error err;
    FOR_EACH (state, change->target.world.toolkits) {
        struct prefix prefix = prefix_of(change->context, state->version);
        if (state->tree && state->tree == prefix_tree_in_use(&prefix) &&
            !tree_write_pins(&prefix, state, &err))
            event_warn(&change->context->ui->events, "%s", err.message);
    }
}

/* With no new generation, the pins may still differ, and the settings may have been lost. */
static bool settle(struct change *change, struct error *err)
{
    struct context *context = change->context;
    struct generation *current = &context->current;
    current->world = change->target.world;
    current->chose_default = change->target.chose_default;
    return (change->is_rollback || db_save(context->db, current, err)) &&
           (!change->stale_settings.count ||
            loader_refresh(context, current, !cli_flag(context->call, "no-ldconfig"), err));
}

static bool is_foreign_default(const struct context *context)
{
    const struct world *world = &context->current.world;
    return world->default_toolkit && !world_find(world, world->default_toolkit)->packages.count;
}

static bool run(struct change *change, struct error *err)
{
    struct context *context = change->context;
    struct generation *target = &change->target;
    if (!change_prepare(change, err))
        return false;
    bool changes = change->steps.count ||
                   !text_equal(change->journal.from_link, change->journal.to_link) ||
                   (change->is_rollback && target->number != context->current.number);
    if ((!changes && !loader_find_faults(context, target, &change->stale_settings, err)) ||
        !doubt_check(err))
        return false;
    /* The first choice of a default that is another installer's can be undone like any change. */
    changes |= change->stale_settings.count && target->chose_default &&
               !context->current.chose_default && !context->own_prefix &&
               is_foreign_default(context);
    change_print_plan(change);
    bool ok = context->dry_run || (changes ? commit(change, err) : settle(change, err));
    DOUBT_SET_ASIDE; /* the outcome stands, whatever fails from here on */
    if (ok && !context->dry_run)
        copy_pins_to_trees(change);
    change_set_json(change, ok && changes);
    if (ok)
        change_print_outcome(change, changes);
    return ok;
}

bool change_apply(struct context *context, const struct plan *plan, const char *link,
                  struct error *err)
{
    struct change change = {context, plan, {.world = plan->world}, .journal.to_link = link};
    change.target.chose_default = link || context->current.chose_default;
    FOR_EACH (note, plan->notes)
        event_note(&context->ui->events, "%s", note);
    FOR_EACH (warning, plan->warnings)
        event_warn(&context->ui->events, "%s", warning);
    if (cli_flag(context->call, "no-verify") && cli_flag(context->call, "require-gpu"))
        return error_set(err, ERROR_USAGE, "--no-verify and --require-gpu contradict each other");
    return run(&change, err);
}

bool change_roll_back(struct context *context, const struct generation *target, struct error *err)
{
    struct change change = {context, NULL, *target, .is_rollback = true};
    context_take_tables(context, &target->world);
    return run(&change, err);
}
