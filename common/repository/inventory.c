#include "common/repository/inventory.h"

static struct inventory_file *add_file(struct inventory *inventory, enum file_kind kind,
                                       struct signed_file file, const struct package *package)
{
    struct inventory_file *added = map_get(&inventory->by_name, file.name);
    if (added)
        return added;
    added = NEW_WITH(inventory->arena, struct inventory_file, .kind = kind, .file = file,
                     .package = package);
    map_put(inventory->arena, &inventory->by_name, file.name, added);
    LIST_ADD(inventory->arena, inventory->files, added);
    return added;
}

static struct signed_file list_of(struct arena *arena, const struct package *package)
{
    return (struct signed_file){.name = package_list_path(arena, package),
                                .sha256 = package->list_sha256};
}

void inventory_add_file_list(struct inventory *inventory, const struct package *package)
{
    add_file(inventory, KIND_FILE_LIST, list_of(inventory->arena, package), package);
}

void inventory_add_package(struct inventory *inventory, struct package *package)
{
    LIST_ADD(inventory->arena, inventory->packages, package);
    inventory_add_file_list(inventory, package);
    add_file(inventory, KIND_PACKAGE, package_file(package), package);
}

void inventory_add_artifact(struct inventory *inventory, struct artifact *artifact)
{
    LIST_ADD(inventory->arena, inventory->artifacts, artifact);
    add_file(inventory, KIND_ARTIFACT, artifact->file, NULL);
}

void inventory_add_delta_alone(struct inventory *inventory, struct delta *delta)
{
    LIST_ADD(inventory->arena, inventory->deltas, delta);
    add_file(inventory, KIND_DELTA, delta->file, NULL)->medium = delta->medium;
}

void inventory_add_deltas(struct inventory *inventory, struct package *package,
                          struct deltas deltas)
{
    if (!deltas.count)
        return;
    LIST_ADD(inventory->arena, inventory->as_deltas, package);
    inventory_add_file_list(inventory, package);
    FOR_EACH (delta, deltas)
        inventory_add_delta_alone(inventory, delta);
}

static struct inventory inventory_of(struct arena *arena, const struct index *index,
                                     bool only_carried)
{
    struct inventory inventory = {.arena = arena};
    FOR_EACH (package, index->packages) {
        if (!only_carried || !package->not_carried)
            inventory_add_package(&inventory, package);
        if (package->not_carried)
            inventory_add_deltas(&inventory, package, deltas_of(arena, index->deltas, package));
    }
    FOR_EACH (artifact, index->artifacts)
        if (!only_carried || !artifact->not_carried)
            inventory_add_artifact(&inventory, artifact);
    return inventory;
}

struct inventory inventory_named(struct arena *arena, const struct index *index)
{
    return inventory_of(arena, index, false);
}

struct inventory inventory_carried(struct arena *arena, const struct index *index)
{
    return inventory_of(arena, index, true);
}

/* A file list's size is not signed, so any will do. */
static bool is_present(struct arena *arena, const struct medium *medium, struct signed_file file,
                       struct strings *missing)
{
    uint64_t bytes = 0;
    if (medium_is_remote(medium) || (medium_pieces(arena, medium, file.name, &bytes).count &&
                                     (!file.size || bytes == file.size)))
        return true;
    strings_add_once(arena, missing, file.name);
    return false;
}

struct inventory inventory_present(struct arena *arena, const struct index *index,
                                   struct strings *missing)
{
    const struct medium *medium = &index->medium;
    const struct inventory carried = inventory_carried(arena, index);
    struct inventory present = {.arena = arena};
    FOR_EACH (package, carried.packages)
        if (is_present(arena, medium, package_file(package), missing) &&
            is_present(arena, medium, list_of(arena, package), missing))
            inventory_add_package(&present, package);
    FOR_EACH (package, carried.as_deltas) {
        const struct deltas deltas =
            LIST_WHERE(arena, delta, deltas_of(arena, carried.deltas, package),
                       is_present(arena, medium, delta->file, missing));
        if (is_present(arena, medium, list_of(arena, package), missing))
            inventory_add_deltas(&present, package, deltas);
    }
    FOR_EACH (artifact, carried.artifacts)
        if (is_present(arena, medium, artifact->file, missing))
            inventory_add_artifact(&present, artifact);
    return present;
}

static bool makes_all(const struct delta *delta, struct entries entries)
{
    SCRATCH_ARENA(scratch);
    struct map made = {0};
    FOR_EACH (patch, delta->patches)
        if (!patch->base)
            map_add(scratch, &made, patch->sha256);
    return !LIST_ANY(entry, entries,
                     entry->type == ENTRY_FILE && entry->size && !map_get(&made, entry->sha256));
}

const struct delta *deltas_find_baseless(const struct medium *medium, const struct package *package,
                                         struct deltas deltas)
{
    SCRATCH_ARENA(scratch);
    struct entries entries;
    if (!deltas.count || !index_read_file_list(scratch, medium, package, &entries, ERROR_IGNORED))
        return NULL;
    return LIST_FIND(delta, deltas, makes_all(delta, entries));
}

struct packages inventory_compact(const struct inventory *inventory)
{
    struct arena *arena = inventory->arena;
    return LIST_WHERE(
        arena, package, inventory->as_deltas,
        LIST_ANY(delta, deltas_of(arena, inventory->deltas, package), delta->is_compact));
}

const char *inventory_forms_text(const struct inventory *inventory, const char *as_deltas)
{
    struct arena *arena = inventory->arena;
    const size_t compact = inventory_compact(inventory).count;
    struct strings forms = {0};
    if (compact)
        strings_add_format(arena, &forms, "%zu compact", compact);
    if (inventory->as_deltas.count > compact)
        strings_add_format(arena, &forms, "%zu %s", inventory->as_deltas.count - compact,
                           as_deltas);
    return forms.count ? text_format(arena, " (%s)", strings_join(arena, forms, ", ")) : "";
}

const struct inventory_file *inventory_find(const struct inventory *inventory, const char *name)
{
    return map_get(&inventory->by_name, name);
}

uint64_t inventory_bytes(const struct inventory *inventory)
{
    uint64_t bytes = 0;
    FOR_EACH (each, inventory->files)
        bytes += each->file.size;
    return bytes;
}

bool inventory_check_file(const struct medium *medium, const struct inventory_file *file,
                          struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    if (file->kind != KIND_FILE_LIST)
        return medium_check(file->medium ? file->medium : medium, file->file, progress, err);
    return index_read_file_list(scratch, medium, file->package, &(struct entries){0}, err) ||
           error_wrap(err, "the file list of %s", package_label(scratch, file->package));
}

bool inventory_check(const struct medium *medium, const struct inventory *inventory,
                     struct error *err)
{
    FOR_EACH (file, inventory->files)
        if (!inventory_check_file(medium, file, NULL, err))
            return false;
    return true;
}
