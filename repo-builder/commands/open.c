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
        .dry_run = options->dry_run,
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

const char *done_or_would(const struct invocation *call, const char *done, const char *would_do)
{
    ui_set(call->ui, "dry_run", json_boolean(call->options->dry_run));
    return call->options->dry_run ? would_do : done;
}
