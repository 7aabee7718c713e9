#include "repo-builder/export/cargo.h"

#include "repo-builder/export/compact.h"

enum { LARGEST_LISTING = 256 << 20 };

/* What all servers need together. */
struct needs {
    struct packages packages;
    struct artifact_list artifacts;
    struct map seen; /* by the address of each record, as text */
    struct delta_receivers receivers;
};

static bool is_new(struct arena *arena, struct needs *needs, const void *record)
{
    return map_add(arena, &needs->seen, map_key_of_address(arena, record));
}

static bool add_closure(const struct repo *repo, const struct cargo_request *request,
                        const struct closure_request *one, struct needs *needs, struct error *err)
{
    struct arena *arena = repo->arena;
    struct closure_result *result = NEW(arena, struct closure_result);
    if (!closure_find(repo, one, result, err)) {
        if (request->profiles.count > 1)
            error_record_context(err, "for %s", one->profile);
        return false;
    }
    FOR_EACH (package, result->receiver.coming)
        if (is_new(arena, needs, package))
            LIST_ADD(arena, needs->packages, package);
    FOR_EACH (artifact, result->artifacts)
        if (is_new(arena, needs, artifact))
            LIST_ADD(arena, needs->artifacts, artifact);
    const int format = result->receiver.delta_format;
    const char *beyond = request->makes_deltas && format < DELTA_FORMAT_PATCHES ? "apply deltas"
                         : request->is_compact && format < DELTA_FORMAT_COMPACT
                             ? "read compact packages"
                             : NULL;
    if (beyond)
        event_warn(repo->events,
                   "the pkgtool that wrote %s cannot %s, so that server gets whole packages",
                   one->profile, beyond);
    LIST_ADD(arena, needs->receivers, &result->receiver);
    return true;
}

static bool find_needs(const struct repo *repo, const struct cargo_request *request,
                       struct needs *needs, struct error *err)
{
    struct closure_request one = request->closure;
    for (size_t i = 0; !i || i < request->profiles.count; i++) {
        for (size_t k = 0; !k || k < request->lock_files.count; k++) {
            one.profile = request->profiles.count ? request->profiles.items[i] : NULL;
            one.lock_file = request->lock_files.count ? request->lock_files.items[k] : NULL;
            if (!add_closure(repo, request, &one, needs, err))
                return false;
        }
    }
    LIST_SORT(needs->packages, package_compare);
    return true;
}

/* What a mirror has only as a delta or compact counts if every server takes that format. */
static bool read_listing(struct arena *arena, const char *path, int delta_format,
                         struct map *hashes, struct error *err)
{
    static const char *const fields[] = {"packages", "host_packages", "files"};
    const char *text = NULL;
    if (!file_read_given_text(arena, path, LARGEST_LISTING, &text, err))
        return false;
    AUTO_JSON json_t *listing = json_loads(text, 0, NULL);
    if (!json_is_array(json_object_get(listing, fields[0])) ||
        json_object_get(listing, "generation"))
        return error_fail(err, ERROR_INPUT, CAUSE("%s is not the listing of a repository", path),
                          HINT("write it with `repo-builder list MIRROR --json`"));
    const struct strings unusable =
        delta_format >= DELTA_FORMAT_COMPACT
            ? (struct strings){0}
            : json_to_strings(arena,
                              json_object_get(listing, delta_format ? "compact" : "not_for_apt"));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *array = json_object_get(listing, fields[i]);
        for (size_t k = 0; k < json_array_size(array); k++) {
            const json_t *one = json_array_get(array, k);
            if (strings_contain(unusable, json_get_text(one, "filename")))
                continue;
            map_put(arena, hashes,
                    text_format(arena, "%s %s", text_or(json_get_text(one, "sha256"), ""),
                                text_or(json_get_text(one, "filename"), "")),
                    path);
        }
    }
    return true;
}

static bool mirror_has(struct arena *arena, const struct map *hashes, struct signed_file file)
{
    return map_get(hashes, text_format(arena, "%s %s", file.sha256, file.name));
}

static bool goes_to_older_server(struct delta_receivers receivers, const struct package *package)
{
    return LIST_ANY(one, receivers,
                    one->delta_format < DELTA_FORMAT_COMPACT && LIST_HAS(one->coming, package));
}

bool cargo_load(const struct repo *repo, const struct cargo_request *request,
                struct delta_receivers receivers, struct packages packages,
                struct artifact_list artifacts, struct cargo *cargo, struct error *err)
{
    const struct delta_making making = {
        .repo = repo, .receivers = receivers, .directory = request->scratch, .jobs = request->jobs};
    struct progress progress =
        progress_start(request->scratch ? repo->events : NULL,
                       request->is_compact ? "Packing" : "Making deltas", packages_bytes(packages));
    struct map whole = {0}; /* the files that apt needs as they are */
    FOR_EACH (artifact, artifacts)
        map_add(repo->arena, &whole, artifact->file.name);
    FOR_EACH (package, packages) {
        const bool may_shrink = !package->not_carried && !map_get(&whole, package->filename);
        struct deltas deltas = {0};
        if (package->not_carried) /* a mirror or an export has it only so */
            deltas = deltas_of(repo->arena, repo->index.deltas, package);
        if (may_shrink && request->makes_deltas && !deltas_make(&making, package, &deltas, err))
            return false;
        if (may_shrink && !deltas.count && request->is_compact &&
            !goes_to_older_server(receivers, package) &&
            !compact_find(&making, package, &deltas, err))
            return false;
        if (deltas.count)
            inventory_add_deltas(&cargo->inventory, package, deltas);
        else
            inventory_add_package(&cargo->inventory, package);
        progress_advance(&progress, package->size);
    }
    return true;
}

bool cargo_find(const struct repo *repo, const struct cargo_request *request, struct cargo *cargo,
                struct error *err)
{
    struct arena *arena = repo->arena;
    struct needs needs = {0};
    struct map in_mirror = {0};
    struct inventory whole = {.arena = arena};
    struct packages lacking = {0}, left_to_mirror = {0};
    *cargo = (struct cargo){.inventory.arena = arena};
    if (!find_needs(repo, request, &needs, err))
        return false;
    cargo->may_lack_pkgtool = LIST_ANY(one, needs.receivers, !one->has_pkgtool);
    cargo->has_long_part_names = LIST_ANY(one, needs.receivers, one->needs_long_part_names);
    /* Without a profile, only --compact says what the servers take. */
    int format = request->profiles.count || request->is_compact ? DELTA_FORMAT : 0;
    FOR_EACH (one, needs.receivers)
        format = one->delta_format < format ? one->delta_format : format;
    FOR_EACH (path, request->listings)
        if (!read_listing(arena, path, format, &in_mirror, err))
            return false;
    FOR_EACH (package, needs.packages) {
        inventory_add_package(&whole, package);
        if (mirror_has(arena, &in_mirror, package_file(package)))
            LIST_ADD(arena, left_to_mirror, package);
        else
            LIST_ADD(arena, lacking, package);
    }
    if (!cargo_load(repo, request, needs.receivers, lacking, needs.artifacts, cargo, err))
        return false;
    FOR_EACH (artifact, needs.artifacts) {
        inventory_add_artifact(&whole, artifact);
        if (!mirror_has(arena, &in_mirror, artifact->file))
            inventory_add_artifact(&cargo->inventory, artifact);
    }
    FOR_EACH (package, left_to_mirror) /* a later builder may have derived another list */
        inventory_add_file_list(&cargo->inventory, package);
    const uint64_t bytes = inventory_bytes(&cargo->inventory);
    cargo->saved_bytes = inventory_bytes(&whole) > bytes ? inventory_bytes(&whole) - bytes : 0;
    return true;
}
