#pragma once
#include "common/cli/cli.h"

#define CHANGE_OPTIONS "no-verify require-gpu no-ldconfig if-idle step-timeout"
#define SOLVING_OPTIONS "ignore facts-from " CHANGE_OPTIONS

extern const struct command cmd_repo_add, cmd_repo_list, cmd_repo_remove, cmd_install, cmd_remove,
    cmd_upgrade, cmd_rollback, cmd_list, cmd_show, cmd_provides, cmd_history, cmd_verify,
    cmd_default, cmd_freeze, cmd_apply, cmd_profile, cmd_check, cmd_gc, cmd_doctor, cmd_repo_reset,
    cmd_repo_revoke, cmd_env, cmd_exec, cmd_sbom, cmd_self_install, cmd_driver_status,
    cmd_driver_install, cmd_driver_uninstall;

struct strings complete_operand(struct invocation *call);
