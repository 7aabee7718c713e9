#include "repo-builder/commands/commands.h"

static const struct command *const commands[] = {&cmd_add,   &cmd_list,     &cmd_remove,
                                                 &cmd_check, &cmd_key_show, NULL};

static const struct cli_option options[] = {
    {"cuda", "X.Y", "the CUDA version of a download whose name was lost"},
    {"release", "VERSION", "the full version of a download whose name was lost"},
    {"recompress", NULL, "pack vendors' .deb files again with zstd, for faster installs"},
    {"fingerprint", "FPR", "the key that must have signed it"},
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
