#include "repo-builder/publish/publish.h"

#include "common/base/path.h"
#include "common/system/doubt.h"
#include "repo-builder/host/vendor_package.h"
#include "repo-builder/input/failure.h"
#include "repo-builder/pack/stage.h"

#include <errno.h>

/* One record of the next index. */
struct record {
    bool is_package;
    union {
        struct package *package;
        struct artifact *artifact;
    };
    const char *label; /* of where it came from; NULL for one that is signed already */
    bool brings_file;
};
DECLARE_LIST(records, struct record);

struct adding {
    struct repo *repo;
    struct records records;
    struct map by_key;
    struct failures clashes;
    struct contents contents; /* only its staged files, until the end */
    struct additions *added;
};

/* A package's file name counts without regard to case, as on a FAT stick. An earlier release did
 * not shorten it. */
static const char *key_of(struct arena *arena, const struct record *record)
{
    const struct artifact *artifact = record->artifact;
    if (record->is_package)
        return text_lower(arena, layout_fit_name(arena, record->package->filename));
    if (artifact->kind == ARTIFACT_FILE)
        return text_format(arena, "set %s/%s", artifact->group, artifact->name);
    return text_format(arena, "%s %s", artifact->group,
                       text_lower(arena, layout_fit_name(arena, artifact->file.name)));
}

static void put(struct adding *adding, struct record record)
{
    struct arena *arena = adding->repo->arena;
    const char *key = key_of(arena, &record);
    const bool is_new = !map_get(&adding->by_key, key);
    struct record *place = map_obtain(arena, &adding->by_key, key, sizeof *place);
    if (is_new)
        LIST_ADD(arena, adding->records, place);
    *place = record;
}

static struct adding start(struct repo *repo, struct additions *added)
{
    struct adding adding = {.repo = repo, .added = added};
    *added = (struct additions){0};
    FOR_EACH (package, repo->index.packages)
        put(&adding, (struct record){.is_package = true, .package = package});
    FOR_EACH (artifact, repo->index.artifacts)
        put(&adding, (struct record){.artifact = artifact});
    return adding;
}

static const char *vendor_hash(const struct package *package)
{
    return text_or(stanza_get(package->stanza, FIELD_ORIGINAL), package->sha256);
}

/* Another release of zstd packs the same files into other bytes, and another release of the builder
 * may derive other links from the same download. Neither is a conflict. */
static bool is_same_package(const struct package *left, const struct package *right)
{
    if (!left->converted || !right->converted)
        return text_equal(vendor_hash(left), vendor_hash(right));
    return text_equal(left->list_sha256, right->list_sha256) ||
           text_equal(left->sha256, right->sha256) ||
           (left->download_sha256 && text_equal(left->download_sha256, right->download_sha256));
}

static bool has_other_findings(const struct package *package, const struct package *other)
{
    FOR_EACH (field, *package->stanza)
        if (text_starts(field->name, FIELD_PREFIX) &&
            !text_starts(field->name, FIELD_PREFIX "Download") &&
            !text_equal(field->name, FIELD_ORIGINAL) &&
            !text_equal(field->value, stanza_get(other->stanza, field->name)))
            return true;
    return false;
}

static struct strings parts_of(struct arena *arena, const struct package *toolkit)
{
    return strings_split(arena, text_replace(arena, text_or(toolkit->depends, ""), ", ", ","), ",");
}

/* A toolkit's package stands for the components that its folder held. */
static bool completes(const struct package *whole, const struct package *partial)
{
    if (whole->role != ROLE_TOOLKIT || !whole->converted || !partial->converted ||
        !text_equal(whole->filename, partial->filename) || !is_same_package(whole, partial))
        return false;
    SCRATCH_ARENA(scratch);
    const struct strings all = parts_of(scratch, whole), some = parts_of(scratch, partial);
    return all.count > some.count && !LIST_ANY(part, some, !strings_contain(all, part));
}

/* Whether an earlier builder learnt something else from the same files. Lock files name the .deb by
 * its hash, so other bytes replace it only where its file list was wrong, or it lacked parts. */
static bool is_outdated_package(const struct package *known, const struct package *fresh)
{
    if (!text_equal(known->sha256, fresh->sha256))
        return !text_equal(known->list_sha256, fresh->list_sha256) || completes(fresh, known);
    return has_other_findings(known, fresh) || has_other_findings(fresh, known);
}

/* A later fetch may have learnt of a file that something needs, or of the vendor's key. A file of a
 * set may have got another mode. */
static bool is_outdated_artifact(struct arena *arena, const struct artifact *known,
                                 const struct artifact *fresh)
{
    struct strings before = strings_split(arena, stanza_get(known->stanza, "Provides"), ", ");
    struct strings now = strings_split(arena, stanza_get(fresh->stanza, "Provides"), ", ");
    return known->executable != fresh->executable || now.count > before.count ||
           (stanza_get(fresh->stanza, FIELD_SIGNED_BY) &&
            !stanza_get(known->stanza, FIELD_SIGNED_BY));
}

static bool is_same(const struct record *known, const struct record *fresh)
{
    return known->is_package
               ? is_same_package(known->package, fresh->package)
               : text_equal(known->artifact->file.sha256, fresh->artifact->file.sha256);
}

static void note_clash(struct adding *adding, const struct record *known,
                       const struct record *fresh)
{
    struct arena *arena = adding->repo->arena;
    const struct package *package = known->package;
    const struct artifact *artifact = fresh->artifact;
    struct error clash = {0};
    if (known->is_package) {
        error_record(&clash, ERROR_INPUT, "%s: it holds %s, but a different %s came from %s",
                     fresh->label, package_label(arena, fresh->package),
                     package_label(arena, package),
                     text_or(package->download, "an earlier download"));
        error_record_hint(&clash,
                          "one name and version stands for one file; leave one out, or first run "
                          "`repo-builder remove REPO %s=%s`",
                          package->name, package->version);
    } else {
        const bool is_file = artifact->kind == ARTIFACT_FILE;
        error_record(&clash, ERROR_INPUT, "%s: %s already has a different %s", fresh->label,
                     artifact->group, artifact_label(arena, artifact));
        error_record_hint(&clash,
                          "one name stands for one file; leave one out, or first run "
                          "`repo-builder remove REPO --%s %s`",
                          is_file ? "files" : "host", is_file ? artifact->group : artifact->name);
    }
    failures_add(arena, &adding->clashes, fresh->label, &clash);
}

static bool is_damaged(const struct repo *repo, const struct record *known)
{
    struct inventory files = {.arena = repo->arena};
    struct error damage;
    DOUBT_TOLERATE(EIO); /* a file on a bad sector is put back too */
    if (known->is_package)
        inventory_add_package(&files, known->package);
    else
        inventory_add_artifact(&files, known->artifact);
    if (inventory_check(&repo->medium, &files, &damage))
        return false;
    event_note(repo->events, "%s; it is put back", damage.message);
    return true;
}

/* For two records of the same file. */
static bool is_worth_replacing(const struct repo *repo, const struct record *known,
                               const struct record *fresh)
{
    if (known->label)
        return false;
    if (fresh->brings_file && is_damaged(repo, known))
        return true;
    if (!known->is_package)
        return is_outdated_artifact(repo->arena, known->artifact, fresh->artifact);
    if (!is_outdated_package(known->package, fresh->package))
        return false;
    event_note(repo->events, "the record of %s is brought up to date",
               package_label(repo->arena, known->package));
    return true;
}

/* Returns whether it goes into the index. A record that only shares a file follows that file. */
static bool take(struct adding *adding, struct record fresh)
{
    const struct record *known = map_get(&adding->by_key, key_of(adding->repo->arena, &fresh));
    const bool differs = known && !is_same(known, &fresh);
    if (differs && fresh.brings_file) {
        note_clash(adding, known, &fresh);
        return false;
    }
    if (known && !differs && !is_worth_replacing(adding->repo, known, &fresh))
        return false;
    put(adding, fresh);
    return true;
}

static void take_packages(struct adding *adding, struct staged_list staged)
{
    FOR_EACH (one, staged) {
        if (one->package->role == ROLE_TOOLKIT &&
            LIST_ANY(other, staged, completes(other->package, one->package)))
            continue;
        if (!take(adding, (struct record){.is_package = true,
                                          .package = one->package,
                                          .label = one->label,
                                          .brings_file = true}))
            continue;
        LIST_ADD(adding->repo->arena, adding->contents.staged, one);
        LIST_ADD(adding->repo->arena, adding->added->packages, one->package);
    }
}

static void take_artifacts(struct adding *adding, struct staged_artifact_list staged)
{
    FOR_EACH (one, staged) {
        if (!take(adding, (struct record){.artifact = one->artifact,
                                          .label = one->label,
                                          .brings_file = one->path != NULL}))
            continue;
        LIST_ADD(adding->repo->arena, adding->contents.staged_artifacts, one);
        LIST_ADD(adding->repo->arena, adding->added->artifacts, one->artifact);
    }
}

/* `get` could not write a file and a folder of one name. */
static bool check_path(const struct adding *adding, const struct artifact *file, struct error *err)
{
    struct arena *arena = adding->repo->arena;
    struct artifact parent = *file;
    for (parent.name = path_parent(arena, file->name); *parent.name;
         parent.name = path_parent(arena, parent.name))
        if (map_get(&adding->by_key, key_of(arena, &(struct record){.artifact = &parent})))
            return error_fail(err, ERROR_INPUT,
                              CAUSE("%s would be both a file and a folder in the set %s",
                                    parent.name, file->group),
                              HINT("rename one of them, or use another set"));
    return true;
}

static bool finish(struct adding *adding, struct error *err)
{
    struct repo *repo = adding->repo;
    struct contents *contents = &adding->contents;
    if (!failures_report(repo->events, adding->clashes, err))
        return false;
    FOR_EACH (record, adding->records) {
        if (record->is_package)
            LIST_ADD(repo->arena, contents->packages, record->package);
        else
            LIST_ADD(repo->arena, contents->artifacts, record->artifact);
    }
    FOR_EACH (artifact, contents->artifacts)
        if (artifact->kind == ARTIFACT_FILE && !check_path(adding, artifact, err))
            return false;
    if (contents->staged.count || contents->staged_artifacts.count || !repo->index.serial ||
        repo->valid_days != repo->index.valid_days)
        return repo_publish(repo, contents, err);
    return repo->dry_run || (repo_ensure_key(repo, err) && repo_tidy(repo, err));
}

struct batch repo_new_batch(const struct repo *repo, unsigned jobs)
{
    return (struct batch){.arena = repo->arena,
                          .events = repo->events,
                          .tables = repo->tables,
                          .known = repo->index.packages,
                          .staging = repo->staging,
                          .jobs = jobs};
}

/* A .deb's record in a section follows the one in the main index, whose file it shares. */
static bool place_host_packages(const struct adding *adding, const struct batch *batch,
                                struct staged_list staged, struct staged_artifact_list *placed,
                                struct error *err)
{
    struct arena *arena = batch->arena;
    LIST_ADD_ALL(arena, *placed, batch->rpms);
    FOR_EACH (one, staged) {
        if (!one->is_for_host)
            continue;
        const struct record *taken =
            map_get(&adding->by_key,
                    key_of(arena, &(struct record){.is_package = true, .package = one->package}));
        LIST_ADD_NEW(arena, *placed, .artifact = artifact_of_package(arena, taken->package),
                     .label = one->label);
    }
    FOR_EACH (one, *placed) {
        const char *section =
            text_or(batch->section, host_section_named(arena, one->artifact, one->label));
        if (!artifact_place(arena, one->artifact, section, &one->artifact, err))
            return error_wrap(err, "%s", one->label);
    }
    return true;
}

bool repo_add(struct repo *repo, struct batch *batch, struct inputs inputs, struct additions *added,
              struct error *err)
{
    struct adding adding = start(repo, added);
    struct staged_list staged = {0};
    struct staged_artifact_list for_host = {0};
    if (!batch_import(batch, inputs, &staged, err))
        return false;
    take_packages(&adding, staged);
    if (!place_host_packages(&adding, batch, staged, &for_host, err))
        return false;
    take_artifacts(&adding, for_host);
    return finish(&adding, err);
}

bool repo_add_staged(struct repo *repo, struct staged_list staged, struct additions *added,
                     struct error *err)
{
    struct adding adding = start(repo, added);
    take_packages(&adding, staged);
    return finish(&adding, err);
}

bool repo_add_artifacts(struct repo *repo, struct staged_artifact_list staged,
                        struct additions *added, struct error *err)
{
    struct adding adding = start(repo, added);
    take_artifacts(&adding, staged);
    return finish(&adding, err);
}
