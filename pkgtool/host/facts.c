#include "pkgtool/host/facts.h"

#include "common/base/path.h"
#include "common/binary/elf.h"
#include "common/binary/platform.h"
#include "common/binary/symbol_version.h"
#include "common/cli/profile_file.h"
#include "common/package/version.h"
#include "common/system/process.h"
#include "pkgtool/verify/probe.h"

#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

const char *facts_driver_version(struct arena *arena, const char *top)
{
    static const char *const files[] = {"sys/module/nvidia/version", "proc/driver/nvidia/version"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        /* The proprietary and the open module word that line differently. */
        struct strings words =
            strings_split(arena, file_read_optional(arena, path_join(arena, top, files[i])), " \n");
        FOR_EACH (word, words)
            if (version_is_dotted(word, 2, 3) && version_component(word, 0) >= 100)
                return word;
    }
    return NULL;
}

/* Only the C++ runtime and zlib are ever too old by symbol version; glibc has its own field. */
static json_t *symbol_versions(struct arena *arena, const char *soname, const char *path)
{
    struct strings newest = {0};
    bool matters = text_starts(soname, "libstdc++.") || text_starts(soname, "libgcc_s.") ||
                   text_starts(soname, "libz.");
    const struct elf_facts *facts = matters ? elf_read_optional(arena, path) : NULL;
    if (facts)
        FOR_EACH (version, facts->defines)
            if (!text_equal(version, soname))
                symbol_versions_add(arena, &newest, version);
    return json_texts(newest);
}

/* NULL when the loader cache cannot be read. */
static json_t *system_libraries(struct arena *arena)
{
    const char *argv[] = {process_find(arena, "ldconfig"), "-p", NULL};
    const struct process process = {{argv, COUNT_OF(argv) - 1}, .silence_seconds = 60};
    struct process_result result;
    struct error ignored;
    if (!argv[0] || !process_run(arena, &process, &result, &ignored) || result.exit_status != 0)
        return NULL;
    json_t *libraries = json_object();
    struct strings lines = strings_split(arena, result.output, "\n");
    FOR_EACH (line, lines) { /* "\tlibz.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libz.so.1" */
        const char *arrow = strstr(line, " => "), *start = line + strspn(line, "\t ");
        const char *soname = text_slice(arena, start, strcspn(start, " "));
        if (arrow && memmem(line, (size_t)(arrow - line), "(libc6,", strlen("(libc6,")) &&
            !json_object_get(libraries, soname))
            json_object_set_new(libraries, soname, symbol_versions(arena, soname, arrow + 4));
    }
    return libraries;
}

/* NULL on a machine without dpkg, where a .deb's names for system packages mean nothing. */
static json_t *system_packages(const char *architecture)
{
    SCRATCH_ARENA(scratch);
    const char *text = file_read_optional(scratch, "/var/lib/dpkg/status");
    struct stanzas stanzas;
    struct error ignored;
    if (!text || !deb822_parse(scratch, text, strlen(text), &stanzas, &ignored) || !stanzas.count)
        return NULL;
    json_t *packages = json_object();
    FOR_EACH (stanza, stanzas) {
        const char *name = stanza_get(stanza, "Package"), *own = stanza_get(stanza, "Architecture");
        struct relations provided = {0};
        if (!name || !text_ends(text_or(stanza_get(stanza, "Status"), ""), " installed") ||
            !(text_equal(own, architecture) || text_equal(own, "all")) ||
            !relations_parse(scratch, stanza_get(stanza, "Provides"), &provided, &ignored))
            continue;
        json_set_text(packages, name, text_or(stanza_get(stanza, "Version"), ""));
        FOR_EACH (relation, provided)
            if (!json_object_get(packages, relation->name))
                json_set_text(packages, relation->name, text_or(relation->version, ""));
    }
    return packages;
}

static json_t *look_at_machine(const struct context *context)
{
    struct arena *arena = context->arena;
    struct utsname system = {0};
    uname(&system);
    const struct platform *platform = platform_find(system.machine);
    const char *driver = facts_driver_version(arena, "/");
    json_t *profile = json_object(), *libraries = system_libraries(arena);
    json_set_text(profile, "arch", system.machine);
    json_set_text(profile, "glibc", version_head(arena, gnu_get_libc_version(), 2));
    if (driver)
        json_set_text(profile, "driver", driver);
    bool may_have_gpus = driver || json_object_get(libraries, "libcuda.so.1") ||
                         probe_driver_directories(arena).count;
    json_object_set_new(profile, "gpus", may_have_gpus ? probe_list_gpus(arena) : json_array());
    /* Jansson ignores a NULL value, which leaves that fact unknown. */
    json_object_set_new(profile, "libraries", libraries);
    json_object_set_new(profile, "system_packages",
                        platform ? system_packages(platform->debian) : NULL);
    return profile;
}

bool facts_gather(const struct context *context, json_t **profile, struct error *err)
{
    const char *path = cli_value(context->call, "profile");
    if (path)
        return profile_file_read(context->ui, path, profile, err);
    *profile = look_at_machine(context);
    return true;
}
