#include "pkgtool/toolkit/store.h"

#include "common/base/path.h"
#include "common/stream/deb.h"
#include "common/trust/index.h"

#include <string.h>
#include <sys/stat.h>

const char *store_name(struct arena *arena, const struct package *package)
{
    return text_format(arena, "%s_%s_%.12s", package->name,
                       text_replace(arena, package->version, ":", "_"), package->sha256);
}

const char *store_path(const struct prefix *prefix, const char *name)
{
    return prefix_own(prefix, path_join(prefix->arena, "store", name));
}

bool store_read_list(const struct prefix *prefix, const char *name, struct entries *entries,
                     struct error *err)
{
    const char *path = path_join(prefix->arena, store_path(prefix, name), LIST_FILE);
    char *text = NULL;
    return file_read(prefix->arena, path, LARGEST_FILE_LIST, &text, NULL, err) &&
           (file_list_parse(prefix->arena, text, entries, err) || error_wrap(err, "%s", path));
}

time_t store_stamp(const struct prefix *prefix, const char *name)
{
    struct stat status;
    return stat(path_join(prefix->arena, store_path(prefix, name), LIST_FILE), &status) == 0
               ? status.st_mtime
               : 0;
}

const char *stored_file_fault(struct arena *arena, const char *path, const struct entry *entry,
                              time_t stamp)
{
    struct stat status;
    struct error err;
    const char *sha256 = NULL;
    if (lstat(path, &status) < 0)
        return "is missing";
    if (!S_ISREG(status.st_mode))
        return "is no longer a file";
    if ((uint64_t)status.st_size != entry->size)
        return "has changed in size";
    if (stamp && status.st_mtim.tv_sec == stamp && status.st_mtim.tv_nsec == 0)
        return NULL;
    if (!extent_digest(arena, (struct extent){path, 0, entry->size}, DIGEST_SHA256, &sha256, &err))
        return text_format(arena, "cannot be read (%s)", err.message);
    return text_equal(sha256, entry->sha256) ? NULL : "has changed";
}

static const char *list_hash(struct arena *arena, struct entries entries)
{
    const char *text = file_list_text(arena, entries);
    return digest_sha256(arena, text, strlen(text));
}

bool store_has_sound(const struct prefix *prefix, const struct package *package,
                     enum scrutiny scrutiny, struct entries *entries)
{
    SCRATCH_ARENA(scratch);
    const char *name = store_name(scratch, package), *directory = store_path(prefix, name);
    time_t stamp = scrutiny == HASH_EVERYTHING ? 0 : store_stamp(prefix, name);
    struct error ignored;
    if (!store_read_list(prefix, name, entries, &ignored) ||
        !text_equal(list_hash(scratch, *entries), package->list_sha256))
        return false;
    FOR_EACH (entry, *entries)
        if (entry->type == ENTRY_FILE &&
            stored_file_fault(scratch, path_join(scratch, directory, entry->path), entry, stamp))
            return false;
    return true;
}

/* Only files that the signed list names are written, under the names that it gives. Links are
 * never made here, so nothing can be written through one. */
struct unpacking {
    struct arena *arena;
    const struct package *package;
    const char *directory;
    struct map wanted;  /* member -> entry, until it is written */
    struct map written; /* hash -> path */
    struct map made;    /* directories */
    struct strings files, directories;
};

static bool check_control(void *context, const char *text, size_t size, struct error *err)
{
    const struct unpacking *unpacking = context;
    const struct package *package = unpacking->package;
    struct stanza *control = NULL;
    return deb822_parse_one(unpacking->arena, text, size, &control, err) &&
           ((text_equal(stanza_get(control, "Package"), package->name) &&
             text_equal(stanza_get(control, "Version"), package->version) &&
             text_equal(stanza_get(control, "Architecture"), package->architecture)) ||
            error_set(err, ERROR_INPUT, "it is another package than the index says"));
}

static bool make_directory(struct unpacking *unpacking, const char *path, struct error *err)
{
    if (map_get(&unpacking->made, path))
        return true;
    map_put(unpacking->arena, &unpacking->made, path, path);
    const char *full = path_join(unpacking->arena, unpacking->directory, path);
    LIST_ADD(unpacking->arena, unpacking->directories, full);
    return (!*path || make_directory(unpacking, path_parent(unpacking->arena, path), err)) &&
           disk_make_directory(full, err);
}

static bool unpack_item(void *context, const struct archive_item *item, struct error *err)
{
    struct unpacking *unpacking = context;
    struct arena *arena = unpacking->arena;
    const struct entry *entry = map_get(&unpacking->wanted, item->path);
    if (!entry)
        return true;
    const char *path = path_join(arena, unpacking->directory, entry->path);
    const char *twin = map_get(&unpacking->written, entry->sha256);
    map_put(arena, &unpacking->wanted, entry->source, NULL);
    map_put(arena, &unpacking->written, entry->sha256, path);
    LIST_ADD(arena, unpacking->files, path);
    if (!make_directory(unpacking, path_parent(arena, entry->path), err))
        return false;
    if (item->type == ITEM_HARD_LINK && twin)
        return disk_hard_link(twin, path, err);
    if (item->type != ITEM_FILE || item->size != entry->size)
        return error_set(err, ERROR_INPUT, "its member '%s' is not as its file list says",
                         item->path);
    AUTO_OUTPUT(output);
    return output_create(&output, path, entry->executable ? 0555 : 0444, err) &&
           source_copy(item->data, &output, entry->size, err) && output_close(&output, err);
}

/* Damage usually trips the decoder first; the hash then says what it really is. */
static bool read_package(struct unpacking *unpacking, const char *deb_path, unsigned threads,
                         struct progress *progress, struct error *err)
{
    const struct package *package = unpacking->package;
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *file = NULL;
    struct extent extent;
    struct error unpack_failure = {0};
    if (!file_extent(deb_path, &extent, err))
        return false;
    if (extent.size != package->size)
        return index_mismatch(deb_path, err);
    if (!source_open(extent, &file, err))
        return false;
    AUTO_SOURCE struct source *hashed = source_digest(file, digest);
    AUTO_SOURCE struct source *shown = source_observe(hashed, progress_observe, progress);
    AUTO_SOURCE struct source *ahead = threads > 1 ? source_read_ahead(shown) : NULL;
    const struct deb_visitor visitor = {check_control, unpack_item, unpacking, threads};
    bool unpacked = deb_visit(ahead ? ahead : shown, &visitor, &unpack_failure);
    if (unpacked || unpack_failure.kind == ERROR_INPUT) {
        if (!source_copy(ahead ? ahead : shown, NULL, UINT64_MAX, err))
            return false;
        if (!text_equal(digest_finish(unpacking->arena, digest), package->sha256))
            return index_mismatch(deb_path, err);
    }
    if (unpacked)
        return true;
    *err = unpack_failure;
    error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
    return error_wrap(err, "unpacking %s", path_name(deb_path));
}

static bool write_text(struct unpacking *unpacking, const char *name, const char *text,
                       struct error *err)
{
    const char *path = path_join(unpacking->arena, unpacking->directory, name);
    LIST_ADD(unpacking->arena, unpacking->files, path);
    return disk_write_file(path, text, strlen(text), 0444, err);
}

static bool seal(struct unpacking *unpacking, struct entries entries, struct error *err)
{
    struct arena *arena = unpacking->arena;
    /* A second back, so that no later write can carry the same time on a coarse filesystem. */
    time_t stamp = time(NULL) - 1;
    FOR_EACH (entry, entries)
        if (entry->type == ENTRY_FILE && map_get(&unpacking->wanted, entry->source))
            return error_set(err, ERROR_TRUST, "%s lacks %s, which its file list names",
                             unpacking->package->filename, entry->source);
    if (!write_text(unpacking, RECORDS_FILE, stanza_text(arena, unpacking->package->stanza), err) ||
        !write_text(unpacking, LIST_FILE, file_list_text(arena, entries), err))
        return false;
    FOR_EACH (path, unpacking->files)
        if (!disk_set_time(path, stamp, err))
            return false;
    return disk_sync_all(unpacking->files, err) && disk_sync_all(unpacking->directories, err);
}

bool store_add(const struct prefix *prefix, const struct package *package, const char *deb_path,
               struct entries entries, struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const char *name = store_name(scratch, package), *final = store_path(prefix, name);
    struct unpacking unpacking = {scratch, package,
                                  store_path(prefix, text_format(scratch, ".new-%s", name))};
    FOR_EACH (entry, entries)
        if (entry->type == ENTRY_FILE)
            map_put(scratch, &unpacking.wanted, entry->source, entry);
    return disk_remove_tree(unpacking.directory, err) && make_directory(&unpacking, "", err) &&
           read_package(&unpacking, deb_path, prefix->context->call->jobs, progress, err) &&
           seal(&unpacking, entries, err) && disk_remove_tree(final, err) &&
           disk_rename(unpacking.directory, final, err) && disk_sync(store_path(prefix, ""), err);
}
