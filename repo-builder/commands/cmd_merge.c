#include "repo-builder/commands/commands.h"

#include "common/ui/listing.h"
#include "repo-builder/mirror/merge.h"

#include <inttypes.h>

enum { MOST_FILES_NAMED = 20 };

/* Also with --quiet, since the mirror may hold the only copy inside the gap. */
static void announce_leaving(const struct invocation *call, const struct merge *merge)
{
    struct arena *arena = call->arena;
    struct strings labels = {0};
    struct packages packages = {0};
    json_t *gone = ui_array(call->ui, "removed"),
           *artifacts = ui_array(call->ui, "removed_artifacts");
    LIST_ADD_ALL(arena, packages, merge->leaving.packages);
    LIST_ADD_ALL(arena, packages, merge->leaving.as_deltas);
    FOR_EACH (package, packages) {
        json_array_append_new(gone, package_json(package, NULL));
        LIST_ADD(arena, labels, package_label(arena, package));
    }
    FOR_EACH (artifact, merge->leaving.artifacts) {
        json_array_append_new(artifacts, artifact_json(artifact));
        strings_add_format(arena, &labels, "%s of %s", artifact_label(arena, artifact),
                           artifact->group);
    }
    ui_set(call->ui, "removed_unknown_files", json_texts(merge->leaving_unknown));
    LIST_ADD_ALL(arena, labels, merge->leaving_unknown);
    if (labels.count)
        event_warn(call->events,
                   "the merge %s these from the mirror, because the stick's index no longer has "
                   "them, or they or their records are damaged:\n  - %s",
                   call->options->dry_run ? "would delete" : "deletes",
                   strings_join(arena, labels, "\n  - "));
}

static void report_deltas(const struct invocation *call, const struct merge *merge)
{
    struct arena *arena = call->arena;
    const struct strings rebuilt =
        LIST_TEXTS(arena, package, merge->rebuilt, package_label(arena, package));
    const struct strings waiting =
        LIST_TEXTS(arena, package, merge->need_a_base, package_label(arena, package));
    ui_set(call->ui, "rebuilt", json_texts(rebuilt));
    ui_set(call->ui, "need_a_base", json_texts(waiting));
    if (rebuilt.count)
        ui_say(call->ui, "%s from deltas, so that a new server can install them too: %s.",
               done_or_would(call, "Rebuilt", "Would rebuild"),
               strings_summary(arena, rebuilt, ", ", MOST_FILES_NAMED));
    if (waiting.count)
        event_warn(call->events,
                   "the mirror lacks the base of these deltas, so a new server cannot install them "
                   "until an export without --delta brings them: %s",
                   strings_summary(arena, waiting, ", ", MOST_FILES_NAMED));
}

static void report(const struct invocation *call, const struct merge *merge,
                   const struct inventory *added)
{
    const struct index *index = &merge->sides.stick;
    const struct transfer *transfer = &merge->transfer;
    const size_t count = transfer->coming.packages.count + transfer->kept.packages.count +
                         merge->standalone_count + merge->rebuilt.count;
    ui_set(call->ui, "serial", json_integer((json_int_t)index->serial));
    ui_set(call->ui, "fingerprint", json_text(index->signer));
    struct packages packages = inventory_compact(added);
    const size_t deltas = added->deltas.count - packages.count;
    LIST_ADD_ALL(call->arena, packages, added->packages);
    package_table_print(call->ui, "added", packages, added->artifacts, ui_say);
    artifact_table_print(call->ui, added->artifacts, ui_say);
    ui_say(
        call->ui, "%s%s %zu package%s%s%s%s; that makes %zu in the mirror, at serial %" PRIu64 ".",
        packages.count || added->artifacts.count ? "\n" : "",
        done_or_would(call, "Merged", "Would merge"), packages.count, text_plural(packages.count),
        deltas ? text_format(call->arena, ", %zu delta%s", deltas, text_plural(deltas)) : "",
        added->artifacts.count ? ", " : "",
        added->artifacts.count ? artifacts_count_text(call->arena, added->artifacts) : "", count,
        index->serial);
    report_deltas(call, merge);
    struct artifact_list there = {0};
    LIST_ADD_ALL(call->arena, there, transfer->kept.artifacts);
    LIST_ADD_ALL(call->arena, there, transfer->coming.artifacts);
    warn_of_incomplete_sets(call, index, there);
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_MERGE(merge);
    merge.request =
        (struct merge_request){.arena = call->arena,
                               .events = call->events,
                               .mirror = file_absolute(call->arena, call->operands.items[0]),
                               .stick = file_absolute(call->arena, call->operands.items[1]),
                               .named_keys = call->options->fingerprints,
                               .jobs = call->jobs,
                               .wait = call->shared.wait,
                               .allows_expired = call->options->allow_expired,
                               .dry_run = call->options->dry_run};
    if (!merge_plan(&merge, err))
        return false;
    const struct inventory from_stick = merge.transfer.coming;
    announce_leaving(call, &merge);
    if (!merge_carry_out(&merge, err))
        return false;
    report(call, &merge, &from_stick);
    struct inventory present = {.arena = call->arena};
    const struct inventory *const parts[] = {&merge.transfer.kept, &merge.transfer.coming};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        FOR_EACH (package, parts[i]->packages)
            inventory_add_package(&present, package);
        FOR_EACH (package, parts[i]->as_deltas)
            inventory_add_deltas(&present, package,
                                 deltas_of(call->arena, parts[i]->deltas, package));
        FOR_EACH (artifact, parts[i]->artifacts)
            inventory_add_artifact(&present, artifact);
    }
    return report_missing_trips(call, &merge.sides.stick, &present, err);
}

const struct command cmd_merge = {
    .name = "merge",
    .operands = "MIRROR STICK",
    .summary = "Add an export to a mirror inside the gap; needs no key",
    .example = "/srv/mirror /media/stick/repo",
    .options = OPTION(DRY_RUN) | OPTION(FINGERPRINT) | OPTION(ALLOW_EXPIRED),
    .run = run,
    .changes = true,
};
