/* Parses a profile into a struct machine. Null is the same as a field that is left out. */
#include "solver/machine.h"

#include "common/binary/platform.h"
#include "common/package/version.h"

#define GPUS_EXAMPLE "[{\"name\": \"Tesla T4\", \"compute_capability\": \"7.5\"}]"

static bool malformed(const char *key, const char *example, struct error *err)
{
    return error_fail(err, ERROR_INPUT, CAUSE("\"%s\" must be like %s", key, example),
                      HINT("`pkgtool profile` prints one in the right form"));
}

static const json_t *member(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* A JSON number would turn 2.30 into 2.3, so versions must be strings. */
static bool read_version(struct arena *arena, const json_t *object, const char *key,
                         const char *example, const char **version, struct error *err)
{
    const json_t *value = member(object, key);
    *version = json_is_string(value) ? text_trim(arena, json_string_value(value)) : NULL;
    return !value || version_is_dotted(*version, 1, 4) || malformed(key, example, err);
}

static bool read_gpu(struct arena *arena, const json_t *object, struct gpus *gpus,
                     struct error *err)
{
    static const char key[] = "compute_capability";
    struct gpu *gpu = NEW(arena, struct gpu);
    if (!json_is_object(object))
        return malformed("gpus", GPUS_EXAMPLE, err);
    gpu->name = text_copy(arena, text_or(json_get_text(object, "name"), "GPU"));
    if (json_is_number(member(object, key))) /* it has one decimal, so nothing is lost */
        gpu->capability = text_format(arena, "%.1f", json_number_value(member(object, key)));
    else if (!read_version(arena, object, key, "\"7.5\"", &gpu->capability, err))
        return false;
    if (gpu->capability &&
        (!version_is_dotted(gpu->capability, 2, 2) || version_component(gpu->capability, 0) >= 30))
        return malformed(key, "\"7.5\"", err);
    LIST_ADD(arena, *gpus, gpu);
    return true;
}

static bool read_libraries(struct arena *arena, const json_t *object, struct machine *machine,
                           struct error *err)
{
    if (!object)
        return true;
    if (!json_is_object(object))
        return malformed("libraries", "{\"libz.so.1\": []}", err);
    struct map *libraries = NEW(arena, struct map);
    const char *soname;
    json_t *offered;
    map_reserve(arena, libraries, json_object_size(object));
    json_object_foreach ((json_t *)object, soname, offered) {
        struct strings *versions = NEW(arena, struct strings);
        *versions = json_to_strings(arena, offered);
        map_put(arena, libraries, soname, versions);
    }
    machine->libraries = libraries;
    return true;
}

bool driver_is_jetsons(const char *version)
{
    enum { LOWEST_OTHER_BRANCH = 100, JETPACK_6_BRANCH = 540 }; /* JetPack 5 has 35.3.1 */
    return version && (version_component(version, 0) < LOWEST_OTHER_BRANCH ||
                       version_component(version, 0) == JETPACK_6_BRANCH);
}

bool machine_from_profile(struct arena *arena, const json_t *profile, struct machine *machine,
                          struct error *err)
{
    *machine = (struct machine){.packages = member(profile, "system_packages")};
    if (!json_is_object(profile))
        return malformed("the profile", "{\"driver\": \"580.95.05\"}", err);
    if (member(profile, "arch")) {
        const char *name = text_trim(arena, text_or(json_get_text(profile, "arch"), ""));
        const struct platform *platform = platform_find(text_lower(arena, name));
        if (!platform)
            return malformed("arch", "\"x86_64\" or \"aarch64\"", err);
        machine->architecture = platform->debian;
    }
    if (!read_libraries(arena, member(profile, "libraries"), machine, err))
        return false;
    if (machine->packages && !json_is_object(machine->packages))
        return malformed("system_packages", "{\"zlib1g\": \"1:1.2.13\"}", err);
    const json_t *gpus = member(profile, "gpus");
    if (gpus && !json_is_array(gpus))
        return malformed("gpus", GPUS_EXAMPLE, err);
    for (size_t i = 0; i < json_array_size(gpus); i++)
        if (!read_gpu(arena, json_array_get(gpus, i), &machine->gpus, err))
            return false;
    if (!read_version(arena, profile, "glibc", "\"2.36\"", &machine->glibc, err) ||
        !read_version(arena, profile, "driver", "\"580.95.05\"", &machine->driver, err) ||
        !read_version(arena, profile, "driver_cuda", "\"12.2\"", &machine->driver_cuda, err))
        return false;
    machine->driver_setup = driver_setup_from_json(arena, member(profile, "driver_setup"));
    machine->jetson = json_is_true(member(profile, "jetson")) || driver_is_jetsons(machine->driver);
    return true;
}
