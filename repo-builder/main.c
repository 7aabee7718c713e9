#include "common/package/pin.h"
#include "repo-builder/commands/commands.h"
#include "repo-builder/repo/repo.h"

static const struct command *const commands[] = {
    &cmd_add,        &cmd_fetch,       &cmd_export,   &cmd_list,       &cmd_remove,
    &cmd_check,      &cmd_sign,        &cmd_key_show, &cmd_key_rotate, &cmd_key_revoke,
    &cmd_key_backup, &cmd_key_restore, NULL};

static const struct cli_option options[] = {
    {"cuda", "X.Y", "the CUDA version of a download whose name was lost"},
    {"release", "VERSION", "the full version of a download whose name was lost"},
    {"recompress", NULL, "pack vendors' .deb files again with zstd, for faster installs"},
    {"from", "URL|DIR", "a mirror of NVIDIA's manifests, a folder of them, or one manifest"},
    {"arch", "NAME", "fetch for x86_64, aarch64, ppc64le or jetson instead of this machine"},
    {"dry-run", NULL, "list the archives and their sizes, and change nothing", 'n'},
    {"ca-file", "FILE", "trust this certificate authority for the URL"},
    {"proxy", "URL", "reach the URL through this proxy"},
    {"for", "PROFILE", "solve for that server, and leave out what it has"},
    {"ignore", "FIELD",
     "overrule driver, gpus, glibc, libraries or system_packages; may be repeated"},
    {"lock", "FILE", "carry what this lock file names"},
    {"split", "SIZE", "keep every file under SIZE, such as 4G for FAT32"},
    {"fingerprint", "FPR", "accept the repository if this key signed it"},
    {"passphrase-file", "FILE", "its first line is the key's passphrase"},
    {"valid-days", "N", "let signatures expire after N days from now on; 0 for never"},
    {"to", "FPR", "rotate to this key from your own GnuPG keyring"},
    {"key", "FPR", "sign with this key from your own GnuPG keyring", 0, true},
    {0},
};

static const struct misnomer misnomers[] = {
    {"init create import update",
     "'repo-builder add REPO FILE...' creates or extends a repository"},
    {"install rollback profile", "that is a command of pkgtool, for the server"},
    {"verify", "use 'repo-builder check REPO'"},
    {0},
};

static struct strings complete_operand(struct invocation *call)
{
    AUTO_REPO(repo);
    struct strings pins = {0};
    struct error ignored;
    bool wants_pin = (call->command == &cmd_remove && call->operands.count) ||
                     (call->command == &cmd_export && call->operands.count > 1);
    if (wants_pin && repo_open_to_read(&repo, call, &ignored))
        pins_suggest(call->arena, repo.index.packages, &pins);
    return pins;
}

int main(int argc, char **argv)
{
    static const struct program program = {
        "repo-builder", "Turns NVIDIA's downloads into a signed repository for pkgtool and apt",
        commands,       options,
        misnomers,      complete_operand};
    return cli_main(&program, argc, argv);
}
