#include "pkgtool/commands/commands.h"

#include "common/cli/values.h"
#include "common/package/version.h"
#include "pkgtool/host/processes.h"
#include "pkgtool/store/tree.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

enum { KEPT_BY_DEFAULT = 3 };

static struct generation *numbered(struct generations all, int64_t number)
{
    FOR_EACH (generation, all)
        if (generation->number == number)
            return generation;
    return NULL;
}

/* The one in use, then those that `rollback` would reach, then the newest. 0 always stays. */
static struct generations choose_kept(const struct context *context, struct generations all,
                                      uint64_t count)
{
    struct generations kept = {0};
    for (struct generation *next = numbered(all, context->current.number);
         next && next->number && (kept.count < count || !kept.count);
         next = numbered(all, next->parent))
        LIST_ADD(context->arena, kept, next);
    for (size_t i = all.count - 1; i > 0 && kept.count < count; i--)
        if (!LIST_HAS(kept, all.items[i]))
            LIST_ADD(context->arena, kept, all.items[i]);
    return kept;
}

static bool has_tree(struct generations generations, const char *toolkit, int64_t tree)
{
    FOR_EACH (generation, generations) {
        const struct toolkit_state *state = world_find(&generation->world, toolkit);
        if (state && state->tree == tree)
            return true;
    }
    return false;
}

/* A program loads more from the tree that it first opened, so the whole tree must stay. */
static struct strings users_of_tree(const struct context *context, struct mappings mappings,
                                    const char *toolkit, int64_t tree)
{
    struct prefix prefix = prefix_of(context, toolkit);
    const char *mark = text_format(context->arena, "/" PREFIX_OWN "/%" PRId64 "/", tree);
    struct mappings through_it = {0};
    struct strings files = {0}, programs = {0};
    FOR_EACH (mapping, mappings) {
        const char *inside = strstr(mapping->path, mark);
        if (!inside)
            continue;
        LIST_ADD(context->arena, through_it, mapping);
        LIST_ADD(context->arena, files, prefix_in_tree(&prefix, tree, inside + strlen(mark)));
    }
    mappings_find_users(context->arena, through_it, files, &programs);
    return programs;
}

static bool is_in_use(const struct context *context, struct mappings mappings,
                      struct generations kept, const struct generation *generation)
{
    FOR_EACH (state, generation->world.toolkits) {
        if (has_tree(kept, state->version, state->tree))
            continue;
        struct strings users = users_of_tree(context, mappings, state->version, state->tree);
        if (users.count) {
            ui_note(context->ui, "generation %" PRId64 " stays: it is in use by %s",
                    generation->number, strings_join(context->arena, users, ", "));
            return true;
        }
    }
    return false;
}

/* Goes by the database alone, so it also finishes a gc that was interrupted. */
static bool sweep(const struct context *context, struct generations kept, struct mappings mappings,
                  struct error *err)
{
    struct strings toolkits, numbers;
    if (!prefixes_list(context, &toolkits, err))
        return false;
    FOR_EACH (toolkit, toolkits) {
        struct prefix prefix = prefix_of(context, toolkit);
        if (!prefix_list_trees(&prefix, &numbers, err))
            return false;
        FOR_EACH (number, numbers) {
            int64_t tree = (int64_t)version_component(number, 0);
            if (tree != prefix_tree_in_use(&prefix) && !has_tree(kept, toolkit, tree) &&
                !users_of_tree(context, mappings, toolkit, tree).count &&
                !tree_delete(&prefix, tree, err))
                return false;
        }
        if (file_type(prefix_own(&prefix, "")) == FILE_DIRECTORY && !tree_clear_away(&prefix, err))
            return false;
    }
    return true;
}

/* The first change after it last came into use. One that gc has deleted only makes this later. */
static int64_t left_at(const struct generation *generation, struct generations all,
                       struct rollbacks rollbacks)
{
    int64_t entered = generation->time, left = INT64_MAX;
    FOR_EACH (rollback, rollbacks)
        if (rollback->to == generation->number && rollback->time > entered)
            entered = rollback->time;
    FOR_EACH (rollback, rollbacks)
        if (rollback->time > entered && rollback->time < left)
            left = rollback->time;
    FOR_EACH (other, all)
        if (other->time > entered && other->time < left)
            left = other->time;
    return left == INT64_MAX ? entered : left;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct generations all = {0}, going = {0};
    struct strings numbers = {0};
    struct rollbacks rollbacks = {0};
    uint64_t count = cli_flag(call, "older-than") ? 1 : KEPT_BY_DEFAULT, age = 0;
    if (cli_flag(call, "keep") && !text_to_number(cli_value(call, "keep"), &count))
        return error_set(err, ERROR_USAGE, "--keep takes a number of generations");
    if (!cli_duration(call, "older-than", &age, err) ||
        !context_open(&context, call, ACCESS_CHANGE, err) || !db_history(context.db, &all, err) ||
        !db_rollbacks(context.db, &rollbacks, err))
        return false;
    struct generations kept = choose_kept(&context, all, count);
    struct mappings mappings = processes_mappings(call->arena);
    mappings_add_bound(call->arena, &mappings);
    FOR_EACH (generation, all) {
        if (!generation->number || LIST_HAS(kept, generation))
            continue;
        bool is_recent = age && left_at(generation, all, rollbacks) > time(NULL) - (int64_t)age;
        struct generations *into =
            is_recent || is_in_use(&context, mappings, kept, generation) ? &kept : &going;
        LIST_ADD(call->arena, *into, generation);
        if (into == &going)
            LIST_ADD(call->arena, numbers,
                     text_format(call->arena, "%" PRId64, generation->number));
    }
    const char *list = strings_join(call->arena, numbers, ", ");
    const char *question =
        text_format(call->arena, "Delete generation%s %s? No rollback can reach them afterwards.",
                    text_plural(going.count), list);
    if (going.count && context.own_prefix && !age)
        ui_warn(call->ui, "jobs on other nodes cannot be seen from here; --older-than spares what "
                          "they may still use");
    if (!context.dry_run && ((going.count && (!context_confirm(&context, question, err) ||
                                              !db_delete(context.db, going, err))) ||
                             !sweep(&context, kept, mappings, err)))
        return false;
    json_t *deleted = ui_array(call->ui, "deleted");
    FOR_EACH (generation, going)
        json_array_append_new(deleted, json_integer(generation->number));
    ui_set(call->ui, "changed", json_boolean(going.count));
    if (going.count)
        ui_say(call->ui, "%s generation%s %s.", context.dry_run ? "Would delete" : "Deleted",
               text_plural(going.count), list);
    else
        ui_say(call->ui, "No generation to delete.");
    return true;
}

const struct command cmd_gc = {
    .name = "gc",
    .operands = "",
    .summary = "Delete old generations, and the files that only they hold",
    .example = "--keep 2 -y",
    .options = "keep older-than",
    .run = run,
    .changes = true,
};
