#include "repo-builder/commands/commands.h"

#include "repo-builder/repo/add.h"

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings paths = {.items = call->operands.items + 1, .count = call->operands.count - 1};
    struct inputs inputs;
    if (!open_to_change(&repo, call, true, err))
        return false;
    struct batch batch = repo_new_batch(&repo, call->jobs);
    batch.recompress = call->options->recompress;
    batch.cuda = call->options->cuda;
    batch.release = call->options->release;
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
    .options = OPTION(CUDA) | OPTION(RELEASE) | OPTION(RECOMPRESS) | SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
