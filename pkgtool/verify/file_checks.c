#include "pkgtool/verify/file_checks.h"

#include "common/base/path.h"
#include "common/binary/header_version.h"
#include "common/package/version.h"
#include "pkgtool/toolkit/publish.h"

#include <string.h>

enum { MOST_FAULTS_NAMED = 5 };

void check_files(struct verifier *verifier)
{
    struct arena *arena = verifier->arena;
    struct faults faults = {0};
    size_t count = 0;
    FOR_EACH (entry, verifier->tree->entries)
        count += entry->type == ENTRY_FILE;
    if (verifier->options->viewpoint != VIEW_SWITCHED)
        tree_find_faults(verifier->prefix, verifier->tree,
                         verifier->options->viewpoint == VIEW_IN_USE ? HASH_EVERYTHING
                                                                     : HASH_IF_TOUCHED,
                         verifier->options->jobs, &faults);
    if (verifier->options->viewpoint != VIEW_STAGED)
        publish_find_faults(verifier->prefix, verifier->tree, &faults);
    if (faults.count)
        verifier_report(verifier, STAGE_FILES, OUTCOME_FAIL,
                        faults_text(arena, faults, "; ", MOST_FAULTS_NAMED));
    else if (count)
        verifier_report(verifier, STAGE_FILES, OUTCOME_PASS,
                        text_format(arena, "%zu file%s as signed", count, text_plural(count)));
    else
        verifier_report(verifier, STAGE_FILES, OUTCOME_SKIP, "pkgtool installed no file here");
}

/* Compares the first header that holds a version with the package that brought it, and with the
 * runtime. Returns what is wrong, or NULL. */
static const char *check_header(struct verifier *verifier, const struct family_facts *family,
                                struct strings *agreed)
{
    struct arena *arena = verifier->arena;
    struct strings names = strings_split(arena, family->version_header, " ");
    const struct package *runtime =
        verifier_owner(verifier, verifier_main_library(verifier, family->library));
    FOR_EACH (name, names) {
        const char *path = path_join(arena, tree_directory(verifier->tree, "include"), name);
        const struct package *owner = verifier_owner(verifier, tree_owned(verifier->tree, path));
        const char *text = owner ? file_read_optional(arena, verifier_path(verifier, path)) : NULL;
        const char *version =
            text ? header_version(arena, text_from_bytes(arena, text, strlen(text)),
                                  family->version_macros)
                 : NULL;
        if (!version)
            continue;
        const struct package *other =
            version_starts_with(owner->upstream, version) ? runtime : owner;
        if (other && !version_starts_with(other->upstream, version))
            return text_format(arena, "%s says %s, but the package is %s", name, version,
                               package_label(arena, other));
        LIST_ADD(arena, *agreed, text_format(arena, "%s says %s", name, version));
        break;
    }
    return NULL;
}

void check_headers(struct verifier *verifier)
{
    struct strings agreed = {0};
    FOR_EACH (family, verifier->tree->tables->families) {
        const char *fault = check_header(verifier, family, &agreed);
        if (fault) {
            verifier_report(verifier, STAGE_HEADER, OUTCOME_FAIL, fault);
            return;
        }
    }
    verifier_report(verifier, STAGE_HEADER, agreed.count ? OUTCOME_PASS : OUTCOME_SKIP,
                    agreed.count ? strings_join(verifier->arena, agreed, ", ")
                                 : "pkgtool installed no version header here");
}

bool check_links(struct verifier *verifier)
{
    const struct package *unlinked = tree_find_unlinked(verifier->tree, verifier->packages);
    if (unlinked)
        verifier_report(verifier, STAGE_LOADER, OUTCOME_FAIL,
                        text_format(verifier->arena, "%s has no library for CUDA %s in lib64%s",
                                    package_label(verifier->arena, unlinked),
                                    verifier->prefix->toolkit,
                                    verifier->options->viewpoint == VIEW_IN_USE
                                        ? "; installing its pin again makes the links"
                                        : ""));
    return !unlinked;
}
