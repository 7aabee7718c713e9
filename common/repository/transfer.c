#include "common/repository/transfer.h"

#include "common/base/path.h"

#include <errno.h>
#include <string.h>

enum { LARGEST_METADATA = 512 << 20 };

static bool write_small(struct transfer *transfer, const char *name, const char *data, size_t size,
                        struct error *err)
{
    const char *path = path_join(transfer->arena, transfer->directory, name);
    strings_add_once(transfer->arena, &transfer->written, name);
    if (!disk_make_directories(path_parent(transfer->arena, path), err))
        return false;
    return disk_replace_file(path, data, size, err);
}

/* Copies a file that is named after its hash, and again as `plain_name` unless that is NULL. */
static bool copy_hashed(struct transfer *transfer, const char *name, const char *plain_name,
                        struct error *err)
{
    SCRATCH_ARENA(scratch);
    const struct medium *medium = &transfer->index->medium;
    char *data = NULL;
    size_t size = 0;
    if (!index_read_hashed(scratch, medium, name, path_name(name), LARGEST_METADATA, &data, &size,
                           err))
        return false;
    if (!write_small(transfer, name, data, size, err))
        return false;
    if (!plain_name)
        return true;
    return write_small(transfer, plain_name, data, size, err);
}

bool transfer_optional(struct transfer *transfer, const char *name, struct error *err)
{
    char *data = NULL;
    size_t size = 0;
    if (!medium_read(transfer->arena, &transfer->index->medium, name, LARGEST_METADATA, &data,
                     &size, err))
        return err->system_errno == ENOENT;
    return write_small(transfer, name, data, size, err);
}

bool transfer_index(struct transfer *transfer, struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct index *index = transfer->index;
    struct listed_files files;
    if (!index_listed_files(arena, index->release, &files, err))
        return false;
    FOR_EACH (file, files)
        if (!copy_hashed(transfer, file->stored, file->name, err))
            return false;
    return write_small(transfer, SIGNED_RELEASE_FILE, index->signed_release.data,
                       index->signed_release.size, err);
}

static const char *temporary_path(const struct transfer *transfer, const char *name)
{
    return text_format(transfer->arena, "%s/%s.new", transfer->directory, name);
}

/* A piece is a whole package or one part. Only a part needs hashing here, for the export's list. */
static bool write_piece(struct transfer *transfer, struct source *source, const char *name,
                        uint64_t size, const char *known_hash, struct error *err)
{
    const char *path = temporary_path(transfer, name);
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *piece = source_limit(source, size);
    AUTO_SOURCE struct source *hashed = source_digest(piece, digest);
    AUTO_OUTPUT(output);
    if (!disk_make_directories(path_parent(transfer->arena, path), err))
        return false;
    if (!disk_remove(path, err) || !output_create(&output, path, 0644, err))
        return false;
    if (!source_copy(known_hash ? piece : hashed, &output, size, err))
        return false;
    buffer_printf(&transfer->pool, "%s  %s\n",
                  text_or(known_hash, digest_finish(transfer->arena, digest)), name);
    if (!output_close(&output, err))
        return false;
    return disk_sync(path, err);
}

static bool write_pieces(struct transfer *transfer, const struct medium *medium,
                         struct signed_file file, struct progress *progress, struct strings *names,
                         struct error *err)
{
    struct arena *arena = transfer->arena;
    bool split = transfer->largest_file && file.size > transfer->largest_file;
    uint64_t step = split ? transfer->largest_file : file.size;
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *stored = medium_open(medium, file.name, file.size);
    AUTO_SOURCE struct source *hashed = source_digest(stored, digest);
    AUTO_SOURCE struct source *shown = source_observe(hashed, progress_observe, progress);
    for (uint64_t done = 0; done < file.size || !names->count; done += step) {
        const char *name =
            split ? medium_part_name(arena, file.name, (unsigned)names->count + 1) : file.name;
        LIST_ADD(arena, *names, name);
        if (!write_piece(transfer, shown, name, step, split ? NULL : file.sha256, err))
            return false;
    }
    return text_equal(digest_finish(arena, digest), file.sha256) ||
           medium_mismatch(medium, file.name, err);
}

/* The pieces are renamed only once the whole file has matched its hash, so a bad source cannot
 * overwrite a good copy. */
static bool copy_file(struct transfer *transfer, const struct medium *medium,
                      struct signed_file file, struct progress *progress, struct error *err)
{
    struct arena *arena = transfer->arena;
    struct strings names = {0};
    bool ok = write_pieces(transfer, medium, file, progress, &names, err);
    FOR_EACH (name, names) {
        if (ok)
            ok = disk_rename(temporary_path(transfer, name),
                             path_join(arena, transfer->directory, name), err);
        LIST_ADD(arena, transfer->written, name);
        if (!ok)
            disk_discard(temporary_path(transfer, name));
    }
    return ok &&
           disk_sync(path_parent(arena, path_join(arena, transfer->directory, file.name)), err);
}

/* One file may be in several sets, or in a section and in the main pool. */
static struct artifact_list further_artifacts(const struct transfer *transfer)
{
    struct artifact_list further = {0};
    struct map seen = {0};
    FOR_EACH (package, transfer->packages)
        map_put(transfer->arena, &seen, package->filename, package);
    FOR_EACH (artifact, transfer->artifacts) {
        if (!map_get(&seen, artifact->file.name))
            LIST_ADD(transfer->arena, further, artifact);
        map_put(transfer->arena, &seen, artifact->file.name, artifact);
    }
    return further;
}

uint64_t transfer_bytes(const struct transfer *transfer)
{
    return packages_bytes(transfer->packages) + artifacts_bytes(further_artifacts(transfer)) +
           deltas_bytes(transfer->deltas);
}

/* Their index goes last, so that it names none that is not there. */
static bool copy_deltas(struct transfer *transfer, struct progress *progress, struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct medium *medium =
        transfer->delta_medium ? transfer->delta_medium : &transfer->index->medium;
    FOR_EACH (delta, transfer->deltas)
        if (!strings_contain(transfer->written, delta->file.name) &&
            !copy_file(transfer, medium, delta->file, progress, err))
            return false;
    const char *text = text_format(arena, "%s%s", deltas_text(arena, transfer->present_deltas),
                                   deltas_text(arena, transfer->deltas));
    if (!*text)
        return true;
    buffer_printf(&transfer->pool, "%s  " DELTA_INDEX_FILE "\n",
                  digest_sha256(arena, text, strlen(text)));
    return write_small(transfer, DELTA_INDEX_FILE, text, strlen(text), err);
}

bool transfer_packages(struct transfer *transfer, struct error *err)
{
    const struct medium *medium = &transfer->index->medium;
    struct artifact_list further = further_artifacts(transfer);
    struct progress progress =
        progress_start(transfer->events, "Copying", transfer_bytes(transfer));
    bool ok = true;
    transfer->pool = buffer_new(transfer->arena);
    /* The list goes first, since whoever finds a package will ask for its list. */
    FOR_EACH (package, transfer->packages)
        ok = ok && copy_hashed(transfer, package_list_path(transfer->arena, package), NULL, err) &&
             copy_file(transfer, medium, package_file(package), &progress, err);
    FOR_EACH (artifact, further)
        ok = ok && copy_file(transfer, medium, artifact->file, &progress, err);
    FOR_EACH (package, transfer->listed_only)
        ok = ok && copy_hashed(transfer, package_list_path(transfer->arena, package), NULL, err);
    ok = ok && copy_deltas(transfer, &progress, err);
    progress_finish(&progress, ok);
    return ok;
}
