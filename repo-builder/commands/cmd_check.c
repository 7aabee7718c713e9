#include "repo-builder/commands/commands.h"

#include "common/repository/tool.h"
#include "common/system/parallel.h"
#include "common/ui/listing.h"
#include "repo-builder/host/server.h"
#include "repo-builder/repository/survey.h"
#include "repo-builder/repository/trip_check.h"

#include <inttypes.h>

enum { MOST_FILES_NAMED = 20 };

struct checking {
    const struct repo *repo;
    struct progress progress;
    struct inventory_files files;
    const char **problems; /* one place for each */
};

static bool check_one(void *context, size_t index, struct error *err)
{
    struct checking *checking = context;
    if (inventory_check_file(&checking->repo->medium, checking->files.items[index],
                             &checking->progress, err))
        return true;
    checking->problems[index] = text_copy(checking->repo->arena, err->message);
    return err->kind == ERROR_TRUST;
}

static const char *const remedies[] = {
    [REPO_OWN] = "add their downloads again, which puts them back",
    [REPO_EXPORT] = "copy or export it again",
    [REPO_MIRROR] = "merge a stick that has them; for --have, delete them before you list it"};

static bool check_files(const struct invocation *call, const struct repo *repo,
                        const struct inventory *carried, struct error *err)
{
    const size_t count = carried->files.count;
    struct strings problems = {0};
    struct checking checking = {
        .repo = repo,
        .progress = progress_start(call->events, "Checking", inventory_bytes(carried)),
        .files = carried->files,
        .problems = arena_alloc(call->arena, count * sizeof(char *))};
    if (!parallel_run(count, call->jobs, check_one, &checking, err))
        return false;
    /* A package's own file follows its list, and one line for the two is enough. */
    for (size_t i = 0; i < count; i++) {
        const bool is_told_next = i + 1 < count && checking.problems[i + 1] &&
                                  carried->files.items[i + 1]->kind == KIND_PACKAGE &&
                                  carried->files.items[i]->kind == KIND_FILE_LIST;
        if (checking.problems[i] && !is_told_next)
            LIST_ADD(call->arena, problems, checking.problems[i]);
    }
    ui_set(call->ui, "fingerprint", json_text(repo->index.signer));
    ui_set(call->ui, "problems", json_texts(problems));
    if (problems.count)
        return error_fail(err, ERROR_TRUST,
                          CAUSE("%zu of %zu files are damaged or missing:\n  %s", problems.count,
                                count, strings_join(call->arena, problems, "\n  ")),
                          HINT("%s", remedies[repo->kind]));
    return tools_check(&repo->medium, carried->packages, err);
}

/* pkgtool reads the copies under by-hash, and apt and dnf those under their plain names. */
static bool check_listed(const struct repo *repo, struct error *err)
{
    struct listed_files files;
    if (!index_listed_files(repo->arena, repo->index.release, &files, err))
        return false;
    FOR_EACH (file, files) {
        struct signed_file stored = {
            .name = file->stored, .sha256 = file->sha256, .size = file->size};
        struct signed_file plain = {.name = file->name, .sha256 = file->sha256, .size = file->size};
        if (!medium_check(&repo->medium, stored, NULL, err))
            return false;
        if (!medium_check(&repo->medium, plain, NULL, err))
            return repo_advise(repo, err);
    }
    return true;
}

static bool check_for_server(const struct invocation *call, const struct repo *repo,
                             const char *profile, struct error *err)
{
    struct arena *arena = call->arena;
    AUTO_SERVER(server);
    struct strings unmet = {0};
    if (!server_read(&server, repo, profile, 0, err) || !host_system_require(&server.system, err))
        return false;
    struct artifact_list offer =
        host_system_offer(arena, &server.system, repo->index.artifacts, repo->index.packages);
    if (!server_find_unmet(&server, offer, &unmet, err))
        return false;
    json_t *all = ui_array(call->ui, "unmet");
    FOR_EACH (sentence, unmet) {
        if (call->options->profiles.count > 1)
            sentence = text_format(arena, "%s: %s", profile, sentence);
        json_array_append_new(all, json_text(sentence));
        ui_print(call->ui, "%s", sentence);
    }
    if (!unmet.count)
        ui_say(call->ui, "The server of %s can install each of the %s for it.", profile,
               artifacts_count_text(arena, offer));
    return true;
}

static bool check_for_servers(const struct invocation *call, const struct repo *repo,
                              struct error *err)
{
    FOR_EACH (profile, call->options->profiles)
        if (!check_for_server(call, repo, profile, err))
            return false;
    size_t count = json_array_size(json_object_get(call->ui->result, "unmet"));
    return !count ||
           error_fail(
               err, ERROR_UNSATISFIABLE,
               CAUSE("%zu dependenc%s of the host packages cannot be met", count,
                     count == 1 ? "y" : "ies"),
               HINT("`repo-builder fetch REPO --host NAME --for PROFILE` brings what NAME needs"));
}

static void show_trip(const struct invocation *call, const struct trip *trip)
{
    json_t *object = trip_json(trip), *files = json_array();
    ui_print(call->ui, "Trip %" PRIu64 ", made %s by %s%s%s", trip->number, trip->time, trip->user,
             trip->note ? "\nNote: " : "", text_or(trip->note, ""));
    FOR_EACH (file, trip->files) {
        json_array_append_new(
            files, json_pack("{s:o, s:s}", "name", json_text(file->name), "sha256", file->sha256));
        ui_say(call->ui, "  %s  %s", file->sha256, file->name);
    }
    json_object_set_new(object, "files", files);
    ui_set(call->ui, "trip", object);
}

/* Whoever adds a file to a stick can also take its mark away, so no export of a site may have one
 * that nothing lists. */
static bool check_trip(const struct invocation *call, const struct repo *repo, struct trip *trip,
                       struct strings unlisted, struct error *err)
{
    struct arena *arena = call->arena;
    struct strings faults = {0};
    if (folder_is_trip(repo, trip)) {
        show_trip(call, trip);
        if (!trip_find_faults(repo, trip, &faults, err))
            return false;
    } else {
        event_warn(call->events,
                   "this is an export from a site's repository, and not the folder of a trip; no "
                   "signed record lists its files");
        faults = LIST_TEXTS(arena, path, unlisted, text_format(arena, "no index lists %s", path));
    }
    ui_set(call->ui, "trip_faults", json_texts(faults));
    return !faults.count ||
           error_fail(
               err, ERROR_TRUST,
               CAUSE("the folder is not as it was sent:\n  %s",
                     strings_summary(arena, faults, "\n  ", MOST_FILES_NAMED)),
               HINT("do not use it until that is explained; the builder makes it again in an "
                    "empty folder, which must not be the top of the stick"));
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    if (!open_to_read(&repo, call, err) || !repo_check_for_clients(&repo, err) ||
        !check_listed(&repo, err))
        return false;
    const struct inventory carried = inventory_carried(call->arena, &repo.index);
    const struct packages packages = carried.packages;
    const struct artifact_list artifacts = carried.artifacts;
    struct strings unlisted = {0};
    if (!survey_find_unlisted(&repo, &carried, &unlisted, err))
        return false;
    ui_set(call->ui, "unlisted", json_texts(unlisted));
    struct trips trips;
    if (!index_read_trips(call->arena, &repo.index, &trips, err))
        return false;
    const bool is_a_sites_export = trips.count && repo.kind == REPO_EXPORT;
    if (is_a_sites_export && !check_trip(call, &repo, trips_latest(trips), unlisted, err))
        return false;
    if (unlisted.count && !is_a_sites_export)
        event_warn(call->events, "no index lists these files, so nothing vouches for them: %s",
                   strings_summary(call->arena, unlisted, ", ", MOST_FILES_NAMED));
    if (!check_files(call, &repo, &carried, err) || !survey_check_list(&repo, &carried, err))
        return index_explain_by_change(call->arena, &repo.index, err);
    const size_t compact = inventory_compact(&carried).count,
                 others = carried.deltas.count - compact;
    const char *deltas =
        others ? text_format(call->arena, ", %zu delta%s", others, text_plural(others)) : "";
    if (!repo.key_is_trusted)
        event_warn(call->events,
                   "the key was taken from the repository itself; pass --fingerprint to "
                   "check who signed it");
    ui_say(call->ui, "%zu package%s%s%s%s match the index signed by %s.", packages.count + compact,
           text_plural(packages.count + compact), deltas, artifacts.count ? ", " : "",
           artifacts.count ? artifacts_count_text(call->arena, artifacts) : "", repo.index.signer);
    return check_for_servers(call, &repo, err) &&
           (repo.kind != REPO_MIRROR || report_missing_trips(call, &repo.index, &carried, err));
}

const struct command cmd_check = {
    .name = "check",
    .operands = "REPO",
    .summary = "Check every signature and hash; with --for, the dependencies too",
    .options = OPTION(FOR) | OPTION(FINGERPRINT),
    .run = run,
};
