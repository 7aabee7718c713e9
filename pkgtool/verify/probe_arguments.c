#include "pkgtool/verify/probe_arguments.h"

#include "common/base/path.h"
#include "pkgtool/verify/foreign.h"
#include "pkgtool/verify/nvcc.h"

static void add_argument(struct verifier *verifier, const char *option, const char *value)
{
    LIST_ADD(verifier->arena, verifier->arguments,
             text_format(verifier->arena, "--%s=%s", option, value));
}

static bool is_loaded_late(const struct verifier *verifier, const struct entry *entry)
{
    FOR_EACH (family, verifier->tree->tables->families)
        if (family_loads_late(family, path_name(entry->path)))
            return true;
    return false;
}

/* Of the toolkit's own libraries, only those that a family needs are loaded. The others may need a
 * display, a network stack or the driver just to load. */
bool probe_must_load(const struct verifier *verifier, const struct entry *entry)
{
    const struct tables *tables = verifier->tree->tables;
    const struct package *owner = entry->soname ? verifier_owner(verifier, entry) : NULL;
    if (!owner || patterns_match(tables->optional_libraries, entry->soname) ||
        is_loaded_late(verifier, entry))
        return false;
    if (tables_family(tables, owner->family))
        return true;
    FOR_EACH (family, tables->families)
        FOR_EACH (stem, family->needs)
            if (text_starts(entry->soname, stem))
                return true;
    return false;
}

static void name_files_to_load(struct verifier *verifier)
{
    FOR_EACH (entry, verifier->tree->entries) {
        if (entry->type == ENTRY_FILE && is_loaded_late(verifier, entry))
            add_argument(verifier, "may-load", verifier_path(verifier, entry->path));
        if (!probe_must_load(verifier, entry))
            continue;
        const char *plain = text_format(verifier->arena, "%.*s.so",
                                        (int)library_stem_length(entry->soname), entry->soname);
        add_argument(verifier, "load", verifier_library_path(verifier, entry->soname));
        if (tree_owned(verifier->tree,
                       path_join(verifier->arena, tree_directory(verifier->tree, "lib64"), plain)))
            add_argument(verifier, "load", verifier_library_path(verifier, plain));
    }
}

static void add_flag(struct verifier *verifier, const char *flag)
{
    LIST_ADD(verifier->arena, verifier->arguments, text_format(verifier->arena, "--%s", flag));
}

/* A library from another installer has two roles. Beside our packages it only helps to test them,
 * so its faults fail nothing. Where pkgtool has installed nothing, it is what is being verified. */
static void describe_toolkit_library(struct verifier *verifier, struct known_library known)
{
    const struct entry *ours = verifier_main_library(verifier, known.toolkit_stem);
    bool is_ours = verifier_owner(verifier, ours) != NULL;
    const char *path = is_ours ? verifier_library_path(verifier, ours->soname)
                               : foreign_library(verifier->prefix, known.toolkit_stem);
    if (!path)
        return;
    add_argument(verifier, "library", known.name);
    add_argument(verifier, "path", path);
    if (is_ours)
        add_argument(verifier, "version", verifier->prefix->toolkit);
    else if (verifier->tree->number)
        add_flag(verifier, "foreign");
    else
        add_argument(verifier, "load", path);
}

/* One build of a family, as it is installed. */
struct build {
    const char *path; /* of the main library; NULL when there is none to verify */
    const char *version;
    const struct family_variant *variant;
};

/* A foreign build is verified only in a toolkit where nothing is ours. */
static struct build find_build(struct verifier *verifier, const struct family_facts *family)
{
    const struct entry *ours = verifier_main_library(verifier, family->library);
    const struct package *owner = verifier_owner(verifier, ours);
    if (owner)
        return (struct build){.path = verifier_library_path(verifier, ours->soname),
                              .version = owner->upstream,
                              .variant = family_variant_named(family, owner->variant)};
    const char *path =
        verifier->tree->number ? NULL : foreign_library(verifier->prefix, family->library);
    if (!path)
        return (struct build){0};
    struct strings files = foreign_family(verifier->prefix, family, path);
    FOR_EACH (file, files)
        add_argument(verifier, family_loads_late(family, path_name(file)) ? "may-load" : "load",
                     file);
    return (struct build){.path = path,
                          .version = foreign_header_version(verifier->prefix, family),
                          .variant = family_variant_of(family, files)};
}

static void describe_family(struct verifier *verifier, const struct family_facts *family)
{
    struct build build = find_build(verifier, family);
    if (!build.path)
        return;
    add_argument(verifier, "library", family->name);
    add_argument(verifier, "title", family->title);
    add_argument(verifier, "path", build.path);
    add_argument(verifier, "version-call", family->version_call.name);
    add_argument(verifier, "version-form", family->version_call.form);
    if (family->version_call.may_lack)
        add_flag(verifier, "may-lack-call");
    if (build.version)
        add_argument(verifier, "version", build.version);
    if (build.variant)
        add_argument(verifier, "variant", build.variant->title);
    FOR_EACH (check, family->part_checks)
        add_argument(verifier, "part-check",
                     text_format(verifier->arena, "%s=%s", check->name, check->value));
}

static void describe_libraries(struct verifier *verifier)
{
    for (enum library_kind kind = 0; kind < LIBRARY_KIND_COUNT; kind++)
        if (known_library(kind).toolkit_stem)
            describe_toolkit_library(verifier, known_library(kind));
    FOR_EACH (family, verifier->tree->tables->families)
        if (family->version_call.name)
            describe_family(verifier, family);
}

/* During a change only our own nvcc is tried, because the new tree does not hold a foreign one. */
static void try_nvcc(struct verifier *verifier)
{
    bool ours = tree_owned(verifier->tree, "bin/nvcc") != NULL, whole = false;
    const char *nvcc = verifier_path(verifier, "bin/nvcc");
    struct check outcome = {.toolkit = verifier->prefix->toolkit, .stage = STAGE_KERNEL, .gpu = -1};
    if (verifier->options->viewpoint == VIEW_SWITCHED || file_type_followed(nvcc) != FILE_REGULAR)
        return;
    FOR_EACH (package, verifier->packages)
        whole |= ours && package->role == ROLE_TOOLKIT;
    const char *ptx =
        nvcc_compile(verifier->arena, nvcc, whole || !verifier->tree->number, &outcome);
    if (ptx)
        add_argument(verifier, "nvcc-ptx", ptx);
    else
        checks_add(verifier->arena, &verifier->checks, outcome);
}

void probe_arguments_make(struct verifier *verifier)
{
    name_files_to_load(verifier);
    describe_libraries(verifier);
    try_nvcc(verifier);
    if (verifier->options->viewpoint == VIEW_SWITCHED)
        add_flag(verifier, "no-gpu");
}
