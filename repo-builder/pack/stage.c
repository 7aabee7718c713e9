#include "repo-builder/pack/stage.h"

#include "common/base/path.h"
#include "common/binary/elf.h"
#include "common/format/file_list.h"
#include "common/package/build_folders.h"
#include "common/package/contents.h"
#include "common/package/repository_layout.h"
#include "common/package/version.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

/* NVIDIA's agreements end with the open licences of their parts, so only the start is read. */
enum { OPENING_BYTES = 3000 };

/* The first match wins. */
static const struct {
    const char *words, *licence;
    bool must_name_nvidia;
} signs[] = {
    {"license agreement for nvidia software development kits",
     "License Agreement for NVIDIA Software Development Kits"},
    {"end user license agreement", "NVIDIA End User License Agreement", .must_name_nvidia = true},
    {"software license agreement", "NVIDIA Software License Agreement", .must_name_nvidia = true},
    {"apache license version 2.0", "Apache-2.0"},
    {"apache license, version 2.0", "Apache-2.0"},
    {"neither the name of", "BSD-3-Clause"},
    {"permission is hereby granted, free of charge", "MIT"},
};

static bool is_licence_file(struct arena *arena, const char *path)
{
    const char *name = text_lower(arena, path_name(path));
    return text_starts(name, "licen") || text_starts(name, "eula") ||
           text_equal(name, "copyright") || strstr(name, "_sla_");
}

/* An SPDX id, or the title of NVIDIA's agreement. NULL when no text is recognised. */
static bool licence_find(struct members members, const char **licence, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const struct member *nearest = NULL; /* deeper ones belong to parts from elsewhere */
    struct buffer bytes = {0};
    FOR_EACH (member, members)
        if (member->content && is_licence_file(scratch, member->path) &&
            (!nearest || strlen(member->path) < strlen(nearest->path)))
            nearest = member;
    if (nearest && !extent_read(scratch, nearest->content->extent, OPENING_BYTES, &bytes, err))
        return false;
    struct strings words = strings_split(
        scratch, bytes.data ? text_from_bytes(scratch, bytes.data, bytes.size) : NULL, " \t\n*");
    const char *text = text_lower(scratch, strings_join(scratch, words, " "));
    *licence = NULL;
    for (size_t i = 0; i < COUNT_OF(signs) && !*licence; i++)
        if (strstr(text, signs[i].words) && (!signs[i].must_name_nvidia || strstr(text, "nvidia")))
            *licence = signs[i].licence;
    return true;
}

/* Where a package's files go in a toolkit. The first match wins. What matches nothing, such as
 * /etc, is for apt alone. */
static const struct {
    const char *from, *to;
} places[] = {
    {"usr/local/cuda", ""},
    {"usr/local/cuda-*", ""},
    {"usr/lib/*-linux-gnu", "lib64"},
    {"usr/lib64", "lib64"},
    {"usr/lib", "lib64"},
    {"usr/local/lib", "lib64"},
    {"lib/*-linux-gnu", "lib64"},
    {"usr/include/*-linux-gnu", "include"},
    {"usr/include", "include"},
    {"usr/local/include", "include"},
    {"usr/bin", "bin"},
    {"usr/sbin", "bin"},
    {"usr/local/bin", "bin"},
    {"usr/src", "src"},
    {"usr/share", "share"},
    {"opt", "opt"},
};

static const struct {
    const char *pattern, *reason;
} obstacles[] = {
    {"*lib/modules/*", "it holds a kernel module"},
    {"usr/src/*/dkms.conf", "it holds a kernel module"},
    {"*lib/firmware/*", "it holds firmware"},
    {"*/systemd/system/*", "it holds a service"},
    {"etc/init.d/*", "it holds a service"},
    {"*/udev/rules.d/*", "it holds device rules"},
    {"etc/apt/sources.list.d/*", "it configures apt"},
};

static const char *place(struct arena *arena, const char *path)
{
    for (size_t i = 0; path && i < COUNT_OF(places); i++) {
        if (fnmatch(places[i].from, path, FNM_PATHNAME | FNM_LEADING_DIR) != 0)
            continue;
        const char *rest = path;
        for (const char *slash = places[i].from; slash; slash = strchr(slash + 1, '/')) {
            rest += strcspn(rest, "/");
            rest += *rest == '/';
        }
        return path_join(arena, places[i].to, rest);
    }
    return NULL;
}

/* Why a package with these members cannot live in a toolkit, or NULL. */
static const char *layout_obstacle(struct members members)
{
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        FOR_EACH (member, members)
            if (fnmatch(obstacles[i].pattern, member->path, 0) == 0)
                return obstacles[i].reason;
    return NULL;
}

static struct entry *entry_for(struct arena *arena, const struct member *member)
{
    const struct content *content = member->content;
    struct entry *entry = NEW_WITH(arena, struct entry, .path = place(arena, member->path));
    if (content) {
        *entry = (struct entry){.type = ENTRY_FILE,
                                .path = entry->path,
                                .member = member->path,
                                .executable = content->is_program,
                                .size = content->extent.size,
                                .sha256 = content->sha256};
    } else {
        const char *link = member->link;
        entry->type = ENTRY_LINK;
        entry->target = place(arena, *link == '/' ? path_clean(arena, link + strspn(link, "/"))
                                                  : path_link_target(arena, member->path, link));
    }
    /* Two of a system's directories become one here, so a link between them may become a loop. */
    bool loops = !content && text_equal(entry->path, entry->target);
    return entry->path && *entry->path && (content || entry->target) && !loops ? entry : NULL;
}

/* Two of a system's folders are one in a toolkit, so a .deb that is sound for dpkg may not fit. */
static bool lay_out(struct arena *arena, struct package *package, struct members members,
                    struct entries *entries, struct error *err)
{
    struct map by_path = {0};
    const char *overlap = NULL; /* a path that two different members would take */
    LIST_SORT(members, member_compare);
    FOR_EACH (member, members) {
        struct entry *entry = entry_for(arena, member);
        if (!entry)
            continue;
        if (text_starts(entry->path, ".pkgtool") || strstr(entry->path, "/.pkgtool"))
            return error_set(err, ERROR_INPUT, "its member '%s' has a name that pkgtool reserves",
                             member->path);
        const struct entry *earlier = map_get(&by_path, entry->path);
        if (earlier && !text_equal(earlier->sha256, entry->sha256))
            overlap = entry->path;
        if (!earlier) {
            map_put(arena, &by_path, entry->path, entry);
            LIST_ADD(arena, *entries, entry);
        }
    }
    if (!overlap)
        return true;
    const char *why =
        text_format(arena, "two of its members would both be installed as %s", overlap);
    if (package->converted)
        return error_set(err, ERROR_INPUT, "%s", why);
    package->apt_only = why;
    *entries = (struct entries){0};
    return true;
}

/* cudnn_ops_v9.h is also cudnn_ops.h, and libcudnn_ops_static_v9.a is libcudnn_ops_static.a. */
static const char *plain_name(struct arena *arena, const struct tables *tables,
                              const struct family_facts *own, const struct entry *entry)
{
    const char *groups[2];
    const char *name = path_name(entry->path);
    if (family_loads_late(own, name)) /* pkgtool links its soname, since it sees every major */
        return NULL;
    if (own && entry->executable && patterns_match(own->programs, name))
        return path_join(arena, "bin", name);
    if (entry->soname && path_is_in_library_directory(entry->path))
        return path_join(arena, path_parent(arena, entry->path), entry->soname);
    FOR_EACH (family, tables->families)
        if (family->has_versioned_names && strstr(name, family->name) &&
            text_match(arena, entry->path, "^([^/]+/[^/]*)_v[0-9]+(\\.[ah])$", groups, 2))
            return text_format(arena, "%s%s", groups[0], groups[1]);
    return NULL;
}

/* Adds the links that ldconfig and update-alternatives would have made, and those that put
 * the programs of the package's family into bin. Needs the sonames. */
static void derive_links(struct arena *arena, const struct tables *tables, const char *family,
                         struct entries *entries)
{
    struct map by_path = {0};
    struct entries derived = {0};
    FOR_EACH (entry, *entries)
        map_add(arena, &by_path, entry->path);
    FOR_EACH (entry, *entries) {
        const char *path = plain_name(arena, tables, tables_family(tables, family), entry);
        if (path && path_is_clean(path) && map_add(arena, &by_path, path))
            LIST_ADD_NEW(arena, derived, .type = ENTRY_LINK, .path = path, .target = entry->path);
    }
    LIST_ADD_ALL(arena, *entries, derived);
    LIST_SORT(*entries, entry_compare);
}

struct findings {
    const char *family;
    const char *build; /* its only build folder; of several, pkgtool links the toolkit's */
    struct strings sonames, needs, gpu_code, executable_stack;
};

static bool examine(struct job *job, struct entry *entry, struct extent extent,
                    struct findings *found, struct error *err)
{
    struct arena *arena = job->arena;
    const char *name = path_name(entry->path);
    bool is_library = library_stem_length(name) &&
                      (path_is_in_library_directory(entry->path) ||
                       (found->build && build_folder_version(arena, found->family, entry->path)));
    struct elf_facts *facts = NULL;
    if (!is_library && !text_equal(entry->path, "bin/nvcc"))
        return true;
    if (!elf_read(arena, extent, is_library, &facts, err))
        return false;
    if (!facts)
        return true;
    if (facts->cut_short)
        return error_set(err, ERROR_INPUT, "its member '%s' is cut short", entry->member);
    if (is_library)
        entry->soname = facts->soname;
    if (entry->soname && facts->wants_executable_stack)
        strings_add_once(arena, &found->executable_stack, entry->soname);
    /* Nothing links against a late file, and its soname may be the same in every major. */
    if (family_loads_late(tables_family(job->batch->tables, found->family), name))
        return true;
    if (entry->soname)
        strings_add_once(arena, &found->sonames, entry->soname);
    if (patterns_match(job->batch->tables->optional_libraries, name))
        return true;
    FOR_EACH (need, facts->needs)
        symbol_versions_add(arena, &found->needs, need);
    /* The first release of pkgtool believes every list, so it is not shown a stub. */
    if (facts->soname && gpu_code_evidence(job->batch->tables, found->family, facts->soname,
                                           facts->gpu_code) != GPU_CODE_STUB)
        strings_add_once(
            arena, &found->gpu_code,
            text_format(arena, "%s:%s", facts->soname, strings_join(arena, facts->gpu_code, ",")));
    return true;
}

static const char *words(struct arena *arena, struct strings list)
{
    strings_sort(list);
    return list.count ? strings_join(arena, list, " ") : NULL;
}

/* The few names by which two packages that do one job recognise each other. */
static const char *claims(struct job *job, const struct package *package, struct entries entries)
{
    struct arena *arena = job->arena;
    const struct family_facts *family = tables_family(job->batch->tables, package->family);
    struct strings headers = strings_split(arena, family ? family->version_header : NULL, " ");
    struct strings paths = {0};
    FOR_EACH (entry, entries) {
        const char *name = path_name(entry->path);
        if (strchr(entry->path, ' '))
            continue;
        if (path_is_in_library_directory(entry->path) &&
            (text_ends(name, ".so") || text_ends(name, ".a")))
            strings_add_once(arena, &paths, path_join(arena, "lib64", name));
        else if (text_glob(entry->path, "bin/*") ||
                 strings_contain(headers, text_or(text_after(entry->path, "include/"), "")))
            LIST_ADD(arena, paths, entry->path);
    }
    return words(arena, paths);
}

/* Reads a package's files once and records what the server needs to solve and check. */
static bool describe_files(struct job *job, struct package *package, struct members members,
                           struct entries *entries, struct error *err)
{
    struct arena *arena = job->arena;
    struct findings found = {.family = package->family};
    package->apt_only = text_or(package->apt_only, layout_obstacle(members));
    bool is_program = package->converted && (text_starts(package->name, PACKAGE_DRIVER) ||
                                             text_equal(package->name, PACKAGE_TOOL));
    if ((!package->apt_only || is_program) && !lay_out(arena, package, members, entries, err))
        return false;
    struct map by_path = members_by_path(arena, members);
    struct strings builds = build_folder_versions(arena, package->family, *entries);
    bool is_library = tables_family(job->batch->tables, package->family) || package->cuda_suits;
    found.build = is_library && builds.count == 1 ? builds.items[0] : NULL;
    FOR_EACH (entry, *entries) {
        const struct member *member = entry->member ? map_get(&by_path, entry->member) : NULL;
        package->unpacked_size += entry->size;
        if (member && !examine(job, entry, member->content->extent, &found, err))
            return false;
    }
    derive_links(arena, job->batch->tables, package->family, entries);
    if (found.build)
        *entries = build_folders_link(arena, package->family, *entries, found.build);
    struct strings outside =
        LIST_WHERE(arena, need, found.needs,
                   !strings_contain(found.sonames, text_slice(arena, need, strcspn(need, ":"))));
    package->words.sonames = words(arena, found.sonames);
    package->words.needs = words(arena, outside);
    package->words.gpu_code = words(arena, found.gpu_code);
    package->words.executable_stack = words(arena, found.executable_stack);
    package->words.claims = claims(job, package, *entries);
    debian_cuda_recognise(arena, package);
    return licence_find(members, &package->licence, err);
}

/* Names and versions end up in file names, so they are checked before anything uses them. */
static bool check_identity(struct arena *arena, const struct package *package, struct error *err)
{
    const char *relations[] = {package->depends, package->pre_depends, package->conflicts,
                               package->breaks, package->provides};
    if (!package_name_is_valid(package->name))
        return error_set(err, ERROR_INPUT, "'%.200s' is not a valid package name", package->name);
    if (!version_is_valid(package->version))
        return error_set(err, ERROR_INPUT, "'%.200s' is not a valid version", package->version);
    for (size_t i = 0; i < COUNT_OF(relations); i++)
        if (!relations_parse(arena, relations[i], &(struct relations){0}, err))
            return false;
    return true;
}

bool stage_deb(struct job *job, struct package *package, const char *deb_path,
               struct members members, struct error *err)
{
    struct arena *arena = job->arena;
    struct entries entries = {0};
    struct extent deb;
    if (!check_identity(arena, package, err) ||
        !describe_files(job, package, members, &entries, err) ||
        !file_extent(deb_path, &deb, err) ||
        (!package->sha256 && !extent_digest(arena, deb, DIGEST_SHA256, &package->sha256, err)))
        return false;
    const char *list = file_list_text(arena, entries);
    const char *version = text_replace(arena, package->version, ":", "_");
    package->size = deb.size;
    package->list_sha256 = digest_sha256(arena, list, strlen(list));
    package->filename =
        layout_fit_name(arena, text_format(arena, POOL_DIRECTORY "/%s_%s_%s.deb", package->name,
                                           version, text_or(package->architecture, "")));
    const char *list_path = batch_new_path(job->batch);
    if (!package_seal(arena, package, err))
        return false;
    LIST_ADD_NEW(arena, job->staged, .package = NEW_COPY(arena, package), .deb_path = deb_path,
                 .list_path = list_path);
    return disk_write_file(list_path, list, strlen(list), 0644, err);
}

/* It holds nothing about the download, so that a renamed copy gives the same bytes. */
static void write_control(struct arena *arena, struct package *package, const char *summary,
                          struct members members)
{
    uint64_t kibibytes = 0;
    FOR_EACH (member, members)
        kibibytes += member->content ? (member->content->extent.size + 1023) / 1024 : 1;
    const struct field fields[] = {
        {"Package", package->name},
        {"Version", package->version},
        {"Architecture", package->architecture},
        {"Maintainer", "repo-builder <root@localhost>"},
        {"Installed-Size", text_format(arena, "%" PRIu64, kibibytes)},
        {"Depends", package->depends},
        {"Conflicts", package->conflicts},
        {"Provides", package->provides},
        {"Replaces", package->role == ROLE_PATCH ? package->depends : package->conflicts},
        {"Section", "non-free/devel"},
        {"Priority", "optional"},
        {"Description", summary},
        {FIELD_PREFIX "Family", package->family},
        {FIELD_PREFIX "Upstream", package->upstream},
        {FIELD_PREFIX "Role", role_name(package->role)},
        {FIELD_PREFIX "Variant", package->variant},
        {FIELD_PREFIX "Cuda-Built", package->cuda_built},
        {FIELD_PREFIX "Cuda-Suits", package->cuda_suits},
        {FIELD_PREFIX "Apt-Only", package->apt_only},
        {FIELD_PREFIX "Converted", "yes"},
    };
    package->stanza = stanza_of(arena, fields, COUNT_OF(fields));
}

/* A package that the repository has is packed as it was then. Adding its download again can so mend
 * its file, or bring its record up to date, under the hash that lock files name. */
struct deb_packing stage_choose_packing(struct job *job, struct package *package,
                                        struct members members)
{
    enum { LARGEST_QUICK = 1 << 20 }; /* a long window finds next to nothing in less */
    const struct package *known = LIST_FIND(
        one, job->batch->known,
        text_equal(one->name, package->name) && text_equal(one->version, package->version) &&
            text_equal(one->architecture, package->architecture));
    const uint64_t size = members_bytes(members);
    const bool is_long =
        known ? stanza_get(known->stanza, FIELD_PACKING) != NULL : size > LARGEST_QUICK;
    stanza_set(job->arena, package->stanza, FIELD_PACKING,
               is_long ? text_format(job->arena, "%d", PACKING_LONG) : NULL);
    return (struct deb_packing){.packing = is_long ? PACKING_LONG : PACKING_QUICK,
                                .size = size,
                                .threads = job->batch->jobs};
}

bool stage_converted(struct job *job, struct package *package, const char *summary,
                     struct members members, struct error *err)
{
    const char *path = batch_new_path(job->batch);
    if (!check_identity(job->arena, package, err) || !members_check(members, err))
        return false;
    package->converted = true;
    write_control(job->arena, package, summary, members);
    const struct deb_packing packing = stage_choose_packing(job, package, members);
    if (!compressor_has_threads())
        event_warn(
            job->batch->events,
            "this libzstd has no threads, so packing is slower, and packages get other hashes "
            "than on other machines; the libzstd in pkgtool's release has them");
    return deb_write(path, stanza_text(job->arena, package->stanza), members, packing, err) &&
           stage_deb(job, package, path, members, err);
}
