/* `fetch --host`. */
#include "repo-builder/commands/commands.h"

#include "common/ui/cargo_table.h"
#include "repo-builder/fetch/host.h"
#include "repo-builder/repo/add_cargo.h"
#include "repo-builder/repo/sections.h"

static void list_needed(const struct invocation *call, const struct host_fetch *fetch,
                        struct cargo_list needed)
{
    struct cargo_list lacking = {0};
    struct strings added = {0};
    FOR_EACH (package, needed) {
        if (host_fetch_find_own(fetch, package)) {
            LIST_ADD(call->arena, added, package->name);
            continue;
        }
        package->group = host_system_section(call->arena, &fetch->server->system);
        LIST_ADD(call->arena, lacking, package);
    }
    cargo_table_print(call->ui, lacking, ui_print);
    ui_set(call->ui, "already_added", json_texts(added));
    ui_set(call->ui, "bytes", json_integer((json_int_t)cargo_bytes(lacking)));
    ui_set(call->ui, "dry_run", json_true());
    ui_print(call->ui, "%sDry run: %s to fetch, %s in all.", lacking.count ? "\n" : "",
             cargo_count_text(call->arena, lacking), text_size(call->arena, cargo_bytes(lacking)));
    if (added.count)
        ui_say(call->ui, "The repository already has %zu more.", added.count);
}

bool fetch_host_packages(struct invocation *call, struct repo *repo, struct error *err)
{
    const struct options *options = call->options;
    AUTO_SERVER(server);
    struct host_fetch fetch = {.repo = repo,
                               .server = &server,
                               .from = options->from,
                               .keyring = options->keyring,
                               .http = options->http,
                               .jobs = call->jobs};
    struct cargo_list needed;
    struct staged_cargo_list staged = {0};
    struct additions added = {0};
    const char *createrepo = NULL;
    FOR_EACH (name, options->host_names)
        LIST_ADD(call->arena, fetch.names, name);
    for (size_t i = 1; i < call->operands.count; i++)
        LIST_ADD(call->arena, fetch.names, call->operands.items[i]);
    if (!server_read(&server, repo, options->profile, options->ignored, err))
        return false;
    if (server.system.format == CARGO_RPM && !options->dry_run &&
        !section_find_createrepo(call->arena, &createrepo, err))
        return false;
    if (!host_fetch_plan(&fetch, &needed, err))
        return false;
    if (options->dry_run) {
        list_needed(call, &fetch, needed);
        return true;
    }
    struct contents contents = repo_contents(repo);
    if (!host_fetch_download(&fetch, needed, &staged, err) ||
        !repo_add_cargo(repo, &contents, staged, &added.cargo, err))
        return false;
    if (!needed.count)
        event_note(call->events, "the server has all of that already");
    report_added(call->ui, repo, added);
    return true;
}
