#include "solver/core/belonging.h"

#include "common/package/contents.h"

#include <string.h>

const char *library_family(const struct resolver *resolver, const char *soname)
{
    const struct tables *tables = resolver->tables;
    const char *name = text_lower(resolver->arena, text_or(text_after(soname, "lib"), soname));
    FOR_EACH (family, tables->families)
        if (text_starts(soname, family->library) || family_has_library(family, soname))
            return family->name;
    FOR_EACH (library, tables->toolkit_libraries)
        if (text_starts(name, library))
            return FAMILY_CUDA;
    return text_starts(name, "cudart") || text_starts(name, "nvrtc") ? FAMILY_CUDA : FAMILY_OTHER;
}

static bool is_built_on_cuda(const struct resolver *resolver, const struct package *package)
{
    const struct package_contents *contents = package_contents(package);
    struct relations depends =
        catalog_relations(resolver->arena, package->pre_depends, package->depends);
    FOR_EACH (need, contents->needs)
        if (!text_equal(library_family(resolver, need->soname), FAMILY_OTHER) ||
            patterns_match(resolver->tables->driver_libraries, need->soname))
            return true;
    FOR_EACH (relation, depends)
        if (!text_equal(tables_family_of(resolver->tables, relation->name), FAMILY_OTHER))
            return true;
    return package->cuda_suits || contents->gpu_code.count;
}

static bool is_the_systems(const struct resolver *resolver, const struct package *package)
{
    const char *maintainer = text_or(stanza_get(package->stanza, "Maintainer"), "");
    FOR_EACH (claim, package_contents(package)->claims)
        if (text_starts(claim, "bin/"))
            return true;
    return strstr(maintainer, "debian.") || strstr(maintainer, "ubuntu.com") ||
           stanza_get(package->stanza, "Multi-Arch") ||
           json_object_get(resolver->machine->packages, package->name);
}

enum belonging belonging_of(const struct resolver *resolver, const struct package *package)
{
    if (!text_equal(package->family, FAMILY_OTHER) || is_built_on_cuda(resolver, package))
        return BELONGS_TO_CUDA;
    return is_the_systems(resolver, package) ? BELONGS_TO_SYSTEM : BELONGS_UNKNOWN;
}
