#include "repo-builder/fetch/manifest.h"

#include "common/base/path.h"
#include "common/package/version.h"

#include <errno.h>
#include <string.h>

#define MANIFEST_START "redistrib_"
enum { LARGEST_MANIFEST = 16 << 20, MOST_LABELS_NAMED = 8 };

struct search {
    const struct site *site;
    struct arena *arena;
    const struct pin *pin;
    const char *product; /* "cuda" or a library's family */
    const char *url;     /* of the manifest */
    struct buffer text;
};

/* A server that has no such file, or will not list a folder, leaves search->url NULL. */
static bool try_url(struct search *search, const char *url, struct error *err)
{
    search->text = buffer_new(search->arena);
    bool found = http_read(&search->site->http, url, LARGEST_MANIFEST, &search->text, err);
    search->url = found ? url : NULL;
    return found || err->system_errno == ENOENT || err->system_errno == EACCES;
}

/* A component is pinned by its own version, and its manifest by the toolkit's. */
static const char *wanted_label(const struct search *search)
{
    const struct pin *pin = search->pin;
    bool is_product = text_equal(pin->name, search->product);
    bool in_toolkit = text_equal(search->product, FAMILY_CUDA);
    return in_toolkit && (!is_product || !pin->version) ? pin->cuda : pin->version;
}

static bool label_suits(const struct search *search, const char *label)
{
    const char *wanted = wanted_label(search), *cuda = search->pin->cuda;
    const char *version = text_or(text_capture(search->arena, label, "^([0-9]+(\\.[0-9]+)*)"), "0");
    const char *built = text_capture(search->arena, label, "cuda([0-9]+)");
    if (built && cuda && !version_starts_with(cuda, built))
        return false;
    if (wanted)
        return version_starts_with(version, wanted) || version_starts_with(wanted, version);
    return !text_equal(search->pin->name, search->product) ||
           pin_accepts_upstream(search->pin, version);
}

static struct strings labels_in(struct arena *arena, const char *listing)
{
    struct strings labels = {0};
    for (const char *at = listing; (at = strstr(at, MANIFEST_START)); at++) {
        const char *start = at + strlen(MANIFEST_START);
        const char *name = text_slice(arena, start, strspn(start, LOWER_CASE DIGITS "._+-"));
        if (text_ends(name, ".json") && strspn(name, DIGITS))
            strings_add_once(arena, &labels,
                             text_slice(arena, name, strlen(name) - strlen(".json")));
    }
    LIST_SORT(labels, version_compare_items);
    return labels;
}

static bool try_label(struct search *search, const char *folder, const char *label,
                      struct error *err)
{
    return try_url(search,
                   text_format(search->arena, "%s/" MANIFEST_START "%s.json", folder,
                               text_url_escape(search->arena, label)),
                   err);
}

static bool search_folder(struct search *search, const char *folder, struct strings *labels,
                          struct error *err)
{
    const char *wanted = wanted_label(search);
    if (version_is_dotted(wanted, 3, 4) &&
        !try_label(search, folder, version_head(search->arena, wanted, 3), err))
        return false;
    if (search->url)
        return true;
    if (!try_url(search, text_format(search->arena, "%s/", folder), err))
        return false;
    struct strings listed = labels_in(search->arena, search->url ? search->text.data : "");
    search->url = NULL;
    for (size_t i = listed.count; i > 0; i--) {
        LIST_ADD(search->arena, *labels, listed.items[i - 1]);
        if (label_suits(search, listed.items[i - 1]))
            return try_label(search, folder, listed.items[i - 1], err);
    }
    return true;
}

static bool find_manifest(struct search *search, struct error *err)
{
    const char *top = search->site->url;
    struct strings labels = {0};
    if (text_ends(top, ".json")
            ? !try_url(search, top, err)
            : !search_folder(search,
                             text_format(search->arena, "%s/%s/redist", top, search->product),
                             &labels, err) ||
                  (!search->url && !labels.count && !search_folder(search, top, &labels, err)))
        return false;
    if (search->url)
        return true;
    error_set(err, ERROR_UNSATISFIABLE, "%s has no manifest for %s%s%s", top, search->pin->text,
              labels.count ? "; it has " : "",
              strings_summary(search->arena, labels, ", ", MOST_LABELS_NAMED));
    return error_hint(err, "give a release's three numbers, as in cudnn=9.18.1+cuda13.0, or a "
                           "manifest's own URL with --from");
}

static bool is_wanted(const struct search *search, const char *component, const json_t *object)
{
    const struct tables *tables = search->site->tables;
    const char *name = text_replace(search->arena, component, "_", "-");
    const char *version = json_get_text(object, "version");
    if (text_equal(search->pin->name, FAMILY_CUDA))
        return version && text_equal(tables_family_of(tables, name), FAMILY_CUDA) &&
               !patterns_match(tables->not_fetched, component);
    return version && pin_accepts_upstream(search->pin, version) &&
           (text_equal(name, search->pin->name) ||
            text_equal(text_after(text_replace(search->arena, name, "-", ""), "lib"),
                       search->pin->name));
}

/* A platform holds one archive, or one for each major version of CUDA. */
static bool choose_build(const struct search *search, const char *component, json_t *platform,
                         const json_t **build, struct error *err)
{
    struct strings variants = {0};
    const char *cuda = search->pin->cuda, *key;
    json_t *value;
    *build = json_object_get(platform, "relative_path") ? platform : NULL;
    if (*build)
        return true;
    json_object_foreach (platform, key, value) {
        const char *built = text_after(key, "cuda");
        LIST_ADD(search->arena, variants, text_format(search->arena, "+%s", key));
        if (cuda ? built && version_component(built, 0) == version_component(cuda, 0)
                 : json_object_size(platform) == 1)
            *build = value;
    }
    return *build ||
           error_set(err, ERROR_UNSATISFIABLE, "%s has %s for %s", search->url, component,
                     strings_join(search->arena, variants, " and ")) ||
           error_hint(err, "end the pin with one of those");
}

static bool add_file(const struct search *search, const json_t *build, const char *toolkit,
                     struct remote_files *files, struct error *err)
{
    struct arena *arena = search->arena;
    const char *path = text_or(json_get_text(build, "relative_path"), "");
    struct remote_file *file = NEW(arena, struct remote_file);
    *file = (struct remote_file){
        path_join(arena, path_parent(arena, search->url), text_url_escape(arena, path)),
        text_copy(arena, path_name(path)),
        text_lower(arena, text_or(json_get_text(build, "sha256"), "")),
        (uint64_t)json_integer_value(json_object_get(build, "size")), toolkit};
    if (!path_is_clean(path) || !digest_is_sha256(file->sha256) ||
        !(file->size || text_to_number(json_get_text(build, "size"), &file->size)))
        return error_set(err, ERROR_INPUT,
                         "%s: its entry '%.200s' lacks a sound path, hash or size", search->url,
                         path);
    FOR_EACH (other, *files)
        if (text_equal(other->sha256, file->sha256))
            return true;
    LIST_ADD(arena, *files, file);
    return true;
}

static json_t *platform_in(const struct search *search, const json_t *component)
{
    /* "linux-aarch64" is Jetson; Arm servers are "linux-sbsa". */
    const char *machine = search->site->platform->machine;
    json_t *own = json_object_get(component, text_equal(machine, "aarch64")
                                                 ? "linux-sbsa"
                                                 : text_format(search->arena, "linux-%s", machine));
    return own ? own : json_object_get(component, "linux-all");
}

bool manifest_find_files(const struct site *site, const struct pin *pin, struct remote_files *files,
                         struct error *err)
{
    struct search search = {site, site->arena, pin, tables_family_of(site->tables, pin->name)};
    if (!text_equal(search.product, FAMILY_CUDA) && !tables_family(site->tables, search.product))
        return error_set(err, ERROR_UNSATISFIABLE, "'%s' is not among what can be fetched",
                         pin->name) ||
               error_hint(err, "name cuda, one of its components such as libcublas, or a library "
                               "such as cudnn");
    if (!find_manifest(&search, err))
        return false;
    AUTO_JSON json_t *manifest =
        json_loads(text_from_bytes(site->arena, search.text.data, search.text.size), 0, NULL);
    if (!json_is_object(manifest))
        return error_set(err, ERROR_INPUT, "%s is not a manifest", search.url) ||
               error_hint(err, "a proxy or login page may have answered in its place");
    const char *toolkit =
        text_equal(search.product, FAMILY_CUDA)
            ? text_capture(site->arena,
                           text_or(json_get_text(manifest, "release_label"), path_name(search.url)),
                           "([0-9]+\\.[0-9]+)")
            : NULL;
    const char *name;
    json_t *component;
    bool found = false;
    json_object_foreach (manifest, name, component) {
        const json_t *build = NULL;
        if (!is_wanted(&search, name, component) || !platform_in(&search, component))
            continue;
        found = true;
        if (!choose_build(&search, name, platform_in(&search, component), &build, err) ||
            !add_file(&search, build, toolkit, files, err))
            return false;
    }
    return found ||
           error_set(err, ERROR_UNSATISFIABLE, "%s has no %s for %s", search.url, pin->text,
                     site->platform->machine) ||
           error_hint(err, "check the pin and --arch");
}
