#include "repo-builder/commands/commands.h"

#include "common/base/path.h"
#include "common/package/wheel.h"
#include "common/ui/listing.h"
#include "repo-builder/repository/trip_check.h"

#include <inttypes.h>
#include <string.h>

struct repo_request repo_request_of(const struct invocation *call)
{
    const struct options *options = call->options;
    return (struct repo_request){
        .arena = call->arena,
        .events = call->events,
        .directory = call->operands.items[0],
        .named_keys = options->fingerprints,
        .signer = {.key = options->key, .passphrase = options->passphrase},
        .valid_days = call->given & OPTION(VALID_DAYS) ? &options->valid_days : NULL,
        .wait = call->shared.wait,
        .dry_run = options->dry_run,
    };
}

bool open_to_read(struct repo *repo, const struct invocation *call, struct error *err)
{
    const struct repo_request request = repo_request_of(call);
    return repo_open_to_read(repo, &request, err);
}

bool open_to_change(struct repo *repo, const struct invocation *call, bool may_create,
                    struct error *err)
{
    const struct repo_request request = repo_request_of(call);
    return repo_open_to_change(repo, &request, may_create, err);
}

const char *done_or_would(const struct invocation *call, const char *done, const char *would_do)
{
    ui_set(call->ui, "dry_run", json_boolean(call->options->dry_run));
    return call->options->dry_run ? would_do : done;
}

static void report_section(struct ui *ui, const struct repo *repo, struct artifact_list added,
                           const char *apt_key)
{
    struct arena *arena = repo->arena;
    const struct artifact *member = added.items[0];
    const char *uri = text_url_escape(arena, repo->directory), *section = member->group;
    const char *keys = section_path(arena, section, VENDOR_KEYS_FILE), *source = NULL;
    if (member->kind == ARTIFACT_DEB)
        source = text_format(arena, "deb [signed-by=%s] file:%s %s", apt_key, uri,
                             section_path(arena, section, ""));
    else
        source =
            text_format(arena,
                        "[pkgtool-%s]\nname=%s\nbaseurl=file://%s/%s\ngpgcheck=1\nrepo_gpgcheck=1\n"
                        "module_hotfixes=1\ngpgkey=file://%s/" KEY_FILE "%s",
                        section, section, uri, section_path(arena, section, ""), uri,
                        file_type(repo_path(repo, keys)) == FILE_ABSENT
                            ? ""
                            : text_format(arena, " file://%s/%s", uri, keys));
    json_array_append_new(ui_array(ui, "sections"),
                          json_pack("{s:s, s:s, s:o}", "name", section, "format",
                                    artifact_kind_name(member->kind), "source", json_text(source)));
    if (artifacts_in_group(arena, repo->index.artifacts, false, section).count > added.count)
        return;
    ui_say(ui, "The new section %s as a source for %s:\n  %s", section,
           member->kind == ARTIFACT_DEB ? "apt" : "dnf", text_replace(arena, source, "\n", "\n  "));
}

static void report_counts(struct ui *ui, const struct repo *repo, struct additions added)
{
    const char *verb = repo->dry_run ? "Would add" : "Added";
    ui_set(ui, "dry_run", json_boolean(repo->dry_run));
    package_table_print(ui, "added", added.packages, added.artifacts, ui_say);
    artifact_table_print(ui, added.artifacts, ui_say);
    if (added.packages.count)
        ui_say(ui, "\n%s %zu package%s; the repository %s %zu, at serial %" PRIu64 ".", verb,
               added.packages.count, text_plural(added.packages.count),
               repo->dry_run ? "would have" : "has", repo->index.packages.count,
               repo->index.serial);
    if (added.artifacts.count)
        ui_say(ui, "%s%s %s, %s, at serial %" PRIu64 ".", added.packages.count ? "" : "\n", verb,
               artifacts_count_text(repo->arena, added.artifacts),
               text_size(repo->arena, artifacts_bytes(added.artifacts)), repo->index.serial);
    if (!added.packages.count && !added.artifacts.count)
        ui_say(ui, "Nothing to add: the repository already has these packages.");
}

static void warn_if_too_large(struct ui *ui, const char *name, uint64_t size)
{
    if (size > UINT32_MAX)
        event_warn(&ui->events, "%s is too large for FAT32; 'export --split 4G' makes it fit",
                   name);
}

void report_added(struct ui *ui, const struct repo *repo, struct additions added)
{
    struct arena *arena = repo->arena;
    if (repo->dry_run) { /* there may be no key yet */
        report_counts(ui, repo, added);
        return;
    }
    const char *alias = path_name(repo->directory), *uri = text_url_escape(arena, repo->directory);
    if (!text_made_of(alias, LOWER_CASE UPPER_CASE DIGITS "._-") || strchr(".-", *alias))
        alias = "local";
    const char *pkgtool_line =
        text_format(arena, "pkgtool repo add %s %s --fingerprint %s", alias,
                    text_shell_quote(arena, repo->directory), repo->index.signer);
    bool key_needs_copy =
        strpbrk(repo->directory, " \t\n,") != NULL; /* apt splits the option there */
    const char *key = key_needs_copy ? text_format(arena, "/etc/apt/keyrings/%s.asc", alias)
                                     : path_join(arena, uri, KEY_FILE);
    const char *apt_line = text_format(arena, "deb [signed-by=%s] file:%s ./", key, uri);
    ui_set(ui, "fingerprint", json_text(repo->index.signer));
    ui_set(ui, "serial", json_integer((json_int_t)repo->index.serial));
    ui_set(ui, "pkgtool_command", json_text(pkgtool_line));
    ui_set(ui, "apt_source", json_text(apt_line));
    FOR_EACH (package, added.packages)
        warn_if_too_large(ui, package->filename, package->size);
    FOR_EACH (artifact, added.artifacts)
        warn_if_too_large(ui, artifact->name, artifact->file.size);
    report_counts(ui, repo, added);
    if (repo->is_new) {
        ui_say(ui, "\nServers trust this new repository with the path that it has there:\n  %s",
               pkgtool_line);
        ui_say(ui, "Or as a source for apt%s:\n  %s",
               key_needs_copy ? ", once " KEY_FILE " is copied to the path shown" : "", apt_line);
    }
    FOR_EACH (section, artifacts_groups(arena, added.artifacts, false))
        report_section(ui, repo, artifacts_in_group(arena, added.artifacts, false, section), key);
}

void warn_of_incomplete_sets(const struct invocation *call, const struct index *index,
                             struct artifact_list there)
{
    struct arena *arena = call->arena;
    FOR_EACH (set, artifacts_groups(arena, there, true)) {
        const struct artifact_list named = artifacts_in_group(arena, index->artifacts, true, set),
                                   present = artifacts_in_group(arena, there, true, set);
        const size_t all = named.count, some = present.count;
        /* A version whose lock did not come only shares files with one that did. */
        if (some < all && (!set_find_lock(named) || set_find_lock(present)))
            event_warn(call->events,
                       "only %zu of the %zu files of the set %s are there, so no server can get it "
                       "until an export with --files %s brings the rest",
                       some, all, set, set);
    }
}

static struct strings numbers_of(struct arena *arena, struct trips trips)
{
    return LIST_TEXTS(arena, trip, trips, text_format(arena, "%" PRIu64, trip->number));
}

bool report_missing_trips(const struct invocation *call, const struct index *index,
                          const struct inventory *present, struct error *err)
{
    struct arena *arena = call->arena;
    struct missing_trips missing;
    struct trips all = {0};
    if (!trips_find_missing(arena, index, present, &missing, err))
        return false;
    LIST_ADD_ALL(arena, all, missing.needed);
    LIST_ADD_ALL(arena, all, missing.outdated);
    FOR_EACH (trip, all)
        json_array_append_new(ui_array(call->ui, "missing_trips"),
                              json_integer((json_int_t)trip->number));
    const char *options = strings_join(arena, numbers_of(arena, all), " --resend ");
    if (missing.needed.count)
        return error_fail(
            err, ERROR_INCOMPLETE,
            CAUSE("the mirror lacks what trip %s carried, so not every group can be set up from it",
                  strings_join(arena, numbers_of(arena, missing.needed), " and ")),
            HINT("outside the gap, run `repo-builder build SITE-FILE STICK --resend %s`", options));
    if (all.count)
        event_warn(call->events,
                   "the mirror lacks what trip %s carried; no group needs that today, but give the "
                   "next build --resend %s, so that it does not count on it",
                   strings_join(arena, numbers_of(arena, all), " and "), options);
    return true;
}
