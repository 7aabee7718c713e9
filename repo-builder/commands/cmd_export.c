#include "repo-builder/commands/commands.h"

#include "common/repository/tool.h"
#include "common/system/interrupt.h"
#include "common/system/scratch.h"
#include "common/ui/listing.h"
#include "repo-builder/export/export.h"

static void report(const struct invocation *call, const struct repo *repo,
                   const struct cargo *cargo, const char *directory)
{
    struct arena *arena = call->arena;
    struct ui *ui = call->ui;
    const struct inventory *carried = &cargo->inventory;
    const uint64_t bytes = inventory_bytes(carried);
    struct packages packages = {0};
    LIST_ADD_ALL(arena, packages, carried->packages);
    LIST_ADD_ALL(arena, packages, carried->as_deltas);
    package_table_print(ui, "packages", packages, carried->artifacts, ui_say);
    artifact_table_print(ui, carried->artifacts, ui_say);
    json_t *deltas = ui_array(ui, "deltas");
    FOR_EACH (package, carried->as_deltas) {
        FOR_EACH (delta, deltas_of(arena, carried->deltas, package))
            json_array_append_new(
                deltas, json_pack("{s:s, s:s, s:s, s:I, s:b}", "name", package->name, "version",
                                  package->version, "filename", delta->file.name, "size",
                                  (json_int_t)delta->file.size, "compact", delta->is_compact));
    }
    ui_set(ui, "bytes", json_integer((json_int_t)bytes));
    ui_set(ui, "saved_bytes", json_integer((json_int_t)cargo->saved_bytes));
    ui_set(ui, "serial", json_integer((json_int_t)repo->index.serial));
    ui_set(ui, "fingerprint", json_text(repo->index.signer));
    ui_say(ui, "\n%s %zu package%s%s%s%s to %s.", done_or_would(call, "Exported", "Would export"),
           packages.count, text_plural(packages.count), inventory_forms_text(carried, "as deltas"),
           carried->artifacts.count ? ", " : "",
           carried->artifacts.count ? artifacts_count_text(arena, carried->artifacts) : "",
           directory);
    struct strings savers = {0};
    if (call->options->delta)
        LIST_ADD(arena, savers, "--delta");
    if (call->options->compact)
        LIST_ADD(arena, savers, "--compact");
    if (call->options->listings.count)
        LIST_ADD(arena, savers, "--have");
    ui_say(ui, "It %s %s%s.", done_or_would(call, "carries", "would carry"),
           text_size(arena, bytes),
           savers.count ? text_format(arena, "; %s saved %s", strings_join(arena, savers, " and "),
                                      text_size(arena, cargo->saved_bytes))
                        : "");
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    AUTO_SCRATCH const char *scratch = NULL;
    const struct options *options = call->options;
    const char *directory = file_absolute(call->arena, call->operands.items[1]);
    uint64_t split = options->split_bytes;
    struct cargo cargo;
    if (options->delta && !options->profiles.count)
        return error_fail(err, ERROR_USAGE,
                          CAUSE("--delta needs --for PROFILE, which says what the server has"),
                          HINT("`pkgtool profile` on the server prints one"));
    if (!open_to_read(&repo, call, err) ||
        !export_check_place(call->arena, repo.directory, directory, err))
        return false;
    if (!repo_check_for_clients(&repo, err))
        return false;
    if ((options->delta || options->compact) &&
        !scratch_make(call->arena, scratch_place_for_large_files(), "deltas", &scratch, err))
        return false;
    interrupt_catch();
    const struct cargo_request request = {.closure = {.operands = strings_after(call->operands, 2),
                                                      .host_names = options->host_names,
                                                      .sets = options->sets,
                                                      .without = options->without,
                                                      .python = options->python,
                                                      .packaging = options->packaging,
                                                      .ignored = options->ignored},
                                          .profiles = options->profiles,
                                          .lock_files = options->lock_files,
                                          .listings = options->listings,
                                          .makes_deltas = options->delta,
                                          .is_compact = options->compact,
                                          .scratch = scratch,
                                          .jobs = call->jobs};
    const bool is_first =
        repo_kind_of(call->arena, directory) == REPO_NONE && !options->listings.count;
    /* One byte less, because FAT32's limit is 4 GiB less one. */
    if (!cargo_find(&repo, &request, &cargo, err) ||
        !export_write(&repo, &cargo, directory, split - (split > 1), err))
        return index_explain_by_change(call->arena, &repo.index, err);
    if (is_first && cargo.may_lack_pkgtool &&
        !tools_among(call->arena, cargo.inventory.packages).count)
        event_note(call->events, "it carries no pkgtool; if the server has none, first add the "
                                 "release tarball to the repository");
    report(call, &repo, &cargo, directory);
    return true;
}

const struct command cmd_export = {
    .name = "export",
    .operands = "REPO OUT [PIN...]",
    .summary = "Write a repository to carry, with only what a server needs",
    .example = "repo /media/stick/repo cudnn --for server.json --split 4G",
    .options = OPTION(DRY_RUN) | OPTION(DELTA) | OPTION(COMPACT) | OPTION(HAVE) | OPTION(WITHOUT) |
               OPTION(HOST) | OPTION(FILES) | OPTION(PYTHON) | OPTION(PACKAGING) | OPTION(FOR) |
               OPTION(IGNORE) | OPTION(LOCK) | OPTION(SPLIT) | OPTION(FINGERPRINT),
    .run = run,
};
