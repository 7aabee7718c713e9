#include "common/package/pin.h"
#include "repo-builder/commands/commands.h"
#include "repo-builder/repository/repo.h"

static const struct section sections[] = {
    SECTION("Every day", &cmd_build, &cmd_check, &cmd_merge, &cmd_add, &cmd_fetch, &cmd_export,
            &cmd_list, &cmd_remove, &cmd_key_show, &cmd_key_backup),
    SECTION("Keys and signatures", &cmd_sign, &cmd_key_rotate, &cmd_key_revoke, &cmd_key_restore),
    {0},
};

static const struct misnomer misnomers[] = {
    {"init create import update",
     "'repo-builder add REPO FILE...' creates or extends a repository"},
    {"apply install rollback profile", "that is a command of pkgtool, for the server"},
    {"verify", "use 'repo-builder check REPO'"},
    {0},
};

static struct strings complete_operand(struct invocation *call)
{
    AUTO_REPO(repo);
    struct strings pins = {0};
    bool wants_pin = (call->command == &cmd_remove && call->operands.count) ||
                     (call->command == &cmd_export && call->operands.count > 1);
    if (wants_pin && open_to_read(&repo, call, ERROR_IGNORED))
        pins_suggest(call->arena, repo.index.packages, &pins);
    return pins;
}

int main(int argc, char **argv)
{
    static struct options values;
    static const struct program program = {
        .name = "repo-builder",
        .summary = "Turns NVIDIA's downloads into a signed repository for pkgtool and apt",
        .options = builder_options,
        .misnomers = misnomers,
        .sections = sections,
        .values = &values,
        .dry_run = OPTION(DRY_RUN),
        .all = OPTION(ALL),
        .complete = complete_operand};
    return cli_main(&program, argc, argv);
}
