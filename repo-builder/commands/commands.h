#pragma once
#include "common/cli/cli.h"
#include "repo-builder/repo/repo.h"

#define SIGNING_OPTIONS "fingerprint passphrase-file valid-days"

extern const struct command cmd_add, cmd_fetch, cmd_export, cmd_list, cmd_remove, cmd_check,
    cmd_sign, cmd_key_show, cmd_key_rotate, cmd_key_revoke, cmd_key_backup, cmd_key_restore;

/* Also says how a server takes the repository. */
void report_added(struct ui *ui, const struct repo *repo, struct packages added);
