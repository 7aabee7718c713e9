#include "repo-builder/host/typed_profile.h"

#include "common/base/text.h"
#include "common/binary/platform.h"
#include "common/package/version.h"

extern const char servers_json[];

/* "NVIDIA H100 80GB", "Tesla V100-SXM2" and "RTX 4090" each hold a model's name as a word. */
static const char *capability_of(struct arena *arena, json_t *gpus, const char *name)
{
    const char *joined =
        text_replace(arena, text_replace(arena, text_lower(arena, name), "tx ", "tx"), "rtxa", "a");
    const struct strings words = strings_split(arena, joined, " -_");
    const char *capability;
    json_t *models;
    if (version_is_dotted(name, 2, 2))
        return name;
    json_object_foreach (gpus, capability, models)
        FOR_EACH (model, strings_split(arena, text_lower(arena, json_string_value(models)), " "))
            if (strings_contain(words, model))
                return capability;
    return NULL;
}

static bool complete_gpus(struct arena *arena, const json_t *known, json_t *gpus, struct error *err)
{
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const char *name = json_string_value(json_array_get(gpus, i));
        const char *capability =
            name ? capability_of(arena, json_object_get(known, "gpus"), name) : NULL;
        if (name && !capability)
            return error_fail(err, ERROR_INPUT, CAUSE("the GPU '%.100s' is not known", name),
                              HINT("check its spelling, or write its compute capability instead, "
                                   "such as \"8.9\""));
        if (name)
            json_array_set_new(
                gpus, i, json_pack("{s:s, s:s}", "name", name, "compute_capability", capability));
    }
    return true;
}

static json_t *sources_of(struct arena *arena, const json_t *row, const struct platform *platform)
{
    const char *elsewhere =
        text_equal(platform->machine, "x86_64") ? NULL : json_get_text(row, "other_processors");
    json_t *sources = json_array();
    FOR_EACH (line, json_to_strings(arena, json_object_get(row, "sources"))) {
        const struct strings words = strings_split(arena, line, " ");
        json_t *source =
            json_pack("{s:s}", "url",
                      text_or(elsewhere,
                              text_replace(arena, words.items[0], "$basearch", platform->machine)));
        if (words.count > 1) {
            json_set_text(source, "suite", words.items[1]);
            json_object_set_new(source, "components", json_texts(strings_after(words, 2)));
        }
        json_array_append_new(sources, source);
    }
    return sources;
}

/* "debian-12", "Debian 12", "debian bookworm" or "rocky-9.4". */
static bool is_called(struct arena *arena, const json_t *row, const char *typed)
{
    const struct strings words = strings_split(arena, text_lower(arena, typed), " -:");
    const char *release = words.count > 1 ? words.items[words.count - 1] : NULL;
    return release && text_starts(json_get_text(row, "id"), words.items[0]) &&
           (version_starts_with(release, json_get_text(row, "version")) ||
            text_equal(release, json_get_text(row, "codename")));
}

static void spell_out(struct arena *arena, const json_t *row, const struct platform *platform,
                      json_t *profile)
{
    const char *format = json_get_text(row, "format");
    AUTO_JSON json_t *usual = json_pack("{s:s, s:s, s:s, s:[]}", "arch", platform->machine, "glibc",
                                        json_get_text(row, "glibc"), "python",
                                        json_get_text(row, "python"), "host_packages");
    json_object_update_missing(profile, usual);
    json_object_set_new(
        profile, "distribution",
        json_pack("{s:s, s:s, s:s*, s:o, s:s, s:s, s:o, s:b}", "id", json_get_text(row, "id"),
                  "version", json_get_text(row, "version"), "codename",
                  json_get_text(row, "codename"), "like",
                  json_texts(strings_split(arena, json_get_text(row, "like"), " ")), "format",
                  format, "arch", text_equal(format, "deb") ? platform->debian : platform->machine,
                  "sources", sources_of(arena, row, platform), PROFILE_TYPED, true));
}

static bool complete_distribution(struct arena *arena, const json_t *known, json_t *profile,
                                  struct error *err)
{
    const char *typed = json_copy_text(arena, profile, "distribution");
    const json_t *rows = json_object_get(known, "distributions");
    const struct platform *platform =
        platform_find(text_lower(arena, text_or(json_get_text(profile, "arch"), "x86_64")));
    struct strings names = {0};
    if (!typed || !platform)
        return true;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        strings_add_format(arena, &names, "%s-%s", json_get_text(row, "id"),
                           json_get_text(row, "version"));
        if (is_called(arena, row, typed)) {
            spell_out(arena, row, platform, profile);
            return true;
        }
    }
    return error_fail(err, ERROR_INPUT, CAUSE("the distribution '%.100s' is not known", typed),
                      HINT("write one of %s; or run `pkgtool profile` in an image of it",
                           strings_join(arena, names, ", ")));
}

/* The headers of a kernel that is only named must come along. */
static void complete_driver_setup(json_t *profile)
{
    static const char *const keys[] = {"kernel", "secure_boot", "nvswitch"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_t *value = json_object_get(profile, keys[i]);
        if (!value)
            continue;
        if (!json_is_object(json_object_get(profile, "driver_setup")))
            json_object_set_new(profile, "driver_setup", json_object());
        json_t *setup = json_object_get(profile, "driver_setup");
        if (text_equal(keys[i], "kernel") && !json_equal(value, json_object_get(setup, "kernel")))
            json_object_set_new(setup, "kernel_headers", json_false());
        json_object_set(setup, keys[i], value);
    }
}

bool typed_profile_complete(struct arena *arena, json_t *profile, struct error *err)
{
    AUTO_JSON json_t *known = json_loads(servers_json, 0, NULL);
    complete_driver_setup(profile);
    return complete_gpus(arena, known, json_object_get(profile, "gpus"), err) &&
           complete_distribution(arena, known, profile, err);
}
