#include "repo-builder/commands/commands.h"

#include "common/repository/tool.h"
#include "common/ui/cargo_table.h"
#include "common/ui/package_table.h"
#include "repo-builder/export/closure.h"
#include "repo-builder/export/export.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings texts = {.items = call->operands.items + 2, .count = call->operands.count - 2};
    const char *directory = file_absolute(call->arena, call->operands.items[1]);
    const struct options *options = call->options;
    uint64_t split = options->split_bytes, bytes = 0;
    const struct closure_request request = {.operands = texts,
                                            .host_names = options->host_names,
                                            .sets = options->sets,
                                            .profile = options->profile,
                                            .lock_file = options->lock_file,
                                            .python = options->python,
                                            .ignored = options->ignored};
    struct load load;
    if (!open_to_read(&repo, call, err) || !closure_find(&repo, &request, &load, err))
        return false;
    /* One byte less, because FAT32's limit is 4 GiB less one. */
    if (!export_write(&repo, &load, directory, split - (split > 1), &bytes, err))
        return false;
    struct packages packages = load.packages;
    package_table_print(call->ui, "packages", packages, ui_say);
    cargo_table_print(call->ui, load.cargo, ui_say);
    ui_set(call->ui, "bytes", json_integer((json_int_t)bytes));
    ui_set(call->ui, "serial", json_integer((json_int_t)repo.index.serial));
    ui_set(call->ui, "fingerprint", json_text(repo.index.signer));
    ui_say(call->ui, "\nExported %zu package%s%s%s, %s, to %s.", packages.count,
           text_plural(packages.count), load.cargo.count ? ", " : "",
           load.cargo.count ? cargo_count_text(call->arena, load.cargo) : "",
           text_size(call->arena, bytes), directory);
    if (!tools_among(call->arena, packages).count)
        event_note(call->events,
                   "it carries no pkgtool; if the server has none, first add the release "
                   "tarball to the repository");
    return true;
}

const struct command cmd_export = {
    .name = "export",
    .operands = "REPO OUT [PIN...]",
    .summary = "Write a repository to carry, with only what a server needs",
    .example = "repo /media/stick/repo cudnn --for server.json --split 4G",
    .fewest = 2,
    .most = ANY_NUMBER,
    .options = OPTION(HOST) | OPTION(FILES) | OPTION(PYTHON) | OPTION(FOR) | OPTION(IGNORE) |
               OPTION(LOCK) | OPTION(SPLIT) | OPTION(FINGERPRINT),
    .run = run,
};
