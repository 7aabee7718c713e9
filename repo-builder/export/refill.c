#include "repo-builder/export/refill.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "repo-builder/repository/prune.h"

#include <errno.h>
#include <string.h>

bool export_list_names(struct arena *arena, const char *directory, struct strings *names,
                       struct error *err)
{
    struct stanza *listed = NULL;
    if (!export_list_read(arena, &(struct medium){.location = directory}, &listed, err))
        return false;
    if (listed)
        *names = LIST_TEXTS(arena, line, *listed, line->name);
    return true;
}

/* The lines of the export's list for the files that stay, which may be in parts. */
static bool list_kept(const struct transfer *transfer, struct buffer *lines, struct strings *named,
                      struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct medium here = {.location = transfer->directory};
    FOR_EACH (each, transfer->kept.files) {
        uint64_t bytes = 0;
        FOR_EACH (piece, medium_pieces(arena, &here, each->file.name, &bytes)) {
            const char *sha256 = each->file.sha256;
            if (copy_is_part(piece) &&
                !file_sha256(arena, transfer_path(transfer, piece), &sha256, err))
                return false;
            LIST_ADD(arena, *named, piece);
            if (each->kind != KIND_FILE_LIST)
                buffer_printf(lines, "%s  %s\n", sha256, piece);
        }
    }
    return true;
}

/* What the directory has had, and what it gets. */
static bool note_files(const struct transfer *transfer, struct error *err)
{
    struct arena *arena = transfer->arena;
    struct listed_files listed;
    struct strings names = LIST_TEXTS(arena, each, transfer->coming.files, each->file.name);
    if (!index_listed_files(arena, transfer->index->release, &listed, err))
        return false;
    FOR_EACH (file, listed)
        LIST_ADD(arena, names, file->name);
    LIST_ADD_ALL(arena, names, transfer->earlier);
    return prune_note(transfer->directory, names, err);
}

/* A failure leaves a directory that is in use as it was. A new one keeps what has arrived, for the
 * next run. */
static bool bring_files(struct transfer *transfer, struct error *err)
{
    struct arena *arena = transfer->arena;
    const struct medium here = {.location = transfer->directory};
    const char *pending = transfer_path(transfer, PENDING_FILE);
    const bool is_in_use = index_exists(arena, here.location),
               was_settled = file_type(pending) == FILE_ABSENT;
    uint64_t bytes = 0;
    const struct inventory_files fresh =
        LIST_WHERE(arena, each, transfer->coming.files,
                   !medium_pieces(arena, &here, each->file.name, &bytes).count);
    if (!note_files(transfer, err))
        return false;
    if (transfer_files(transfer, err))
        return true;
    DOUBT_SET_ASIDE;
    if (!is_in_use)
        return false;
    FOR_EACH (each, fresh)
        FOR_EACH (piece, medium_pieces(arena, &here, each->file.name, &bytes))
            disk_discard(transfer_path(transfer, piece));
    if (was_settled)
        disk_discard(pending);
    return false;
}

static bool unpack_tools(const struct transfer *transfer, struct error *err)
{
    struct packages packages = {0};
    FOR_EACH (package, transfer->kept.packages) { /* the source may lack what the directory has */
        struct package *here = NEW_COPY(transfer->arena, package);
        here->not_carried = false;
        LIST_ADD(transfer->arena, packages, here);
    }
    LIST_ADD_ALL(transfer->arena, packages, transfer->coming.packages);
    return tools_unpack(&(struct medium){.location = transfer->directory}, packages, err);
}

/* The source may have been signed again by now, so these come from memory. */
static bool write_detached(const struct transfer *transfer, struct error *err)
{
    const struct buffer signature = transfer->index->detached_signature;
    const char *release = stanza_text(transfer->arena, transfer->index->release);
    return disk_replace_file(transfer_path(transfer, RELEASE_SIGNATURE_FILE), signature.data,
                             signature.size, err) &&
           disk_replace_file(transfer_path(transfer, RELEASE_FILE), release, strlen(release), err);
}

static bool write_keys(struct transfer *transfer, struct strings statements, const char *keys,
                       struct error *err)
{
    const char *path = transfer_path(transfer, KEY_FILE);
    DOUBT_TOLERATE(EIO);
    FOR_EACH (name, statements)
        if (!transfer_optional(transfer, name, err))
            return false;
    return file_holds(path, keys, strlen(keys)) || disk_replace_file(path, keys, strlen(keys), err);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(strchr(left, ' '), strchr(right, ' '));
}

/* So that the same files give the same list, whichever of them were there already. */
static const char *sorted_lines(struct arena *arena, const char *text)
{
    struct strings lines = strings_split(arena, text, "\n");
    LIST_SORT(lines, by_name);
    return text_format(arena, "%s%s", strings_join(arena, lines, "\n"), lines.count ? "\n" : "");
}

bool refill(struct transfer *transfer, struct refill_keys keys, struct error *err)
{
    struct arena *arena = transfer->arena;
    const char *top = transfer->directory, *list = transfer_path(transfer, EXPORT_FILE);
    const char *before = file_read_optional(arena, list);
    struct buffer lines = buffer_new(arena);
    struct strings named = {0};
    if (!disk_make_directories(top, err) || !list_kept(transfer, &lines, &named, err))
        return false;
    /* A new one is marked at once, so that what an interruption leaves is known for an export. */
    if (!before && !index_exists(arena, top) && !disk_replace_file(list, "", 0, err))
        return false;
    if (!bring_files(transfer, err))
        return false;
    const char *after =
        sorted_lines(arena, text_format(arena, "%s%s", lines.data, transfer->pool.data));
    const char *both = text_format(arena, "%s%s", text_or(before, ""), after);
    prune_start_grace(arena, top);
    interrupt_after_change("the files that have arrived stay");
    if (!disk_replace_file(list, both, strlen(both), err) || !unpack_tools(transfer, err) ||
        !write_keys(transfer, keys.statements, keys.meanwhile, err))
        return false;
    if (!transfer_index(transfer, err) || !write_detached(transfer, err))
        return false;
    if (!write_keys(transfer, (struct strings){0}, keys.afterwards, err) ||
        !disk_replace_file(list, after, strlen(after), err))
        return false;
    LIST_ADD_ALL(arena, named, transfer->written);
    return prune(top, named, err) && disk_settle(top, err);
}
