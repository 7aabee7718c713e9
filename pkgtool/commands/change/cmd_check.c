#include "pkgtool/commands/commands.h"

#include "common/system/interrupt.h"
#include "pkgtool/change/repair.h"
#include "pkgtool/settings/loader.h"

enum { MOST_PROBLEMS_PRINTED = 40 };

static json_t *faults_json(struct faults faults)
{
    json_t *array = json_array();
    FOR_EACH (fault, faults)
        json_array_append_new(array, json_pack("{s:o, s:o}", "path", json_text(fault->path),
                                               "problem", json_text(fault->what)));
    return array;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_CONTEXT(context);
    struct faults found = {0}, left = {0};
    call->attempts_change = cli_flag(call, "repair");
    if (!context_open(&context, call, call->attempts_change ? ACCESS_CHANGE : ACCESS_READ, err))
        return false;
    bool repairing = call->attempts_change && !context.dry_run;
    FOR_EACH (state, context.current.world.toolkits) {
        size_t before = found.count;
        if (state->packages.count &&
            (!repair_inspect(&context, state, &found, err) || !interrupt_check(err)))
            return false;
        if (repairing && found.count > before &&
            (!repair_toolkit(&context, state, err) || !repair_inspect(&context, state, &left, err)))
            return false;
    }
    if (repairing && found.count && !loader_refresh(&context, !cli_flag(call, "no-ldconfig"), err))
        return false;
    left = repairing ? left : found;
    ui_set(call->ui, "problems", faults_json(left));
    if (repairing)
        ui_set(call->ui, "found", faults_json(found));
    if (!left.count) {
        ui_say(call->ui, found.count ? "Repaired %zu problem%s." : "Found %zu problem%s.",
               found.count, text_plural(found.count));
        return true;
    }
    ui_print(call->ui, "%s", faults_text(call->arena, left, "\n", MOST_PROBLEMS_PRINTED));
    error_set(err, ERROR_VERIFICATION, "%zu problem%s %s", left.count, text_plural(left.count),
              repairing ? "could not be repaired" : "found");
    return error_hint(err, repairing
                               ? "bring a repository that has those packages, and run this again"
                               : "'pkgtool check --repair' puts things back");
}

const struct command cmd_check = {
    .name = "check",
    .operands = "",
    .summary = "Find changed, missing and replaced files and links",
    .example = "--repair",
    .options = "repair no-ldconfig",
    .run = run,
};
