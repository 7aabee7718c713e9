#include "pkgtool/store/supply.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "pkgtool/sysroot/prefixes.h"

#include <errno.h>
#include <unistd.h>

/* Whoever can write a file, or the list that describes it, could change it for everyone who shares
 * it. */
static bool is_safe(const char *path, uid_t owner, struct stat *status)
{
    return file_status(path, status) && status->st_uid == owner &&
           (S_ISDIR(status->st_mode) || !(status->st_mode & (S_IWGRP | S_IWOTH)));
}

/* `home` is the store that takes from them, or NULL when nothing can be linked. */
static void add_package(const struct prefix *prefix, const char *name, const struct stat *home,
                        struct donors *donors)
{
    struct arena *arena = prefix->arena;
    const char *directory = store_path(prefix, name);
    struct entries entries;
    struct stat status;
    if (*name == '.' || !store_read_list(prefix, name, &entries, ERROR_IGNORED))
        return;
    bool is_near = home && is_safe(directory, donors->owner, &status) &&
                   is_safe(path_join(arena, directory, LIST_FILE), donors->owner, &status) &&
                   status.st_dev == home->st_dev;
    time_t stamp = donors->scrutiny == HASH_EVERYTHING ? 0 : store_stamp(prefix, name);
    FOR_EACH (entry, entries) {
        if (entry->type != ENTRY_FILE)
            continue;
        struct donor *donor = NEW_WITH(
            arena, struct donor, .path = path_join(arena, directory, entry->path), .entry = entry,
            .stamp = stamp, .is_near = is_near, .next = map_get(&donors->by_hash, entry->sha256));
        map_put(arena, &donors->by_hash, entry->sha256, donor);
    }
}

static void add_stores(const struct sysroot *sysroot, const struct stat *home,
                       struct donors *donors)
{
    struct strings toolkits = {0};
    DOUBT_TOLERATE(EACCES);
    if (!prefixes_list(sysroot, &toolkits, ERROR_IGNORED))
        return;
    FOR_EACH (toolkit, toolkits) {
        const struct prefix other = prefix_of(sysroot, toolkit);
        struct strings names;
        if (file_list_directory(sysroot->arena, store_path(&other, ""), &names, ERROR_IGNORED))
            FOR_EACH (name, names)
                add_package(&other, name, home, donors);
    }
}

struct donors donors_read(const struct prefix *prefix, enum scrutiny scrutiny)
{
    struct donors donors = {.scrutiny = scrutiny};
    struct stat home = {0};
    const char *place = store_path(prefix, "");
    DOUBT_TOLERATE(EACCES);
    while (!file_status_followed(place, &home) && *place && !text_equal(place, "/"))
        place = path_parent(prefix->arena, place);
    donors.owner = geteuid() ? geteuid() : home.st_uid;
    /* On overlayfs, a hard link would copy a lower layer's file up. */
    add_stores(prefix->sysroot, file_is_on_overlay(place) ? NULL : &home, &donors);
    return donors;
}

struct donors donors_read_as_bases(const struct sysroot *sysroot)
{
    struct donors donors = {.scrutiny = HASH_IF_TOUCHED};
    add_stores(sysroot, NULL, &donors);
    return donors;
}

static bool is_sound(const struct donor *donor)
{
    SCRATCH_ARENA(scratch);
    return !stored_file_fault(scratch, donor->path, donor->entry, donor->stamp);
}

/* A sound one, or NULL. */
static const struct donor *donors_find(const struct donors *donors, const char *sha256)
{
    const struct donor *donor = map_get(&donors->by_hash, sha256);
    while (donor && !is_sound(donor))
        donor = donor->next;
    return donor;
}

const struct donor *donors_find_to_share(const struct donors *donors, const struct entry *entry)
{
    const mode_t mode = entry->executable ? 0555 : 0444;
    for (const struct donor *donor = map_get(&donors->by_hash, entry->sha256); donor;
         donor = donor->next) {
        struct stat status;
        if (donor->is_near && is_safe(donor->path, donors->owner, &status) &&
            (status.st_mode & ALLPERMS) == mode && donor->entry->size == entry->size &&
            is_sound(donor))
            return donor;
    }
    return NULL;
}

bool donor_share(const struct donor *donor, const char *path)
{
    struct stat status;
    struct error not_shared;
    const long mark = stored_file_mark(donor->entry);
    if (!file_status(donor->path, &status))
        return false;
    const struct timespec marked = {.tv_sec = status.st_mtime, .tv_nsec = mark};
    if (status.st_mtim.tv_nsec != mark && !disk_set_exact_time(donor->path, marked, &not_shared))
        return false;
    return disk_hard_link(donor->path, path, &not_shared);
}

static bool base_is_lacking(const struct package *package, const char *what, struct error *err)
{
    return error_fail(
        err, ERROR_UNSATISFIABLE,
        CAUSE("%s %s came as a delta, and %s is missing or damaged on this machine", package->name,
              package->version, what),
        HINT("nothing was changed; bring the full package, %s: export it again without --delta",
             package->filename));
}

/* The first file that could not be made, or NULL. */
static const struct entry *find_unmade(const struct store_supply *supply, const struct delta *delta)
{
    SCRATCH_ARENA(scratch);
    struct map patches = {0};
    FOR_EACH (patch, delta->patches)
        map_put(scratch, &patches, patch->sha256, patch);
    FOR_EACH (entry, supply->entries) {
        if (entry->type != ENTRY_FILE || !entry->size || donors_find(supply->donors, entry->sha256))
            continue;
        const struct delta_patch *patch = map_get(&patches, entry->sha256);
        if (!patch || (patch->base && !donors_find(supply->donors, patch->base)))
            return entry;
    }
    return NULL;
}

bool supply_plan(const struct package *package, struct entries entries, const struct donors *donors,
                 struct store_supply *supply, struct error *err)
{
    SCRATCH_ARENA(scratch);
    const struct entry *unmade = NULL;
    *supply = (struct store_supply){.package = package, .entries = entries, .donors = donors};
    uint64_t shared = 0;
    FOR_EACH (entry, entries) {
        if (entry->type != ENTRY_FILE || !entry->size)
            continue;
        if (donors_find_to_share(donors, entry))
            shared += entry->size;
        else
            supply->bytes_to_read = package->size;
    }
    supply->bytes_to_write = package->unpacked_size > shared ? package->unpacked_size - shared : 0;
    if (!package->deltas)
        return true;
    FOR_EACH (delta, *package->deltas) {
        unmade = find_unmade(supply, delta);
        if (unmade)
            continue;
        supply->delta = delta;
        supply->bytes_to_read = delta->file.size;
        return true;
    }
    return base_is_lacking(
        package, text_format(scratch, "the earlier %s", unmade ? unmade->path : "file"), err);
}

struct filling {
    const struct store_supply *supply;
    struct prefill *prefill;
    struct map waiting; /* a hash -> the struct entries with that content which are not there yet */
};

static const char *path_of(const struct filling *filling, const struct entry *entry)
{
    return path_join(filling->prefill->arena, filling->prefill->directory, entry->path);
}

/* Bytes that do not match the signed list are ERROR_INPUT. */
static bool write_checked(const struct filling *filling, const struct entry *entry,
                          struct source *source, struct error *err)
{
    struct copy copy = {.path = path_of(filling, entry),
                        .mode = entry->executable ? 0555 : 0444,
                        .sha256 = entry->sha256,
                        .size = entry->size};
    if (!copy_source(filling->prefill->arena, source, &copy, err))
        return copy.differs
                   ? error_set(err, ERROR_INPUT, "%s does not match its signed hash", entry->path)
                   : false;
    prefill_add(filling->prefill, entry, PREFILL_WRITTEN);
    return true;
}

static bool copy_checked(const struct filling *filling, const struct entry *entry, const char *from,
                         struct error *err)
{
    AUTO_SOURCE struct source *source = entry->size ? NULL : source_of_memory("", 0);
    if (!source && !source_open((struct extent){.path = from, .size = entry->size}, &source, err))
        return false;
    return write_checked(filling, entry, source, err) ||
           (err->kind == ERROR_INPUT && base_is_lacking(filling->supply->package, from, err));
}

/* A base may have decayed without a trace in its time, so it is hashed before the delta is blamed.
 */
static bool blame(const struct filling *filling, const struct donor *base, struct error *err)
{
    const struct store_supply *supply = filling->supply;
    if (err->kind != ERROR_INPUT)
        return false;
    if (base && !stored_file_is_sound(base->path, base->entry, 0))
        return base_is_lacking(supply->package, base->path, err);
    return medium_mismatch(supply->package->medium, supply->delta->file.name, err);
}

static bool apply_patch(struct filling *filling, const struct delta_patch *patch,
                        struct source *delta, struct error *err)
{
    const struct entries *entries = map_get(&filling->waiting, patch->sha256);
    AUTO_SOURCE struct source *own = source_limit(delta, patch->size);
    if (entries) {
        const struct entry *first = entries->items[0];
        const struct donor *base =
            patch->base ? donors_find(filling->supply->donors, patch->base) : NULL;
        if (patch->base && !base)
            return base_is_lacking(filling->supply->package, "a file of the earlier package", err);
        AUTO_SOURCE struct source *made =
            delta_open_result(filling->supply->delta, own,
                              base ? (struct extent){.path = base->path, .size = base->entry->size}
                                   : (struct extent){0},
                              first->size);
        if (!write_checked(filling, first, made, err))
            return blame(filling, base, err);
        for (size_t i = 1; i < entries->count; i++)
            if (!copy_checked(filling, entries->items[i], path_of(filling, first), err))
                return false;
        map_put(filling->prefill->arena, &filling->waiting, patch->sha256, NULL);
    }
    return source_copy(own, NULL, UINT64_MAX, err) || blame(filling, NULL, err);
}

static bool apply_delta(struct filling *filling, struct error *err)
{
    const struct store_supply *supply = filling->supply;
    const struct signed_file file = supply->delta->file;
    AUTO_SOURCE struct source *stored = medium_open(supply->package->medium, file.name, file.size);
    AUTO_SOURCE struct source *shown =
        source_observe(stored, progress_observe, filling->prefill->progress);
    AUTO_SOURCE struct source *patches = delta_open_patches(supply->delta, shown);
    AUTO_SOURCE struct source *ahead = source_read_ahead(patches);
    FOR_EACH (patch, supply->delta->patches)
        if (!apply_patch(filling, patch, ahead, err))
            return false;
    FOR_EACH (entry, supply->entries)
        if (entry->type == ENTRY_FILE && map_get(&filling->waiting, entry->sha256))
            return base_is_lacking(supply->package, entry->path, err);
    return true;
}

bool supply_fill(const void *context, struct prefill *prefill, struct error *err)
{
    const struct store_supply *supply = context;
    struct filling filling = {.supply = supply, .prefill = prefill};
    FOR_EACH (entry, supply->entries) {
        if (entry->type != ENTRY_FILE)
            continue;
        const struct donor *donor =
            entry->size ? donors_find_to_share(supply->donors, entry) : NULL;
        if (donor && donor_share(donor, path_of(&filling, entry))) {
            prefill_add(prefill, entry, PREFILL_SHARED);
            continue;
        }
        donor = supply->delta && entry->size ? donors_find(supply->donors, entry->sha256) : NULL;
        if (donor || !entry->size) {
            if (!copy_checked(&filling, entry, donor ? donor->path : NULL, err))
                return false;
        } else if (supply->delta) {
            struct entries *waiting =
                map_obtain(prefill->arena, &filling.waiting, entry->sha256, sizeof *waiting);
            LIST_ADD(prefill->arena, *waiting, entry);
        }
    }
    return !filling.waiting.count || apply_delta(&filling, err);
}
