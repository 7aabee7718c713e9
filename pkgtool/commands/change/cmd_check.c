#include "pkgtool/commands/commands.h"

#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "pkgtool/change/repair.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/settings/loader.h"

#include <errno.h>

enum { MOST_PROBLEMS_PRINTED = 40 };

static json_t *faults_json(struct faults faults)
{
    json_t *array = json_array();
    FOR_EACH (fault, faults)
        json_array_append_new(array, json_pack("{s:o, s:o}", "path", json_text(fault->path),
                                               "problem", json_text(fault->what)));
    return array;
}

/* Each that has packages, and each where some were once. */
static bool list_toolkits(const struct context *context, struct toolkit_states *states,
                          struct error *err)
{
    struct strings toolkits;
    struct world world = world_copy(context->arena, &context->current.world);
    if (!prefixes_list(context, &toolkits, err))
        return false;
    FOR_EACH (toolkit, toolkits)
        world_obtain(context->arena, &world, toolkit);
    DOUBT_TOLERATE(EACCES);
    FOR_EACH (state, world.toolkits) {
        struct prefix prefix = prefix_of(context, state->version);
        if (state->packages.count ||
            text_equal(file_link_text(context->arena, prefix_own(&prefix, "current")), "0"))
            LIST_ADD(context->arena, *states, state);
    }
    return true;
}

static bool inspect_settings(const struct context *context, struct faults *faults,
                             struct error *err)
{
    struct faults settings = {0};
    const char *text = NULL, *link_fault = default_link_fault(context, &text);
    if (link_fault)
        faults_add(context->arena, &settings, default_link_path(context), link_fault);
    if (!loader_find_faults(context, &context->current, &settings, err))
        return false;
    /* A node that only mounts the toolkits may well do without. */
    bool is_managed = file_type(context_own(context, STATE_DIRECTORY)) != FILE_ABSENT;
    if (settings.count && !is_managed)
        event_warn(&context->ui->events, "%s; `pkgtool check --repair` sets this machine up",
                   faults_text(context->arena, settings, "; ", MOST_PROBLEMS_PRINTED));
    for (size_t i = 0; is_managed && i < settings.count; i++)
        LIST_ADD(context->arena, *faults, settings.items[i]);
    return true;
}

static void add_mismatch(const struct context *context, struct faults *faults)
{
    if (context->mismatch)
        faults_add(context->arena, faults, context_own(context, STATE_DIRECTORY "/state.db"),
                   context->mismatch);
}

static bool inspect(struct context *context, void *findings, bool *found_damage, struct error *err)
{
    struct faults *found = findings;
    struct toolkit_states states = {0};
    *found = (struct faults){0};
    add_mismatch(context, found);
    if (!list_toolkits(context, &states, err))
        return false;
    FOR_EACH (state, states)
        if (!repair_inspect(context, state, found, err))
            return false;
    if (!inspect_settings(context, found, err))
        return false;
    *found_damage = found->count > 0;
    if (!found->count && loader_cache_is_behind(context))
        event_note(&context->ui->events,
                   "the loader cache lacks the default toolkit; ldconfig adds it");
    return true;
}

static bool repair(struct context *context, struct faults *found, struct faults *left,
                   struct error *err)
{
    struct toolkit_states states = {0};
    add_mismatch(context, found);
    /* The link comes first: a copy in its place is compared with the toolkit as that was copied. */
    if (!inspect_settings(context, found, err) || !default_link_mend(context, err) ||
        !list_toolkits(context, &states, err))
        return false;
    FOR_EACH (state, states) {
        size_t before = found->count;
        if (!repair_inspect(context, state, found, err) || !interrupt_check(err))
            return false;
        if (found->count > before &&
            (!repair_toolkit(context, state, err) || !repair_inspect(context, state, left, err)))
            return false;
    }
    return (!found->count && !loader_cache_is_behind(context)) ||
           loader_refresh(context, &context->current, !cli_flag(context->call, "no-ldconfig"), err);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct faults found = {0}, left = {0};
    call->attempts_change = cli_flag(call, "repair");
    if (!context_open(&context, call, call->attempts_change ? ACCESS_CHANGE : ACCESS_INSPECT, err))
        return false;
    bool repairing = call->attempts_change && !context.dry_run;
    if (!(repairing ? repair(&context, &found, &left, err)
                    : context_look(&context, inspect, &left, err)) ||
        !doubt_check(err))
        return false;
    ui_set(call->ui, "problems", faults_json(left));
    if (repairing)
        ui_set(call->ui, "found", faults_json(found));
    if (!left.count) {
        ui_say(call->ui, found.count ? "Repaired %zu problem%s." : "Found %zu problem%s.",
               found.count, text_plural(found.count));
        return true;
    }
    ui_print(call->ui, "%s", faults_text(call->arena, left, "\n", MOST_PROBLEMS_PRINTED));
    return error_fail(err, ERROR_VERIFICATION,
                      CAUSE("%zu problem%s %s", left.count, text_plural(left.count),
                            repairing ? "could not be repaired" : "found"),
                      HINT(repairing
                               ? "bring a repository that has those packages, and run this again"
                               : "`pkgtool check --repair` puts things back"));
}

const struct command cmd_check = {
    .name = "check",
    .operands = "",
    .summary = "Find changed, missing and replaced files and links",
    .example = "--repair",
    .options = "repair no-ldconfig",
    .run = run,
};
