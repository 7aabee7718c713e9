#include "repo-builder/commands/commands.h"

static struct repo_request request_of(const struct invocation *call)
{
    const struct options *options = call->options;
    return (struct repo_request){
        .arena = call->arena,
        .events = call->events,
        .directory = call->operands.items[0],
        .named_keys = options->fingerprints,
        .signer = {.key = options->key, .passphrase = options->passphrase},
        .valid_days = call->given & OPTION(VALID_DAYS) ? &options->valid_days : NULL,
        .wait = call->shared.wait,
    };
}

bool open_to_read(struct repo *repo, const struct invocation *call, struct error *err)
{
    const struct repo_request request = request_of(call);
    return repo_open_to_read(repo, &request, err);
}

bool open_to_change(struct repo *repo, const struct invocation *call, bool may_create,
                    struct error *err)
{
    const struct repo_request request = request_of(call);
    return repo_open_to_change(repo, &request, may_create, err);
}
