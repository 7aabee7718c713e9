#include "pkgtool/verify/verify.h"

#include "common/base/path.h"
#include "common/binary/header_version.h"
#include "common/package/compat.h"
#include "common/package/version.h"
#include "pkgtool/host/facts.h"
#include "pkgtool/toolkit/publish.h"
#include "pkgtool/verify/foreign.h"
#include "pkgtool/verify/nvcc.h"
#include "pkgtool/verify/probe.h"

#include <string.h>

enum { MOST_FAULTS_NAMED = 5 };

struct verifier {
    const struct prefix *prefix;
    struct arena *arena;
    const struct tree *tree;
    struct packages packages;
    enum viewpoint viewpoint;
    const struct verify_options *options;
    struct checks checks;
    struct strings arguments; /* for the probe */
};

static const char *view(const struct verifier *verifier, const char *path)
{
    return verifier->viewpoint == VIEW_STAGED
               ? prefix_in_tree(verifier->prefix, verifier->tree->number, path)
               : prefix_public(verifier->prefix, path);
}

static void report(struct verifier *verifier, enum stage stage, enum outcome outcome,
                   const char *detail)
{
    checks_add(verifier->arena, &verifier->checks,
               (struct check){.toolkit = verifier->prefix->toolkit,
                              .stage = stage,
                              .gpu = -1,
                              .outcome = outcome,
                              .detail = detail});
}

static void check_files(struct verifier *verifier)
{
    struct arena *arena = verifier->arena;
    struct faults faults = {0};
    size_t count = 0;
    FOR_EACH (entry, verifier->tree->entries)
        count += entry->type == ENTRY_FILE;
    if (verifier->viewpoint != VIEW_SWITCHED)
        tree_find_faults(verifier->prefix, verifier->tree,
                         verifier->viewpoint == VIEW_IN_USE ? HASH_EVERYTHING : HASH_IF_TOUCHED,
                         verifier->options->jobs, &faults);
    if (verifier->viewpoint != VIEW_STAGED)
        publish_find_faults(verifier->prefix, verifier->tree, &faults);
    if (faults.count)
        report(verifier, STAGE_FILES, OUTCOME_FAIL,
               faults_text(arena, faults, "; ", MOST_FAULTS_NAMED));
    else if (count)
        report(verifier, STAGE_FILES, OUTCOME_PASS,
               text_format(arena, "%zu file%s as signed", count, text_plural(count)));
    else
        report(verifier, STAGE_FILES, OUTCOME_SKIP, "pkgtool installed no file here");
}

static const struct package *owner_of(const struct verifier *verifier, const struct entry *entry)
{
    FOR_EACH (package, verifier->packages)
        if (entry && text_equal(package->name, entry->owner))
            return package;
    return NULL;
}

/* The library that the plain name leads to, so the one that programs link against. */
static const struct entry *main_library(const struct verifier *verifier, const char *stem)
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

/* Returns what is wrong, or NULL. */
static const char *check_header(struct verifier *verifier, const struct family_facts *family,
                                struct strings *agreed)
{
    struct arena *arena = verifier->arena;
    struct strings names = strings_split(arena, family->version_header, " ");
    const struct package *runtime = owner_of(verifier, main_library(verifier, family->library));
    FOR_EACH (name, names) {
        const char *path = path_join(arena, tree_directory(verifier->tree, "include"), name);
        const struct package *owner = owner_of(verifier, tree_owned(verifier->tree, path));
        const char *text = owner ? file_read_optional(arena, view(verifier, path)) : NULL;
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

static void check_headers(struct verifier *verifier)
{
    struct strings agreed = {0};
    FOR_EACH (family, verifier->tree->tables->families) {
        const char *fault = check_header(verifier, family, &agreed);
        if (fault) {
            report(verifier, STAGE_HEADER, OUTCOME_FAIL, fault);
            return;
        }
    }
    report(verifier, STAGE_HEADER, agreed.count ? OUTCOME_PASS : OUTCOME_SKIP,
           agreed.count ? strings_join(verifier->arena, agreed, ", ")
                        : "pkgtool installed no version header here");
}

static void add_argument(struct verifier *verifier, const char *option, const char *value)
{
    LIST_ADD(verifier->arena, verifier->arguments,
             text_format(verifier->arena, "--%s=%s", option, value));
}

static const char *library_path(const struct verifier *verifier, const char *name)
{
    return view(verifier,
                path_join(verifier->arena, tree_directory(verifier->tree, "lib64"), name));
}

static bool is_loaded_late(const struct verifier *verifier, const struct entry *entry)
{
    FOR_EACH (family, verifier->tree->tables->families)
        if (family_loads_late(family, path_name(entry->path)))
            return true;
    return false;
}

/* Of a toolkit's own libraries, only those that a family rests on: the rest may need a
 * display, a network stack or the driver just to load. */
static bool must_load(const struct verifier *verifier, const struct entry *entry)
{
    const struct tables *tables = verifier->tree->tables;
    const struct package *owner = entry->soname ? owner_of(verifier, entry) : NULL;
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
            add_argument(verifier, "may-load", view(verifier, entry->path));
        if (!must_load(verifier, entry))
            continue;
        const char *plain = text_format(verifier->arena, "%.*s.so",
                                        (int)library_stem_length(entry->soname), entry->soname);
        add_argument(verifier, "load", library_path(verifier, entry->soname));
        if (tree_owned(verifier->tree,
                       path_join(verifier->arena, tree_directory(verifier->tree, "lib64"), plain)))
            add_argument(verifier, "load", library_path(verifier, plain));
    }
}

static void add_flag(struct verifier *verifier, const char *flag)
{
    LIST_ADD(verifier->arena, verifier->arguments, text_format(verifier->arena, "--%s", flag));
}

/* Beside our libraries, a foreign toolkit's are used where they work, and their faults are not the
 * install's. Where nothing is ours, they are what is being verified. */
static void describe_toolkit_library(struct verifier *verifier, struct known_library known)
{
    const struct entry *ours = main_library(verifier, known.toolkit_stem);
    bool is_ours = owner_of(verifier, ours) != NULL;
    const char *path = is_ours ? library_path(verifier, ours->soname)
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
    const struct entry *ours = main_library(verifier, family->library);
    const struct package *owner = owner_of(verifier, ours);
    if (owner)
        return (struct build){.path = library_path(verifier, ours->soname),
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

/* A new tree holds only what is ours, so a change does not spend a second on a foreign nvcc. */
static void try_nvcc(struct verifier *verifier)
{
    bool ours = tree_owned(verifier->tree, "bin/nvcc") != NULL, whole = false;
    const char *nvcc = view(verifier, "bin/nvcc");
    struct check outcome = {.toolkit = verifier->prefix->toolkit, .stage = STAGE_KERNEL, .gpu = -1};
    if (verifier->viewpoint == VIEW_SWITCHED || file_type_followed(nvcc) != FILE_REGULAR)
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

static bool was_skipped(const struct verifier *verifier, const char *soname)
{
    FOR_EACH (check, verifier->checks)
        if (check->stage == STAGE_LOADER && check->outcome == OUTCOME_SKIP &&
            text_starts(check->detail, text_format(verifier->arena, "%s ", soname)))
            return true;
    return false;
}

/* The loader stage passes only if something of each library package was loaded. */
static void withhold_loader_pass(struct verifier *verifier)
{
    FOR_EACH (package, verifier->packages) {
        bool loaded = package->role != ROLE_RUNTIME ||
                      !tables_family(verifier->tree->tables, package->family);
        FOR_EACH (entry, verifier->tree->entries)
            loaded =
                loaded || (text_equal(entry->owner, package->name) && must_load(verifier, entry) &&
                           !was_skipped(verifier, entry->soname));
        FOR_EACH (check, verifier->checks) {
            if (loaded || check->stage != STAGE_LOADER || check->outcome != OUTCOME_PASS)
                continue;
            check->outcome = OUTCOME_SKIP;
            check->detail =
                text_format(verifier->arena, "%s, but none of %s", check->detail, package->name);
        }
    }
}

static bool check_links(struct verifier *verifier)
{
    const struct package *unlinked = tree_find_unlinked(verifier->tree, verifier->packages);
    if (unlinked)
        report(verifier, STAGE_LOADER, OUTCOME_FAIL,
               text_format(verifier->arena, "%s has no library for CUDA %s in lib64%s",
                           package_label(verifier->arena, unlinked), verifier->prefix->toolkit,
                           verifier->viewpoint == VIEW_IN_USE
                               ? "; installing its pin again makes the links"
                               : ""));
    return !unlinked;
}

static bool run_probe(struct verifier *verifier, struct error *err)
{
    struct strings directories = {0};
    name_files_to_load(verifier);
    describe_libraries(verifier);
    try_nvcc(verifier);
    if (verifier->viewpoint == VIEW_SWITCHED)
        add_flag(verifier, "no-gpu");
    if (host_needs_compat(verifier->options->host, verifier->packages))
        LIST_ADD(verifier->arena, directories, view(verifier, COMPAT_DIRECTORY));
    LIST_ADD(verifier->arena, directories, library_path(verifier, ""));
    LIST_ADD(verifier->arena, directories,
             prefix_public(verifier->prefix,
                           text_or(prefix_resolve(verifier->prefix, "lib64"), "lib64")));
    const struct probe_request request = {.toolkit = verifier->prefix->toolkit,
                                          .arguments = verifier->arguments,
                                          .directories = directories,
                                          .step_seconds = verifier->options->step_seconds};
    return probe_run(verifier->arena, &request, &verifier->checks, err);
}

bool verify_toolkit(const struct prefix *prefix, const struct tree *tree, struct packages packages,
                    const struct verify_options *options, struct checks *checks, struct error *err)
{
    struct verifier verifier = {.prefix = prefix,
                                .arena = prefix->arena,
                                .tree = tree,
                                .packages = packages,
                                .viewpoint = options->viewpoint,
                                .options = options};
    check_files(&verifier);
    /* What has been altered is never run. */
    if (!checks_find(verifier.checks, OUTCOME_FAIL)) {
        check_headers(&verifier);
        if (check_links(&verifier) && !run_probe(&verifier, err))
            return false;
        withhold_loader_pass(&verifier);
    }
    const char *why = checks_find(verifier.checks, OUTCOME_FAIL) ? "an earlier stage failed"
                                                                 : "no GPU could be used";
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++) {
        size_t before = checks->count;
        FOR_EACH (check, verifier.checks)
            if (check->stage == stage)
                LIST_ADD(prefix->arena, *checks, check);
        if (checks->count == before)
            checks_add(prefix->arena, checks,
                       (struct check){.toolkit = prefix->toolkit,
                                      .stage = stage,
                                      .gpu = -1,
                                      .outcome = OUTCOME_SKIP,
                                      .detail = why});
    }
    return true;
}
