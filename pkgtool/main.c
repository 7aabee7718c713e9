#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/trust/gpg.h"
#include "pkgtool/commands/commands.h"
#include "pkgtool/host/bundle.h"

static const struct command *const commands[] = {&cmd_install,
                                                 &cmd_remove,
                                                 &cmd_upgrade,
                                                 &cmd_rollback,
                                                 &cmd_verify,
                                                 &cmd_doctor,
                                                 &cmd_check,
                                                 &cmd_gc,
                                                 &cmd_default,
                                                 &cmd_env,
                                                 &cmd_exec,
                                                 &cmd_list,
                                                 &cmd_show,
                                                 &cmd_provides,
                                                 &cmd_history,
                                                 &cmd_freeze,
                                                 &cmd_apply,
                                                 &cmd_profile,
                                                 &cmd_sbom,
                                                 &cmd_repo_add,
                                                 &cmd_repo_list,
                                                 &cmd_repo_remove,
                                                 &cmd_repo_reset,
                                                 &cmd_repo_revoke,
                                                 &cmd_driver_status,
                                                 &cmd_driver_install,
                                                 &cmd_driver_uninstall,
                                                 &cmd_self_install,
                                                 NULL};

static const struct cli_option options[] = {
    {"for", "NAME=VERSION", "choose what suits a framework; may be repeated"},
    {"ignore", "FIELD",
     "overrule driver, gpus, glibc, libraries or system_packages; may be repeated"},
    {"no-verify", NULL, "do not run the probe"},
    {"require-gpu", NULL, "exit 5 and change nothing unless a GPU passes"},
    {"no-ldconfig", NULL, "leave the loader cache alone"},
    {"if-idle", NULL, "exit 7 if a running program uses what would change"},
    {"step-timeout", "SECONDS", "give up on a step of the probe after this long (default 300)"},
    {"facts-from", "DIR", "read /proc, /sys and /lib/modules from a copy under DIR"},
    {"replace", NULL, "set another installer's toolkit aside as a whole"},
    {"repair", NULL, "put back links from the store and content from a repository"},
    {"keep", "N", "keep N generations, counting the one in use (default 3)"},
    {"older-than", "AGE", "keep what was in use within AGE, such as 30d"},
    {"shell", "NAME", "sh, csh or fish, instead of going by $SHELL"},
    {"copy", NULL, "keep a copy of the repository on this machine"},
    {"available", NULL, "list the repositories' packages"},
    {"fingerprint", "FPR", "the key that must have signed it; may be repeated"},
    {"ca-file", "FILE", "trust this certificate authority for the URL"},
    {"proxy", "URL", "reach the URL through this proxy"},
    {"root", "DIR", "manage the system under DIR; needs no privileges", 0, true},
    {"prefix", "DIR", "keep toolkits, configuration and state in DIR alone", 0, true},
    {"dry-run", NULL, "print the plan and change nothing", 'n', true},
    {"profile", "FILE", "use these facts instead of this machine's", 0, true},
    {"allow-expired", NULL, "accept an index past its expiry, as when the clock is wrong", 0, true},
    {0},
};

static const struct misnomer misnomers[] = {
    {"add fetch export key sign",
     "that is a command of repo-builder; here, 'pkgtool repo add' adds a repository"},
    {"update refresh", "there is no update step; 'pkgtool upgrade' takes newer versions"},
    {"uninstall purge erase autoremove", "use 'pkgtool remove PIN'"},
    {"search", "use 'pkgtool list --available', or 'pkgtool provides SONAME'"},
    {"info status", "use 'pkgtool list', 'pkgtool show PIN' or 'pkgtool doctor'"},
    {"undo revert downgrade", "use 'pkgtool rollback', or install the older version's pin"},
    {0},
};

int main(int argc, char **argv)
{
    static const struct program program = {
        "pkgtool", "Installs CUDA, cuDNN and NCCL from a signed local repository",
        commands,  options,
        misnomers, complete_operand};
    SCRATCH_ARENA(arena);
    const char *bundle = bundle_own_directory(arena);
    if (bundle)
        gpg_use_program(path_join(arena, bundle, TOOL_MARK));
    return cli_main(&program, argc, argv);
}
