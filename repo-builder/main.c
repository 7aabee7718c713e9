#include "repo-builder/commands/commands.h"

static const struct command *const commands[] = {
    &cmd_add,        &cmd_list,       &cmd_remove,     &cmd_check,       &cmd_sign, &cmd_key_show,
    &cmd_key_rotate, &cmd_key_revoke, &cmd_key_backup, &cmd_key_restore, NULL};

static const struct cli_option options[] = {
    {"cuda", "X.Y", "the CUDA version of a download whose name was lost"},
    {"release", "VERSION", "the full version of a download whose name was lost"},
    {"recompress", NULL, "pack vendors' .deb files again with zstd, for faster installs"},
    {"fingerprint", "FPR", "accept the repository if this key signed it"},
    {"passphrase-file", "FILE", "its first line is the key's passphrase"},
    {"valid-days", "N", "let signatures expire after N days from now on; 0 for never"},
    {"to", "FPR", "rotate to this key from your own GnuPG keyring"},
    {"key", "FPR", "sign with this key from your own GnuPG keyring", 0, true},
    {0},
};

int main(int argc, char **argv)
{
    static const struct program program = {
        "repo-builder", "Turns NVIDIA's downloads into a signed repository for pkgtool and apt",
        commands, options};
    return cli_main(&program, argc, argv);
}
