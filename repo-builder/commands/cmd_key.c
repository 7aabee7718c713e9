#include "repo-builder/commands/commands.h"

#include "repo-builder/repo/repo.h"

static bool show(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    if (!repo_open_to_read(&repo, call, err))
        return false;
    ui_set(call->ui, "fingerprint", json_text(repo.index.signer));
    ui_set(call->ui, "secret_key_at_hand", json_boolean(repo.key_is_trusted));
    ui_print(call->ui, "%s", repo.index.signer);
    if (!repo.key_is_trusted)
        ui_warn(call->ui, "this is not your site key, so the fingerprint is only what the "
                          "repository says of itself");
    return true;
}

const struct command cmd_key_show = {
    .name = "key show",
    .operands = "REPO",
    .summary = "Print the fingerprint of the key that signed a repository",
    .fewest = 1,
    .most = 1,
    .run = show,
};
