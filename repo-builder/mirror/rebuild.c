#include "repo-builder/mirror/rebuild.h"

#include "common/base/path.h"
#include "common/repository/extract.h"
#include "common/system/scratch.h"
#include "repo-builder/export/deltas.h"

/* A package that can give its files. */
struct holder {
    const struct medium *medium;
    const struct package *package;
    const struct delta *delta; /* NULL when it is there whole */
    struct entries entries;
};
DECLARE_LIST(holders, const struct holder);

static bool has_content(const struct entry *entry)
{
    return entry->type == ENTRY_FILE && entry->size;
}

void rebuilder_add_base(struct rebuilder *rebuilder, const struct medium *medium,
                        const struct package *package, const struct delta *delta)
{
    struct holder *holder = NEW_WITH(rebuilder->arena, struct holder, .medium = medium,
                                     .package = package, .delta = delta);
    if (package->apt_only ||
        !index_read_file_list(rebuilder->arena, medium, package, &holder->entries, ERROR_IGNORED))
        return;
    FOR_EACH (entry, holder->entries)
        if (has_content(entry) && !map_get(&rebuilder->holders, entry->sha256))
            map_put(rebuilder->arena, &rebuilder->holders, entry->sha256, holder);
}

/* The hashes of the files that must come from other packages: the bases, and what the delta leaves
 * out. */
static struct strings find_borrowed(struct arena *arena, struct entries entries,
                                    const struct delta *delta)
{
    struct strings borrowed = {0};
    struct map patched = {0};
    FOR_EACH (patch, delta->patches) {
        map_add(arena, &patched, patch->sha256);
        if (patch->base)
            LIST_ADD(arena, borrowed, patch->base);
    }
    FOR_EACH (entry, entries)
        if (has_content(entry) && !map_get(&patched, entry->sha256))
            LIST_ADD(arena, borrowed, entry->sha256);
    return borrowed;
}

const struct delta *rebuilder_choose(const struct rebuilder *rebuilder, struct entries entries,
                                     struct deltas deltas)
{
    SCRATCH_ARENA(scratch);
    FOR_EACH (delta, deltas)
        if (!LIST_ANY(sha256, find_borrowed(scratch, entries, delta),
                      !map_get(&rebuilder->holders, sha256)))
            return delta;
    return NULL;
}

/* The files of one package and of its bases, for the time being. */
struct bench {
    struct arena *arena;
    const char *directory;
    unsigned jobs;
    struct map files; /* a hash -> its struct extent */
};

static void put(struct bench *bench, const struct entry *entry, const char *path)
{
    map_put(bench->arena, &bench->files, entry->sha256,
            NEW_WITH(bench->arena, struct extent, .path = path, .size = entry->size));
}

/* Makes those of the delta's files that are `wanted` and not there yet. */
static bool apply(struct bench *bench, const struct delta *delta, struct entries wanted,
                  struct error *err)
{
    AUTO_SOURCE struct source *stored =
        medium_open(delta->medium, delta->file.name, delta->file.size);
    AUTO_SOURCE struct source *patches = delta_open_patches(delta, stored);
    struct map by_hash = {0};
    FOR_EACH (entry, wanted)
        if (has_content(entry))
            map_put(bench->arena, &by_hash, entry->sha256, entry);
    FOR_EACH (patch, delta->patches) {
        const struct entry *entry = map_get(&by_hash, patch->sha256);
        const struct extent *base = patch->base ? map_get(&bench->files, patch->base) : NULL;
        AUTO_SOURCE struct source *own = source_limit(patches, patch->size);
        if (entry && !map_get(&bench->files, entry->sha256)) {
            AUTO_SOURCE struct source *made =
                delta_open_result(delta, own, base ? *base : (struct extent){0}, entry->size);
            struct copy copy = {.path = path_join(bench->arena, bench->directory, entry->sha256),
                                .mode = 0600,
                                .sha256 = entry->sha256,
                                .size = entry->size};
            if (!copy_source(bench->arena, made, &copy, err))
                return err->kind == ERROR_INPUT &&
                       medium_mismatch(delta->medium, delta->file.name, err);
            put(bench, entry, copy.path);
        }
        if (!source_copy(own, NULL, UINT64_MAX, err))
            return false;
    }
    return true;
}

static bool borrow_from(struct bench *bench, const struct holder *holder, struct entries wanted,
                        struct error *err)
{
    const struct extraction extraction = {
        .medium = holder->medium,
        .package = holder->package,
        .entries = wanted,
        .directory =
            text_format(bench->arena, "%s/from-%s", bench->directory, holder->package->sha256),
        .threads = bench->jobs,
        .is_temporary = true};
    if (holder->delta)
        return apply(bench, holder->delta, wanted, err);
    FOR_EACH (entry, wanted)
        put(bench, entry, path_join(bench->arena, extraction.directory, entry->path));
    return package_extract(&extraction, err);
}

static bool borrow(struct bench *bench, const struct rebuilder *rebuilder, struct strings hashes,
                   struct error *err)
{
    struct arena *arena = bench->arena;
    struct holders holders = {0};
    struct map needed = {0};
    FOR_EACH (sha256, hashes) {
        const struct holder *holder = map_get(&rebuilder->holders, sha256);
        map_put(arena, &needed, sha256, holder);
        if (!LIST_HAS(holders, holder))
            LIST_ADD(arena, holders, holder);
    }
    FOR_EACH (holder, holders) {
        const struct entries wanted =
            LIST_WHERE(arena, entry, holder->entries,
                       has_content(entry) && map_get(&needed, entry->sha256) == holder);
        if (!borrow_from(bench, holder, wanted, err))
            return false;
    }
    return true;
}

bool rebuilder_make(const struct rebuilder *rebuilder, struct entries entries,
                    const struct delta *from, struct delta *made, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_SCRATCH const char *directory = NULL;
    struct delta_sources sources = {0};
    struct map seen = {0};
    if (!scratch_make(scratch, rebuilder->directory, "files", &directory, err))
        return false;
    struct bench bench = {.arena = scratch, .directory = directory, .jobs = rebuilder->jobs};
    if (!borrow(&bench, rebuilder, find_borrowed(scratch, entries, from), err) ||
        !apply(&bench, from, entries, err))
        return false;
    FOR_EACH (entry, entries) {
        if (!has_content(entry) || !map_add(scratch, &seen, entry->sha256))
            continue;
        const struct extent *file = map_get(&bench.files, entry->sha256);
        if (!file)
            return error_set(err, ERROR_TRUST, "no package or delta gave %s", entry->path);
        LIST_ADD_NEW(scratch, sources, .sha256 = entry->sha256, .file = *file);
    }
    made->package_sha256 = from->package_sha256;
    return delta_write(rebuilder->arena, rebuilder->directory, sources, rebuilder->jobs, made, err);
}
