#include "pkgtool/commands/commands.h"

#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "pkgtool/change/repair.h"
#include "pkgtool/settings/default_link.h"
#include "pkgtool/settings/loader.h"
#include "pkgtool/sysroot/prefixes.h"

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
static bool list_toolkits(const struct installation *installation, struct toolkit_states *states,
                          struct error *err)
{
    struct strings toolkits;
    struct world world = world_copy(installation->arena, &installation->current.world);
    if (!prefixes_list(installation->sysroot, &toolkits, err))
        return false;
    FOR_EACH (toolkit, toolkits)
        world_obtain(installation->arena, &world, toolkit);
    DOUBT_TOLERATE(EACCES);
    FOR_EACH (state, world.toolkits) {
        struct prefix prefix = prefix_of(installation->sysroot, state->version);
        if (state->packages.count ||
            text_equal(file_link_text(installation->arena, prefix_own(&prefix, "current")), "0"))
            LIST_ADD(installation->arena, *states, state);
    }
    return true;
}

static bool inspect_settings(const struct installation *installation, struct faults *faults,
                             struct error *err)
{
    struct faults settings = {0};
    const char *text = NULL, *link_fault = default_link_fault(installation->sysroot,
                                                              &installation->current, &text);
    if (link_fault)
        faults_add(installation->arena, &settings, default_link_path(installation->sysroot),
                   link_fault);
    if (!loader_find_faults(installation_settings(installation, &installation->current), &settings,
                            err))
        return false;
    /* A node that only mounts the toolkits may well do without. */
    bool is_managed = file_type(sysroot_own(installation->sysroot, STATE_DIRECTORY)) != FILE_ABSENT;
    if (settings.count && !is_managed)
        event_warn(installation->events, "%s; `pkgtool check --repair` sets this machine up",
                   faults_text(installation->arena, settings, "; ", MOST_PROBLEMS_PRINTED));
    for (size_t i = 0; is_managed && i < settings.count; i++)
        LIST_ADD(installation->arena, *faults, settings.items[i]);
    return true;
}

static void add_mismatch(const struct session *session, struct faults *faults)
{
    const struct installation *installation = &session->installation;
    if (session->mismatch)
        faults_add(installation->arena, faults,
                   sysroot_own(installation->sysroot, STATE_DIRECTORY "/state.db"),
                   session->mismatch);
}

static bool inspect(struct session *session, void *findings, bool *found_damage, struct error *err)
{
    struct installation *installation = &session->installation;
    struct faults *found = findings;
    struct toolkit_states states = {0};
    *found = (struct faults){0};
    add_mismatch(session, found);
    if (!list_toolkits(installation, &states, err))
        return false;
    FOR_EACH (state, states)
        if (!repair_inspect(installation, state, found, err))
            return false;
    if (!inspect_settings(installation, found, err))
        return false;
    *found_damage = found->count > 0;
    if (!found->count &&
        loader_cache_is_behind(installation_settings(installation, &installation->current)))
        event_note(installation->events,
                   "the loader cache lacks the default toolkit; ldconfig adds it");
    return true;
}

static bool repair(struct session *session, struct faults *found, struct faults *left,
                   struct error *err)
{
    struct installation *installation = &session->installation;
    struct toolkit_states states = {0};
    add_mismatch(session, found);
    /* The link comes first: a copy in its place is compared with the toolkit as that was copied. */
    if (!inspect_settings(installation, found, err) ||
        !default_link_mend(installation->sysroot, &installation->current, err) ||
        !list_toolkits(installation, &states, err))
        return false;
    FOR_EACH (state, states) {
        size_t before = found->count;
        if (!repair_inspect(installation, state, found, err) || !interrupt_check(err))
            return false;
        if (found->count > before && (!repair_toolkit(installation, state, err) ||
                                      !repair_inspect(installation, state, left, err)))
            return false;
    }
    const struct settings settings = installation_settings(installation, &installation->current);
    if (!found->count && !loader_cache_is_behind(settings))
        return true;
    return loader_refresh(settings, installation->loader_policy, err);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct faults found = {0}, left = {0};
    call->attempts_change = call->options->repair;
    if (!open_session(&session, call, call->attempts_change ? ACCESS_CHANGE : ACCESS_INSPECT, err))
        return false;
    bool repairing = call->attempts_change && !call->options->dry_run;
    if (!(repairing ? repair(&session, &found, &left, err)
                    : session_look(&session, inspect, &left, err)) ||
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
    .options = OPTION(REPAIR) | OPTION(NO_LDCONFIG),
    .run = run,
};
