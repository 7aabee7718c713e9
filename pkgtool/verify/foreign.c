#include "pkgtool/verify/foreign.h"

#include "common/base/path.h"
#include "common/binary/elf.h"
#include "common/binary/header_version.h"

#include <string.h>

static struct strings libraries_like(const struct prefix *prefix, const char *pattern)
{
    const char *directory =
        prefix_public(prefix, text_or(prefix_resolve(prefix, "lib64"), "lib64"));
    struct strings names = {0}, paths = {0};
    struct error ignored;
    if (file_list_directory(prefix->arena, directory, &names, &ignored))
        FOR_EACH (name, names)
            if (text_glob(name, pattern))
                LIST_ADD(prefix->arena, paths, path_join(prefix->arena, directory, name));
    return paths;
}

const char *foreign_library(const struct prefix *prefix, const char *stem)
{
    struct arena *arena = prefix->arena;
    struct strings paths = libraries_like(prefix, text_format(arena, "%s.so*", stem));
    FOR_EACH (path, paths) {
        const char *real = file_real_path(arena, path);
        const struct elf_facts *facts = real ? elf_read_optional(arena, real) : NULL;
        if (!real || strstr(real, "/" PREFIX_OWN "/"))
            continue;
        const char *by_soname = facts && facts->soname
                                    ? path_join(arena, path_parent(arena, path), facts->soname)
                                    : path;
        return file_type_followed(by_soname) == FILE_REGULAR ? by_soname : path;
    }
    return NULL;
}

struct strings foreign_family(const struct prefix *prefix, const struct family_facts *family,
                              const char *library)
{
    const char *suffix = strstr(path_name(library), ".so");
    struct strings parts = {0};
    FOR_EACH (stem, family->libraries) {
        struct strings found =
            libraries_like(prefix, text_format(prefix->arena, "%s%s", stem, suffix));
        FOR_EACH (path, found)
            if (family_has_library(family, path_name(path)))
                LIST_ADD(prefix->arena, parts, path);
    }
    LIST_ADD(prefix->arena, parts, library);
    return parts;
}

const char *foreign_header_version(const struct prefix *prefix, const struct family_facts *family)
{
    struct strings names = strings_split(prefix->arena, family->version_header, " ");
    FOR_EACH (name, names) {
        const char *text = file_read_optional(
            prefix->arena, prefix_public(prefix, path_join(prefix->arena, "include", name)));
        const char *version =
            text ? header_version(prefix->arena, text, family->version_macros) : NULL;
        if (version)
            return version;
    }
    return NULL;
}
