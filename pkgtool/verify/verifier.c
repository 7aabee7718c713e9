#include "pkgtool/verify/verifier.h"

#include "common/base/path.h"

#include <string.h>

const char *verifier_path(const struct verifier *verifier, const char *path)
{
    return verifier->options->viewpoint == VIEW_STAGED
               ? prefix_in_tree(verifier->prefix, verifier->tree->number, path)
               : prefix_public(verifier->prefix, path);
}

void verifier_report(struct verifier *verifier, enum stage stage, enum outcome outcome,
                     const char *detail)
{
    checks_add(verifier->arena, &verifier->checks,
               (struct check){.toolkit = verifier->prefix->toolkit,
                              .stage = stage,
                              .gpu = -1,
                              .outcome = outcome,
                              .detail = detail});
}

const struct package *verifier_owner(const struct verifier *verifier, const struct entry *entry)
{
    FOR_EACH (package, verifier->packages)
        if (entry && text_equal(package->name, entry->owner))
            return package;
    return NULL;
}

const struct entry *verifier_main_library(const struct verifier *verifier, const char *stem)
{
    const char *directory = tree_directory(verifier->tree, "lib64");
    const struct entry *entry =
        tree_owned(verifier->tree, text_format(verifier->arena, "%s/%s.so", directory, stem));
    while (entry && entry->type == ENTRY_LINK)
        entry = tree_owned(verifier->tree, entry->target);
    if (entry && entry->soname)
        return entry;
    FOR_EACH (other, verifier->tree->entries)
        if (other->soname && text_starts(other->soname, stem) &&
            library_stem_length(other->soname) == strlen(stem))
            return other;
    return NULL;
}

const char *verifier_library_path(const struct verifier *verifier, const char *name)
{
    return verifier_path(verifier,
                         path_join(verifier->arena, tree_directory(verifier->tree, "lib64"), name));
}
