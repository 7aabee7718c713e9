#include "repo-builder/fetch/search.h"

#include "common/package/version.h"
#include "common/package/without.h"
#include "repo-builder/fetch/labels.h"

#include <errno.h>

#define RUNTIME "cuda_cudart"

static bool is_wanted(const struct request *request, const struct manifest *manifest,
                      const struct remote_file *file)
{
    return request_names(request, file) && request_accepts_arch(request, file) &&
           request_accepts_version(request, manifest, file) && request_accepts_cuda(request, file);
}

static bool has_runtime(struct remote_files files)
{
    FOR_EACH (file, files)
        if (text_equal(file->component, RUNTIME))
            return true;
    return false;
}

/* Of two archives of one component. */
static bool is_better(const struct request *request, const struct remote_file *file,
                      const struct remote_file *other)
{
    if (!file->arch != !other->arch)
        return file->arch != NULL;
    if (text_equal(file->build, request->cuda) != text_equal(other->build, request->cuda))
        return text_equal(file->build, request->cuda);
    return version_compare(text_or(file->build, "0"), text_or(other->build, "0")) > 0;
}

static struct remote_files best_of_each_component(const struct request *request,
                                                  struct remote_files files)
{
    struct remote_files best = {0};
    FOR_EACH (file, files) {
        size_t i = 0;
        while (i < best.count && !text_equal(best.items[i]->component, file->component))
            i++;
        if (i == best.count)
            LIST_ADD(request->arena, best, file);
        else if (is_better(request, file, best.items[i]))
            best.items[i] = file;
    }
    return best;
}

static bool check_one_build(const struct request *request, const struct manifest *manifest,
                            struct remote_files files, struct error *err)
{
    struct strings tags = {0};
    FOR_EACH (file, files)
        if (file->build && !file->toolkit && !request->cuda)
            strings_add_once(request->arena, &tags,
                             text_format(request->arena, "+cuda%s", file->build));
    return tags.count < 2 ||
           error_fail(err, ERROR_UNSATISFIABLE,
                      CAUSE("%s has %s for %s", manifest->location, files.items[0]->component,
                            strings_join(request->arena, tags, " and ")),
                      HINT("end the pin with one of those"));
}

/* A toolkit that lacks a new component would otherwise look whole. */
static void note_unknown_components(const struct search *search, const struct manifest *manifest)
{
    const struct request *request = &search->request;
    struct strings unknown = {0};
    FOR_EACH (file, manifest->files)
        if (request_accepts_arch(request, file) && !request_names(request, file) &&
            !patterns_match(request->tables->not_fetched, file->component) &&
            !component_facts_of(request->arena, file->component).left_out)
            strings_add_once(request->arena, &unknown, file->component);
    if (unknown.count)
        event_note(search->site->events,
                   "%s also has %s, which this release does not know and leaves out",
                   manifest->location, strings_join(request->arena, unknown, ", "));
}

static bool choose(struct search *search, const struct manifest *manifest, struct error *err)
{
    const struct request *request = &search->request;
    struct remote_files wanted = {0};
    FOR_EACH (file, manifest->files)
        if (is_wanted(request, manifest, file))
            LIST_ADD(request->arena, wanted, file);
    /* A release may keep a few parts for a platform that it no longer runs on. */
    if (!wanted.count || (!request->key && has_runtime(manifest->files) && !has_runtime(wanted)))
        return true;
    if (!check_one_build(request, manifest, wanted, err))
        return false;
    search->found = best_of_each_component(request, wanted);
    FOR_EACH (file, search->found)
        if (!file->is_sound)
            return error_fail(err, ERROR_INPUT,
                              CAUSE("%s: its entry for %.200s lacks a sound path, hash or size",
                                    manifest->location, file->component),
                              HINT("get that manifest again, or try another mirror"));
    if (!request->key)
        note_unknown_components(search, manifest);
    return true;
}

static bool try_manifest(struct search *search, const char *location, bool is_listed,
                         struct error *err)
{
    struct manifest *manifest = NULL;
    if (!manifest_read(search->site, location, search->request.product, &manifest, err))
        return false;
    if (!manifest) {
        if (is_listed)
            event_warn(search->site->events, "%s is listed but cannot be had; it is passed over",
                       location);
        return true;
    }
    LIST_ADD(search->site->arena, search->read, manifest);
    return choose(search, manifest, err);
}

static bool search_folder(struct search *search, const char *folder, struct error *err)
{
    struct error unlisted = {0};
    bool is_listed = site_list_labels(search->site, folder, &search->listed, &unlisted);
    struct strings labels = labels_to_try(&search->request, search->listed);
    /* Some servers answer a request for a folder with an error, and still have the files. */
    if (!is_listed &&
        (!labels.count || unlisted.kind == ERROR_TRUST || unlisted.system_errno == EHOSTUNREACH)) {
        *err = unlisted;
        return false;
    }
    FOR_EACH (label, labels)
        if (!search->found.count &&
            !try_manifest(search, site_manifest(search->site, folder, label),
                          strings_contain(search->listed, label), err))
            return false;
    return true;
}

static bool search_site(struct search *search, struct error *err)
{
    struct arena *arena = search->site->arena;
    const char *top = search->site->top;
    if (text_ends(top, ".json"))
        return try_manifest(search, top, false, err);
    const char *folders[] = {text_format(arena, "%s/%s/redist", top, search->request.product), top,
                             text_format(arena, "%s/redist", top)};
    for (size_t i = 0; i < COUNT_OF(folders) && !search->listed.count && !search->read.count; i++)
        if (!search_folder(search, folders[i], err))
            return false;
    return true;
}

/* One archive may be part of two toolkits, and then it makes a package for each. */
static bool has_file(struct remote_files files, const struct remote_file *file)
{
    FOR_EACH (other, files)
        if (text_equal(other->sha256, file->sha256) && text_equal(other->toolkit, file->toolkit))
            return true;
    return false;
}

bool search_for_pin(struct site *site, const struct pin *pin, const char *arch,
                    struct remote_files *files, struct strings *matched, struct error *err)
{
    struct search search = {.site = site};
    if (!request_from_pin(site, pin, arch, &search.request, err) || !search_site(&search, err))
        return false;
    FOR_EACH (file, search.found)
        if (!without_matches(site->arena, pin->without, file->component, matched) &&
            !has_file(*files, file))
            LIST_ADD(site->arena, *files, file);
    return search.found.count || search_explain(&search, err);
}
