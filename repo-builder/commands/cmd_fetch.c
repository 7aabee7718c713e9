#include "repo-builder/commands/commands.h"

#include "common/cli/values.h"
#include "repo-builder/fetch/download.h"
#include "repo-builder/repo/add.h"

#include <string.h>
#include <sys/utsname.h>

static bool describe_site(const struct invocation *call, struct site *site, struct error *err)
{
    const char *url = text_or(cli_value(call, "from"), NVIDIA_SITE);
    struct utsname system = {0};
    uname(&system);
    site->url = text_slice(call->arena, url, strlen(url) - text_ends(url, "/"));
    site->platform = platform_find(text_or(cli_value(call, "arch"), system.machine));
    if (!site->platform)
        return error_set(err, ERROR_USAGE, "--arch takes x86_64 or aarch64");
    return http_check_url(site->url, err) && cli_http_settings(call, &site->http, err);
}

/* `remove` may have taken some of a download's packages; fetching again does not put them back. */
static struct remote_files not_yet_added(const struct repo *repo, struct remote_files files)
{
    struct remote_files lacking = {0};
    struct map added = {0};
    FOR_EACH (package, repo->index.packages)
        if (package->download_sha256 &&
            file_type(repo_path(repo, package->filename)) != FILE_ABSENT)
            map_put(repo->arena, &added, package->download_sha256, package);
    FOR_EACH (file, files)
        if (!map_get(&added, file->sha256))
            LIST_ADD(repo->arena, lacking, file);
    return lacking;
}

static bool run(struct invocation *call, struct error *err)
{
    AUTO_REPO(repo);
    struct strings texts = {call->operands.items + 1, call->operands.count - 1}, paths = {0};
    struct site site = {call->arena};
    struct pins pins = {0};
    struct remote_files files = {0};
    struct inputs inputs = {0};
    if (!pins_parse(call->arena, texts, &pins, err) || !describe_site(call, &site, err) ||
        !repo_open_to_change(&repo, call, true, err))
        return false;
    site.tables = repo.tables;
    FOR_EACH (pin, pins)
        if (!manifest_find_files(&site, pin, &files, err))
            return false;
    files = not_yet_added(&repo, files);
    struct batch batch = repo_new_batch(&repo, call);
    if (files.count && (!download_all(&site, call->ui, files, &paths, err) ||
                        !batch_find_inputs(&batch, paths, repo.directory, &inputs, err)))
        return false;
    for (size_t i = 0; i < inputs.count && i < files.count; i++)
        inputs.items[i]->toolkit = files.items[i]->toolkit;
    if (!repo_add(&repo, &batch, inputs, err))
        return false;
    download_forget(call->arena, paths);
    return true;
}

const struct command cmd_fetch = {
    .name = "fetch",
    .operands = "REPO PIN...",
    .summary = "Download from NVIDIA's redistributable manifests, then add",
    .example = "repo cuda=13.0.2 cudnn=9.18.1+cuda13.0",
    .fewest = 2,
    .most = ANY_NUMBER,
    .options = "from arch ca-file proxy " SIGNING_OPTIONS,
    .run = run,
    .changes = true,
};
