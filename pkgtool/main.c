#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/trust/gpg.h"
#include "pkgtool/commands/commands.h"
#include "pkgtool/machine/bundle.h"

static const struct section sections[] = {
    SECTION("Every day", &cmd_apply, &cmd_profile, &cmd_repo_add, &cmd_install, &cmd_upgrade,
            &cmd_remove, &cmd_rollback, &cmd_list, &cmd_verify, &cmd_doctor),
    SECTION("Look things up", &cmd_history, &cmd_outdated, &cmd_show, &cmd_provides, &cmd_sbom,
            &cmd_freeze),
    SECTION("Choose a toolkit", &cmd_default, &cmd_env, &cmd_exec, &cmd_tag, &cmd_untag,
            &cmd_flatten),
    SECTION("Upkeep", &cmd_unpin, &cmd_check, &cmd_gc),
    SECTION("Repositories", &cmd_repo_list, &cmd_repo_remove, &cmd_repo_reset, &cmd_repo_revoke),
    SECTION("Set a server up", &cmd_driver_status, &cmd_driver_install, &cmd_driver_uninstall,
            &cmd_host_install, &cmd_get, &cmd_self_install),
    {0},
};

static const struct misnomer misnomers[] = {
    {"add build fetch export key sign",
     "that is a command of repo-builder; here, 'pkgtool repo add' adds a repository"},
    {"update refresh", "there is no update step; 'pkgtool upgrade' takes newer versions"},
    {"uninstall purge erase autoremove", "use 'pkgtool remove PIN'"},
    {"unhold", "use 'pkgtool unpin NAME'"},
    {"search", "use 'pkgtool list --available', or 'pkgtool provides SONAME'"},
    {"info status", "use 'pkgtool list', 'pkgtool show PIN' or 'pkgtool doctor'"},
    {"undo revert downgrade", "use 'pkgtool rollback', or install the older version's pin"},
    {0},
};

int main(int argc, char **argv)
{
    static struct options values;
    static const struct program program = {
        .name = "pkgtool",
        .summary = "Installs CUDA, cuDNN and NCCL from a signed local repository",
        .options = pkgtool_options,
        .misnomers = misnomers,
        .sections = sections,
        .values = &values,
        .dry_run = OPTION(DRY_RUN),
        .all = OPTION(ALL),
        .complete = complete_operand};
    SCRATCH_ARENA(arena);
    const char *bundle = bundle_own_directory(arena);
    if (bundle)
        gpg_use_program(path_join(arena, bundle, TOOL_MARK));
    return cli_main(&program, argc, argv);
}
