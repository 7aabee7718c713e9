#include "repo-builder/commands/commands.h"

#include "common/repository/tool.h"
#include "repo-builder/site/build.h"

#include <inttypes.h>

enum { MOST_CHANGES_SHOWN = 40 };

/* The command for the other side, with the pkgtool that travels there if there is one. */
static const char *next_command(const struct build *build)
{
    struct arena *arena = build->arena;
    const struct site_file *site = build->request.site;
    const char *stick = text_shell_quote(arena, build->request.stick);
    const struct strings tools = file_glob(arena, build->request.stick, TOOL_DIRECTORY "/*/bin");
    const char *folder =
        tools.count == 1 ? text_format(arena, "%s/", text_shell_quote(arena, tools.items[0])) : "";
    if (site->has_mirror)
        return text_format(arena, "%srepo-builder merge MIRROR %s --fingerprint %s", folder, stick,
                           build->repo->index.signer);
    return text_format(arena, "%spkgtool apply %s --group %s --fingerprint %s", folder, stick,
                       site->groups.count == 1 ? site->groups.items[0]->name : "NAME",
                       build->repo->index.signer);
}

static void report_changes(const struct invocation *call, const struct build *build,
                           const struct trip *trip)
{
    ui_set(call->ui, "changes",
           json_texts(build->is_new_trip ? trip->changes : (struct strings){0}));
    if (!build->is_new_trip && !build->was_unwritten)
        return;
    if (!trip->changes.count)
        ui_say(call->ui, "\nNo version has changed since the last trip.");
    else
        ui_say(call->ui, "\n%s:\n  %s%s",
               build->trips.count > 1 ? "Since the last trip" : "The first trip brings",
               strings_summary(call->arena, trip->changes, "\n  ", MOST_CHANGES_SHOWN),
               trip->changes.count > MOST_CHANGES_SHOWN ? ", which --json names" : "");
}

static void report_dry_run(const struct invocation *call, const struct build *build)
{
    ui_set(call->ui, "bytes_to_fetch", json_integer((json_int_t)build->bytes_to_fetch));
    FOR_EACH (group, build->groups)
        if (group->unproved.count)
            event_warn(call->events,
                       "in the group %s, skipped %s, which must first be fetched; the changes and "
                       "the size leave that out",
                       group->wanted->name, strings_join(call->arena, group->unproved, ", "));
    if (build->bytes_to_fetch)
        ui_say(call->ui, "It would first fetch %s.", text_size(call->arena, build->bytes_to_fetch));
}

static void report(const struct invocation *call, const struct build *build)
{
    struct ui *ui = call->ui;
    const struct trip *trip = trips_latest(build->trips);
    const char *size = text_size(call->arena, trip_bytes(trip));
    const char *verb = done_or_would(call, "is", "would be");
    ui_set(ui, "changed", json_boolean(build->is_new_trip));
    ui_set(ui, "trip", trip_json(trip));
    ui_set(ui, "files", json_texts(LIST_TEXTS(call->arena, file, trip->files, file->name)));
    ui_set(ui, "bytes", json_integer((json_int_t)trip_bytes(trip)));
    ui_set(ui, "fingerprint", json_text(build->repo->index.signer));
    ui_set(ui, "lock", json_text(build->request.site->lock_path));
    ui_set(ui, "repository", json_text(build->repo->directory));
    report_changes(call, build, trip);
    if (call->options->dry_run)
        report_dry_run(call, build);
    if (!build->is_new_trip && !build->was_unwritten)
        ui_say(ui, "Nothing has changed%s.",
               call->options->upgrade ? "" : "; --upgrade looks for newer versions");
    ui_say(ui, "Trip %" PRIu64 " %s in %s: %s.", trip->number, build->was_in_place ? "is" : verb,
           build->request.stick, size);
    if (call->options->dry_run)
        return;
    const char *command = next_command(build);
    ui_set(ui, "command", json_text(command));
    ui_say(ui, "Inside the gap, run this with the stick's path there:\n  %s", command);
}

static bool read_keyrings(const struct invocation *call, const struct site_file *site,
                          struct buffer *keyring, struct error *err)
{
    *keyring = call->options->keyring;
    FOR_EACH (path, site->keyrings)
        if (!keyring_add(call->arena, path, keyring, err))
            return false;
    return true;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct arena *arena = call->arena;
    const struct options *options = call->options;
    struct site_file site;
    if (options->from.count > 1)
        return error_fail(err, ERROR_USAGE,
                          CAUSE("here --from names one mirror of NVIDIA's manifests"),
                          HINT("name the sources of host packages with a group's key 'sources'"));
    if (!site_file_read(arena, call->events, call->operands.items[0], &site, err))
        return false;
    /* One byte less, because FAT32's limit is 4 GiB less one. */
    CLEANUP(build_close)
    struct build build = {
        .request = {.site = &site,
                    .stick = file_absolute(arena, call->operands.items[1]),
                    .from = options->from.count ? options->from.items[0] : site.from,
                    .note = options->note,
                    .resent = options->resent,
                    .http = options->http,
                    .largest_file = options->split_bytes - (options->split_bytes > 1),
                    .ignored = options->ignored,
                    .upgrades = options->upgrade,
                    .is_offline = options->offline,
                    .is_compact = options->compact,
                    .jobs = call->jobs},
        .arena = arena,
        .events = call->events,
        .repo = &repo};
    struct repo_request request = repo_request_of(call);
    request.directory = site.repository;
    if (!read_keyrings(call, &site, &build.request.keyring, err) ||
        !repo_open_to_change(&repo, &request, true, err) || !build_run(&build, err))
        return false;
    report(call, &build);
    return true;
}

const struct command cmd_build = {
    .name = "build",
    .operands = "SITE-FILE STICK",
    .summary = "Make a trip: all that a site file asks for, proved for its servers",
    .example = "site.yaml /media/stick/site",
    .options = OPTION(UPGRADE) | OPTION(NOTE) | OPTION(RESEND) | OPTION(OFFLINE) | OPTION(IGNORE) |
               OPTION(COMPACT) | OPTION(SPLIT) | OPTION(FROM) | OPTION(KEYRING) | OPTION(CA_FILE) |
               OPTION(CLIENT_CERT) | OPTION(CLIENT_KEY) | OPTION(PROXY) | SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
