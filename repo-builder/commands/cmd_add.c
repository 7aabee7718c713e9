#include "repo-builder/commands/commands.h"

#include "common/package/version.h"
#include "repo-builder/repo/add.h"

static bool run(struct invocation *call, struct error *err)
{
    if (cli_flag(call, "cuda") && !version_is_dotted(cli_value(call, "cuda"), 1, 2))
        return error_set(err, ERROR_USAGE, "--cuda takes X or X.Y, such as 10.1");
    if (cli_flag(call, "release") && !version_is_dotted(cli_value(call, "release"), 2, 4))
        return error_set(err, ERROR_USAGE, "--release takes a version, such as 7.6.5.32");
    AUTO_REPO(repo);
    struct strings paths = {call->operands.items + 1, call->operands.count - 1};
    struct inputs inputs;
    if (!repo_open_to_change(&repo, call, true, err))
        return false;
    struct batch batch = repo_new_batch(&repo, call);
    struct packages added;
    if (!batch_find_inputs(&batch, paths, repo.directory, &inputs, err) ||
        !repo_add(&repo, &batch, inputs, &added, err))
        return false;
    report_added(call->ui, &repo, added);
    return true;
}

const struct command cmd_add = {
    .name = "add",
    .operands = "REPO FILE|DIR...",
    .summary = "Create or extend a repository from downloads, and sign it",
    .example = "/media/stick/repo ~/Downloads",
    .fewest = 2,
    .most = ANY_NUMBER,
    .options = "cuda release recompress " SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
