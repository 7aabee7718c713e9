#include "pkgtool/commands/commands.h"

#include "common/system/doubt.h"
#include "pkgtool/change/check.h"

enum { MOST_PROBLEMS_PRINTED = 40 };

static json_t *faults_json(struct faults faults)
{
    json_t *array = json_array();
    FOR_EACH (fault, faults)
        json_array_append_new(array, json_pack("{s:o, s:o}", "path", json_text(fault->path),
                                               "problem", json_text(fault->what)));
    return array;
}

static struct faults mismatch_of(const struct session *session)
{
    const struct installation *installation = &session->installation;
    const char *database = sysroot_own(installation->sysroot, STATE_DIRECTORY "/state.db");
    struct faults faults = {0};
    if (session->mismatch)
        faults_add(installation->arena, &faults, database, session->mismatch);
    return faults;
}

static bool look(struct session *session, void *findings, bool *found_damage, struct error *err)
{
    struct faults *found = findings;
    *found = mismatch_of(session);
    bool ok = check_installation(&session->installation, found, err);
    *found_damage = found->count > 0;
    return ok;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_SESSION(session);
    struct faults found = {0}, left = {0};
    call->attempts_change = call->options->repair;
    if (!open_session(&session, call, call->attempts_change ? ACCESS_CHANGE : ACCESS_INSPECT, err))
        return false;
    bool repairing = call->attempts_change && !call->options->dry_run;
    found = mismatch_of(&session); /* opening it to change has already ended that */
    bool ok = repairing ? repair_installation(&session.installation, &found, &left, err)
                        : session_look(&session, look, &left, err);
    if (!ok || !doubt_check(err))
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
