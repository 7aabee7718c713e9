#include "repo-builder/mirror/merge.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "common/system/scratch.h"
#include "repo-builder/export/refill.h"
#include "repo-builder/mirror/rebuild.h"
#include "repo-builder/repository/repo.h"

#include <errno.h>

enum { LARGEST_STATEMENT = 1 << 20 };

static bool is_in_mirror(const struct merge *merge, const char *name)
{
    uint64_t bytes = 0;
    return medium_pieces(merge->request.arena, &merge->sides.mirror.medium, name, &bytes).count > 0;
}

/* A file is hashed first if the stick could put it back, or if no index of the mirror vouches for
 * it. */
static bool can_keep(const struct merge *merge, struct signed_file file, bool is_on_stick)
{
    const struct medium *mirror = &merge->sides.mirror.medium;
    const struct inventory_file *before = inventory_find(&merge->before, file.name);
    uint64_t bytes = 0;
    DOUBT_TOLERATE(EIO);
    if (inventory_find(&merge->transfer.kept, file.name))
        return true;
    if (inventory_find(&merge->transfer.coming, file.name) ||
        !medium_pieces(merge->request.arena, mirror, file.name, &bytes).count || bytes != file.size)
        return false;
    return (!is_on_stick && before && text_equal(before->file.sha256, file.sha256)) ||
           medium_check(mirror, file, NULL, ERROR_IGNORED);
}

/* A file list is always taken from the stick where that has it. Returns whether either has it. */
static bool take_file_list(struct merge *merge, const struct package *package)
{
    struct arena *arena = merge->request.arena;
    const char *name = package_list_path(arena, package);
    if (file_type(medium_path(arena, &merge->sides.stick.medium, name)) == FILE_ABSENT) {
        if (is_in_mirror(merge, name))
            return true;
        event_warn(merge->request.events,
                   "the mirror has lost the file list of %s, so pkgtool cannot install that until "
                   "a stick brings it again",
                   package_label(arena, package));
        return false;
    }
    inventory_add_file_list(&merge->transfer.coming, package);
    return true;
}

static struct delta *same_delta(struct deltas deltas, const struct delta *delta)
{
    return LIST_FIND(other, deltas, text_equal(other->file.sha256, delta->file.sha256));
}

/* Where both have a delta, the stick's record of it counts. */
static void choose_deltas(struct merge *merge, struct package *package)
{
    struct arena *arena = merge->request.arena;
    const struct sides *sides = &merge->sides;
    struct deltas old = deltas_of(arena, sides->mirror.deltas, package), kept = {0};
    struct deltas on_stick = deltas_of(arena, sides->stick.deltas, package), coming = {0};
    if (!old.count && !on_stick.count)
        return;
    take_file_list(merge, package);
    FOR_EACH (delta, old)
        if (!same_delta(on_stick, delta) && !same_delta(kept, delta) &&
            can_keep(merge, delta->file, on_stick.count > 0))
            LIST_ADD(arena, kept, delta);
    FOR_EACH (delta, on_stick) {
        struct deltas *into = can_keep(merge, delta->file, true) ? &kept : &coming;
        LIST_ADD(arena, *into, delta);
    }
    FOR_EACH (delta, kept)
        delta->medium = &sides->mirror.medium;
    FOR_EACH (delta, coming)
        delta->medium = &sides->stick.medium;
    inventory_add_deltas(&merge->transfer.kept, package, kept);
    inventory_add_deltas(&merge->transfer.coming, package, coming);
}

static void choose(struct merge *merge)
{
    struct transfer *transfer = &merge->transfer;
    FOR_EACH (package, transfer->index->packages) {
        /* pkgtool's own package is unpacked by its list, so it cannot stay without one. */
        if (can_keep(merge, package_file(package), !package->not_carried) &&
            (take_file_list(merge, package) || !text_equal(package->name, PACKAGE_TOOL)))
            inventory_add_package(&transfer->kept, package);
        else if (!package->not_carried)
            inventory_add_package(&transfer->coming, package);
        else
            choose_deltas(merge, package);
    }
    FOR_EACH (artifact, transfer->index->artifacts) {
        if (can_keep(merge, artifact->file, !artifact->not_carried))
            inventory_add_artifact(&transfer->kept, artifact);
        else if (!artifact->not_carried)
            inventory_add_artifact(&transfer->coming, artifact);
    }
}

static bool stays(const struct merge *merge, struct signed_file file)
{
    const struct inventory_file *kept = inventory_find(&merge->transfer.kept, file.name);
    const struct inventory_file *next =
        kept ? kept : inventory_find(&merge->transfer.coming, file.name);
    return next && text_equal(next->file.sha256, file.sha256);
}

/* A set can lose a file whose bytes another set keeps. */
static const char *place_of(struct arena *arena, const struct artifact *artifact)
{
    /* A set's earlier version only gets another name. */
    const char *set = artifact->kind == ARTIFACT_FILE
                          ? text_capture(arena, artifact->group, "^(.*)\\+[0-9]+$")
                          : NULL;
    return text_format(arena, "%s %s %s", text_or(set, artifact->group), artifact->file.sha256,
                       artifact->name);
}

static void find_leaving_records(struct merge *merge)
{
    struct arena *arena = merge->request.arena;
    const struct index *mirror = &merge->sides.mirror;
    struct map named = {0};
    FOR_EACH (package, mirror->packages) {
        const struct deltas deltas = deltas_of(arena, mirror->deltas, package);
        if (stays(merge, package_file(package)) ||
            LIST_ANY(delta, deltas, stays(merge, delta->file)))
            continue;
        if (is_in_mirror(merge, package->filename))
            inventory_add_package(&merge->leaving, package);
        else
            inventory_add_deltas(&merge->leaving, package, deltas);
    }
    FOR_EACH (artifact, merge->sides.stick.artifacts)
        if (stays(merge, artifact->file))
            map_add(arena, &named, place_of(arena, artifact));
    FOR_EACH (artifact, mirror->artifacts)
        if (!map_get(&named, place_of(arena, artifact)) && is_in_mirror(merge, artifact->file.name))
            inventory_add_artifact(&merge->leaving, artifact);
}

static void find_leaving_unknown(struct merge *merge, struct strings listed)
{
    struct arena *arena = merge->request.arena;
    const struct inventory *const inventories[] = {&merge->before, &merge->transfer.kept,
                                                   &merge->transfer.coming};
    struct map known = {0};
    map_add(arena, &known, DELTA_INDEX_FILE);
    for (size_t i = 0; i < COUNT_OF(inventories); i++)
        FOR_EACH (each, inventories[i]->files)
            map_add(arena, &known, copy_stem(arena, each->file.name));
    FOR_EACH (name, listed)
        if (map_add(arena, &known, copy_stem(arena, name)) && layout_is_in_a_pool(name) &&
            is_in_mirror(merge, name))
            LIST_ADD(arena, merge->leaving_unknown, name);
}

/* A delta is of no use without its record. Its package's file list still tells what it was for. */
static void find_lost_with_records(struct merge *merge)
{
    struct arena *arena = merge->request.arena;
    if (!LIST_ANY(name, merge->leaving_unknown, path_below(name, DELTAS_DIRECTORY)))
        return;
    FOR_EACH (package, merge->sides.mirror.packages) {
        const struct signed_file list = {.name = package_list_path(arena, package),
                                         .sha256 = package->list_sha256};
        if (is_in_mirror(merge, list.name) && !stays(merge, list) &&
            !stays(merge, package_file(package)) && !inventory_find(&merge->leaving, list.name))
            LIST_ADD(arena, merge->leaving.as_deltas, package);
    }
}

/* Without its index, a mirror looks new, and any stick could empty it. */
static bool check_key_is_known(const struct merge *merge, struct error *err)
{
    return merge->sides.mirror.serial || merge->request.named_keys.count ||
           !merge->leaving_unknown.count ||
           error_fail(err, ERROR_TRUST,
                      CAUSE("%s has lost its index, and the stick's does not name all its files",
                            merge->request.mirror),
                      HINT(NAME_THE_MIRRORS_KEY));
}

/* So that a dry run finds it too. */
static bool check_stick_has_all(const struct merge *merge, struct error *err)
{
    const struct medium *stick = &merge->sides.stick.medium;
    FOR_EACH (each, merge->transfer.coming.files) {
        uint64_t bytes = 0;
        medium_pieces(merge->request.arena, stick, each->file.name, &bytes);
        if (each->file.size && bytes != each->file.size &&
            !inventory_check_file(stick, each, NULL, err))
            return index_explain_by_change(merge->request.arena, &merge->sides.stick, err);
    }
    return true;
}

/* Other bytes under a name that the mirror serves must not arrive before the stick is known good.
 */
static bool check_before_replacing(const struct merge *merge, struct error *err)
{
    const struct transfer *transfer = &merge->transfer;
    FOR_EACH (each, transfer->coming.files) {
        const struct inventory_file *before = inventory_find(&merge->before, each->file.name);
        if (before && !text_equal(before->file.sha256, each->file.sha256))
            return inventory_check(&transfer->index->medium, &transfer->coming, err);
    }
    return true;
}

static bool lock_mirror(struct merge *merge, struct error *err)
{
    const struct merge_request *request = &merge->request;
    struct arena *arena = request->arena;
    const char *top = request->mirror;
    if (path_below(top, request->stick) || path_below(request->stick, top))
        return error_fail(err, ERROR_USAGE,
                          CAUSE("the mirror and the stick are one inside the other"),
                          HINT("name the mirror first and the stick second"));
    if (!repo_check_kind(arena, top, REPO_MIRROR, err) || !repo_check_no_links(arena, top, err))
        return false;
    const enum repo_kind kind = repo_kind_of(arena, top),
                         source = repo_kind_of(arena, request->stick);
    if (kind == REPO_EXPORT && (source == REPO_MIRROR || source == REPO_OWN))
        return error_fail(err, ERROR_USAGE, CAUSE("%s is an export, and not a mirror", top),
                          HINT("name the mirror first and the stick second"));
    /* A folder does not become a mirror for a stick that would be refused. */
    struct merge_request quiet = *request;
    quiet.events = NULL;
    if (kind != REPO_MIRROR && !sides_read(&quiet, &(struct sides){0}, err))
        return false;
    if (kind == REPO_EXPORT)
        event_note(request->events, "%s is an export, and becomes a mirror", top);
    return request->dry_run ||
           repo_lock(arena, top, REPO_MIRROR, request->wait, &merge->lock_fd, err);
}

bool merge_plan(struct merge *merge, struct error *err)
{
    const struct merge_request *request = &merge->request;
    struct arena *arena = request->arena;
    struct transfer *transfer = &merge->transfer;
    if (!lock_mirror(merge, err))
        return false;
    interrupt_catch();
    *transfer = (struct transfer){.arena = arena,
                                  .events = request->events,
                                  .index = &merge->sides.stick,
                                  .coming.arena = arena,
                                  .kept.arena = arena,
                                  .directory = request->mirror};
    if (!sides_read(request, &merge->sides, err) ||
        !export_list_names(arena, request->mirror, &transfer->earlier, err))
        return false;
    merge->before = inventory_named(arena, &merge->sides.mirror);
    merge->leaving.arena = arena;
    FOR_EACH (package, merge->sides.mirror.packages)
        inventory_add_deltas(&merge->before, package,
                             deltas_of(arena, merge->sides.mirror.deltas, package));
    choose(merge);
    find_leaving_records(merge);
    find_leaving_unknown(merge, transfer->earlier);
    find_lost_with_records(merge);
    if (!check_key_is_known(merge, err) || !check_stick_has_all(merge, err))
        return false;
    FOR_EACH (each, merge->before.files)
        LIST_ADD(arena, transfer->earlier, each->file.name);
    if (!interrupt_check(err) || !doubt_check(err) || !check_before_replacing(merge, err))
        return false;
    return file_check_space(request->mirror, inventory_bytes(&transfer->coming), err) ||
           error_hint(err, "free some space there; the mirror is unchanged");
}

static struct deltas next_deltas(const struct merge *merge, const struct package *package)
{
    struct arena *arena = merge->request.arena;
    struct deltas deltas = deltas_of(arena, merge->transfer.kept.deltas, package);
    LIST_ADD_ALL(arena, deltas, deltas_of(arena, merge->transfer.coming.deltas, package));
    return deltas;
}

static const struct medium *medium_of_list(const struct merge *merge, const struct package *package)
{
    const char *name = package_list_path(merge->request.arena, package);
    return inventory_find(&merge->transfer.coming, name) ? &merge->sides.stick.medium
                                                         : &merge->sides.mirror.medium;
}

/* What leaves still serves, since a new version often takes the place of its own base. */
static void gather_bases(const struct merge *merge, struct rebuilder *rebuilder)
{
    const struct medium *mirror = &merge->sides.mirror.medium;
    FOR_EACH (package, merge->transfer.coming.packages)
        rebuilder_add_base(rebuilder, &merge->sides.stick.medium, package, NULL);
    FOR_EACH (package, merge->transfer.kept.packages)
        rebuilder_add_base(rebuilder, mirror, package, NULL);
    FOR_EACH (package, merge->leaving.packages)
        rebuilder_add_base(rebuilder, mirror, package, NULL);
    FOR_EACH (delta, merge->leaving.deltas)
        delta->medium = mirror;
    FOR_EACH (package, merge->leaving.as_deltas) {
        const struct delta *delta = deltas_find_baseless(
            mirror, package, deltas_of(rebuilder->arena, merge->leaving.deltas, package));
        if (delta)
            rebuilder_add_base(rebuilder, mirror, package, delta);
    }
    FOR_EACH (package, merge->sides.stick.packages) {
        const struct medium *medium = medium_of_list(merge, package);
        const struct delta *delta =
            deltas_find_baseless(medium, package, next_deltas(merge, package));
        if (delta)
            rebuilder_add_base(rebuilder, medium, package, delta);
    }
}

/* A damaged base or a lack of room stops only this. The copy that follows finds a damaged stick. */
static bool rebuild(struct merge *merge, struct rebuilder *rebuilder, struct package *package,
                    struct error *err)
{
    const struct merge_request *request = &merge->request;
    const struct medium *medium = medium_of_list(merge, package);
    struct delta *made = NEW(request->arena, struct delta);
    struct entries entries;
    if (!index_read_file_list(request->arena, medium, package, &entries, ERROR_IGNORED))
        return true;
    const struct delta *from = rebuilder_choose(rebuilder, entries, next_deltas(merge, package));
    if (!from)
        return true;
    if (!request->dry_run && !rebuilder_make(rebuilder, entries, from, made, err)) {
        if (!interrupt_check(err) || !doubt_check(err))
            return false;
        event_warn(request->events, "cannot rebuild %s: %s%s",
                   package_label(request->arena, package), err->message,
                   file_had_no_room(err) ? "; point TMPDIR at a larger filesystem, and merge again"
                                         : "");
        return true;
    }
    if (!request->dry_run)
        inventory_add_delta_alone(&merge->transfer.coming, made);
    rebuilder_add_base(rebuilder, medium, package, made);
    LIST_ADD(request->arena, merge->rebuilt, package);
    return true;
}

static bool rebuild_all(struct merge *merge, struct error *err)
{
    struct arena *arena = merge->request.arena;
    FOR_EACH (package, merge->sides.stick.packages) {
        const struct deltas deltas = next_deltas(merge, package);
        if (deltas_find_baseless(medium_of_list(merge, package), package, deltas))
            merge->standalone_count++;
        else if (deltas.count)
            LIST_ADD(arena, merge->need_a_base, package);
    }
    if (!merge->need_a_base.count)
        return true;
    if (!merge->request.dry_run &&
        !scratch_make(arena, scratch_place_for_large_files(), "deltas", &merge->scratch, err))
        return false;
    struct rebuilder rebuilder = {
        .arena = arena, .directory = merge->scratch, .jobs = merge->request.jobs};
    gather_bases(merge, &rebuilder);
    /* One that is rebuilt may be the base of another. */
    for (size_t before = SIZE_MAX; before != merge->rebuilt.count;) {
        before = merge->rebuilt.count;
        FOR_EACH (package, merge->need_a_base)
            if (!rebuild(merge, &rebuilder, package, err))
                return false;
        merge->need_a_base =
            LIST_WHERE(arena, package, merge->need_a_base, !LIST_HAS(merge->rebuilt, package));
    }
    return true;
}

/* No signature of the index covers these. One whose key is long gone cannot be checked, and is
 * taken as it is. */
static bool choose_statements(const struct merge *merge, struct strings *names, struct error *err)
{
    struct arena *arena = merge->request.arena;
    const struct index *stick = &merge->sides.stick;
    const struct trust trust = {
        .keys = keys_join(arena, merge->sides.mirror_keys,
                          keys_dearmour(arena, stick->key_file.data, stick->key_file.size))};
    FOR_EACH (path, file_glob(arena, stick->medium.location, SUCCESSORS_DIRECTORY "/*.asc")) {
        const char *place =
            transfer_path(&merge->transfer, path_below(path, stick->medium.location));
        struct buffer text;
        struct error flaw = {0};
        if (!file_read(arena, path, LARGEST_STATEMENT, &text, err))
            return false;
        if (file_holds(place, text.data, text.size))
            continue;
        const bool may_replace = file_type(place) == FILE_ABSENT ||
                                 signature_check_clear(arena, &trust, text.data, text.size,
                                                       &(struct signed_text){0}, &flaw) ||
                                 flaw.cause == CAUSE_UNKNOWN_KEY;
        if (may_replace)
            LIST_ADD(arena, *names, path_below(path, stick->medium.location));
    }
    return true;
}

/* Only a key that has signed is passed on, since apt trusts every key in that file. The mirror's
 * own stays until its index has gone. */
static bool choose_keys(const struct merge *merge, struct refill_keys *keys, struct error *err)
{
    struct arena *arena = merge->request.arena;
    const struct sides *sides = &merge->sides;
    const struct trust carried = {
        .keys = keys_dearmour(arena, sides->stick.key_file.data, sides->stick.key_file.size)};
    const char *earlier = "";
    if (!signature_export_key(arena, &carried, sides->stick.signer, &keys->afterwards, err))
        return false;
    if (sides->mirror.serial && !text_equal(sides->mirror.signer, sides->stick.signer) &&
        !signature_export_key(arena, &(struct trust){.keys = sides->mirror_keys},
                              sides->mirror.signer, &earlier, err))
        return false;
    keys->meanwhile = text_format(arena, "%s%s", earlier, keys->afterwards);
    return choose_statements(merge, &keys->statements, err);
}

/* Their merge would not know compact packages, and delete them. */
static bool keep_earlier_builders_out(struct merge *merge, struct error *err)
{
    if (!inventory_compact(&merge->transfer.coming).count)
        return true;
    const char *staging = transfer_path(&merge->transfer, STAGING_DIRECTORY);
    return disk_make_directory(staging, err) &&
           repo_lock_out_earlier_builders(merge->request.arena, merge->request.mirror,
                                          &merge->lock_fd, err) &&
           disk_remove_tree(staging, err);
}

bool merge_carry_out(struct merge *merge, struct error *err)
{
    struct refill_keys keys = {0};
    if (!rebuild_all(merge, err))
        return false;
    if (merge->request.dry_run)
        return true;
    if (!choose_keys(merge, &keys, err) || !keep_earlier_builders_out(merge, err))
        return false;
    return refill(&merge->transfer, keys, err) ||
           index_explain_by_change(merge->request.arena, &merge->sides.stick, err);
}

void merge_close(struct merge *merge)
{
    scratch_remove(&merge->scratch);
    file_cleanup(&merge->lock_fd);
}
