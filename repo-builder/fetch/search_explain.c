/* Why a search found nothing, and what it saw instead. */
#include "repo-builder/fetch/search.h"

enum { MOST_NAMED = 8 };

/* What the manifests that were read have; all but the first are of the pinned component. */
struct sightings {
    struct strings components;
    struct strings arches;       /* of any version */
    struct strings other_arches; /* where only the platform is wrong */
    struct strings other_builds; /* where only the CUDA version is: the newest for each */
    struct strings versions;     /* for this platform */
    struct strings served;       /* the CUDA versions in other_builds */
};

static void sight_builds(struct arena *arena, const char *version, const struct remote_file *file,
                         struct sightings *seen)
{
    FOR_EACH (cuda, file->serves) {
        if (strings_contain(seen->served, cuda))
            continue;
        LIST_ADD(arena, seen->served, cuda);
        LIST_ADD(arena, seen->other_builds, text_format(arena, "%s+cuda%s", version, cuda));
    }
}

static void sight(const struct request *request, const struct manifest *manifest,
                  const struct remote_file *file, struct sightings *seen)
{
    struct arena *arena = request->arena;
    const char *version = request->key ? file->version : text_or(manifest->release, file->version);
    bool version_fits = request_accepts_version(request, manifest, file);
    strings_add_once(arena, &seen->components, text_replace(arena, file->component, "_", "-"));
    if (!request_names(request, file))
        return;
    if (!request_accepts_arch(request, file)) {
        strings_add_once(arena, &seen->arches, file->arch);
        if (version_fits && request_accepts_cuda(request, file))
            strings_add_once(arena, &seen->other_arches, file->arch);
        return;
    }
    strings_add_once(arena, &seen->versions, version);
    if (version_fits && !request_accepts_cuda(request, file))
        sight_builds(arena, version, file, seen);
}

static bool explain_no_manifest(const struct search *search, struct error *err)
{
    const struct site *site = search->site;
    error_set(err, ERROR_UNSATISFIABLE, "%s has no manifest for %s%s%s", site->top,
              search->request.pin->text, search->listed.count ? "; it has " : "",
              strings_summary(site->arena, search->listed, ", ", MOST_NAMED));
    if (search->listed.count)
        return error_hint(err, "pin one of those releases, or give another mirror with --from");
    if (site->is_local)
        return error_hint(err, "put redistrib_<release>.json there, or into %s/redist below it",
                          search->request.product);
    return error_hint(err, "give a release's three numbers, as in cudnn=9.18.1+cuda13.0, or a "
                           "manifest's own URL with --from");
}

static bool lacks(const struct search *search, const char *lead, struct strings offers,
                  struct error *err)
{
    const struct request *request = &search->request;
    return error_set(err, ERROR_UNSATISFIABLE, "%s has no %s for %s%s%s", search->site->top,
                     request->pin->text, request->arch, offers.count ? lead : "",
                     strings_summary(request->arena, offers, ", ", MOST_NAMED));
}

bool search_explain(const struct search *search, struct error *err)
{
    const struct request *request = &search->request;
    const char *toolkit = request_known_toolkit(request);
    struct sightings seen = {0};
    if (!search->read.count)
        return explain_no_manifest(search, err);
    FOR_EACH (manifest, search->read)
        FOR_EACH (file, manifest->files)
            sight(request, manifest, file, &seen);
    if (seen.other_builds.count)
        return lacks(search, "; it has ", seen.other_builds, err) ||
               error_hint(err, "pin one of those, or another release for CUDA %s",
                          text_or(request->cuda, "X"));
    if (seen.other_arches.count)
        return lacks(search, "; it has that for ", seen.other_arches, err) ||
               error_hint(err, "name one of those with --arch, or pin another release");
    if (seen.versions.count && !cuda_versions_agree(toolkit, request->cuda))
        return lacks(search, "; it has ", seen.versions, err) ||
               error_hint(err, "pin one of those; %s is part of CUDA %s", request->pin->version,
                          toolkit);
    if (seen.versions.count)
        return lacks(search, "; it has ", seen.versions, err) ||
               error_hint(err, "pin one of those versions");
    if (seen.arches.count)
        return lacks(search, "; it has other versions, for ", seen.arches, err) ||
               error_hint(err, "check the pin and --arch");
    const char *nearest = strings_nearest(seen.components, request->pin->name);
    lacks(search, "; it has ", seen.components, err);
    if (nearest)
        return error_hint(err, "did you mean '%s'?", nearest);
    return error_hint(err, "check the name, or pin a release that has it");
}
