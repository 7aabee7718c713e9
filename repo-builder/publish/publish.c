#include "repo-builder/publish/publish.h"

#include "common/base/path.h"
#include "common/repository/tool.h"
#include "common/system/doubt.h"
#include "common/system/interrupt.h"
#include "repo-builder/host/sections.h"
#include "repo-builder/repository/prune.h"

#include <inttypes.h>
#include <string.h>

static bool write_bytes_if_different(const struct repo *repo, const char *name, const char *data,
                                     size_t size, struct error *err)
{
    const char *path = repo_path(repo, name);
    return file_holds(path, data, size) || disk_put_file(path, data, size, err);
}

static bool write_if_different(const struct repo *repo, const char *name, const char *text,
                               struct error *err)
{
    return write_bytes_if_different(repo, name, text, strlen(text), err);
}

/* Release goes last, so that it tells whether its signature was written. */
static bool write_release_copies(const struct repo *repo, struct error *err)
{
    const char *text = stanza_text(repo->arena, repo->index.release);
    struct buffer signature;
    if (text_equal(file_read_optional(repo->arena, repo_path(repo, RELEASE_FILE)), text) &&
        file_type(repo_path(repo, RELEASE_SIGNATURE_FILE)) != FILE_ABSENT)
        return true;
    if (!signer_sign(&repo->signer, text, GPGME_SIG_MODE_DETACH, &signature, err))
        return false;
    return write_if_different(repo, RELEASE_SIGNATURE_FILE, signature.data, err) &&
           write_if_different(repo, RELEASE_FILE, text, err);
}

/* While the signer changes, key.asc must serve the old signature and the new. */
static bool write_keys(const struct repo *repo, bool keep_others, struct error *err)
{
    const char *own = repo->signer.key->public_part.data;
    const char *present =
        keep_others ? file_read_optional(repo->arena, repo_path(repo, KEY_FILE)) : NULL;
    return (present && strstr(present, own)) ||
           write_if_different(repo, KEY_FILE,
                              text_format(repo->arena, "%s%s", text_or(present, ""), own), err);
}

bool repo_tidy(struct repo *repo, struct error *err)
{
    struct arena *arena = repo->arena;
    const struct inventory inventory = inventory_named(arena, &repo->index);
    struct strings named = LIST_TEXTS(arena, each, inventory.files, each->file.name);
    struct listed_files files;
    if (!index_listed_files(arena, repo->index.release, &files, err))
        return false;
    FOR_EACH (file, files) {
        struct buffer bytes = {0};
        LIST_ADD(arena, named, file->stored);
        LIST_ADD(arena, named, file->name);
        if (!file_read(arena, repo_path(repo, file->stored), file->size, &bytes, err) ||
            !write_bytes_if_different(repo, file->name, bytes.data, bytes.size, err))
            return false;
    }
    bool signed_by_us = text_equal(repo->index.signer, repo->signer.key->fingerprint);
    if (signed_by_us && (!write_keys(repo, false, err) || !write_release_copies(repo, err)))
        return false;
    return tools_unpack(&repo->medium, repo->index.packages, err) &&
           prune(repo->directory, named, err);
}

/* Servers pin this name, so two repositories that share a key and a folder name must differ. */
static const char *new_name(const struct repo *repo)
{
    uint32_t salt = 0;
    random_fill(&salt, sizeof salt);
    struct strings words = {0};
    for (const char *at = path_name(repo->directory); *at; at += *at != '\0') {
        size_t length = strspn(at, LOWER_CASE UPPER_CASE DIGITS);
        if (length)
            LIST_ADD(repo->arena, words, text_slice(repo->arena, at, length));
        at += length;
    }
    strings_add_format(repo->arena, &words, "%08" PRIx32, salt);
    return strings_join(repo->arena, words, "-");
}

static bool store_by_hash(const struct repo *repo, struct index_files files, struct buffer *listing,
                          struct strings *made, struct error *err)
{
    if (!disk_make_directories(repo_path(repo, BY_HASH_DIRECTORY), err))
        return false;
    FOR_EACH (file, files) {
        const char *sha256 = digest_sha256(repo->arena, file->data, file->size);
        const char *path = repo_path(repo, path_join(repo->arena, BY_HASH_DIRECTORY, sha256));
        bool is_new = file_type(path) == FILE_ABSENT;
        buffer_printf(listing, "\n %s %zu %s", sha256, file->size, file->name);
        if (!disk_replace_file(path, file->data, file->size, err))
            return false;
        if (is_new)
            LIST_ADD(repo->arena, *made, path);
    }
    return true;
}

/* In Release, so that an admin can check the carried pkgtool with gpg and sha256sum alone. */
static bool list_programs(const struct repo *repo, struct packages packages,
                          struct staged_list staged, struct buffer *lines, struct error *err)
{
    struct arena *arena = repo->arena;
    FOR_EACH (tool, tools_among(arena, packages)) {
        const char *fresh = NULL;
        struct entries entries;
        FOR_EACH (one, staged)
            if (text_equal(one->package->sha256, tool->sha256))
                fresh = text_or(file_read_optional(arena, one->list_path), "");
        if (!(fresh ? file_list_parse(arena, fresh, &entries, err)
                    : index_read_file_list(arena, &repo->medium, tool, &entries, err)))
            return false;
        tool_list_hashes(tool, entries, lines);
    }
    return true;
}

static struct stanza *make_release(const struct repo *repo, struct packages packages,
                                   const char *listing, const char *programs)
{
    struct arena *arena = repo->arena;
    struct strings architectures = {0};
    FOR_EACH (package, packages)
        strings_add_once(arena, &architectures, package->architecture);
    strings_sort(architectures);
    time_t now = time(NULL), lifetime = (time_t)repo->valid_days * SECONDS_PER_DAY;
    const struct field fields[] = {
        {"Origin", repo->index.name ? repo->index.name : new_name(repo)},
        {"Date", release_date(arena, now)},
        {"Valid-Until", lifetime ? release_date(arena, now + lifetime) : NULL},
        {"Architectures", strings_join(arena, architectures, " ")},
        {"Acquire-By-Hash", "yes"},
        {FIELD_PREFIX "Format", text_format(arena, "%d", REPOSITORY_FORMAT)},
        {FIELD_PREFIX "Serial", text_format(arena, "%" PRIu64, repo->index.serial + 1)},
        {FIELD_PREFIX "Valid-Days",
         lifetime ? text_format(arena, "%" PRIu64, repo->valid_days) : NULL},
        {FIELD_PREFIX "Revoked", strings_join(arena, repo->index.revoked, " ")},
        {FIELD_NEVER, strings_join(arena, repo->never, " ")},
        {FIELD_PREFIX "Programs", programs},
        {"SHA256", listing},
    };
    return stanza_of(arena, fields, COUNT_OF(fields));
}

static bool move_in(const struct repo *repo, const struct contents *contents, struct error *err)
{
    struct arena *arena = repo->arena;
    struct strings files = {0}, places = {0}, directories = {0};
    LIST_ADD(arena, directories, repo_path(repo, POOL_DIRECTORY));
    LIST_ADD(arena, directories, repo_path(repo, LISTS_DIRECTORY));
    FOR_EACH (one, contents->staged) {
        LIST_ADD(arena, files, one->deb_path);
        LIST_ADD(arena, places, repo_path(repo, one->package->filename));
        LIST_ADD(arena, files, one->list_path);
        LIST_ADD(arena, places, repo_path(repo, package_list_path(arena, one->package)));
    }
    FOR_EACH (one, contents->staged_artifacts) {
        const char *place = repo_path(repo, one->artifact->file.name);
        if (!one->path)
            continue;
        LIST_ADD(arena, files, one->path);
        LIST_ADD(arena, places, place);
        strings_add_once(arena, &directories, path_parent(arena, place));
    }
    FOR_EACH (directory, directories)
        if (!disk_make_directories(directory, err))
            return false;
    if (!disk_sync_all(files, err))
        return false;
    for (size_t i = 0; i < files.count; i++)
        if (!disk_rename(files.items[i], places.items[i], err))
            return false;
    FOR_EACH (directory, directories)
        if (!disk_sync(directory, err))
            return false;
    return true;
}

/* A key with a weak digest setting would sign a repository that no server accepts. */
static bool sign_release(const struct repo *repo, const char *text, struct buffer *clear,
                         struct error *err)
{
    struct trust trust = signer_trust(&repo->signer);
    struct signed_text checked;
    trust.scratch_parent = repo->staging;
    if (strings_contain(repo->index.revoked, repo->signer.key->fingerprint))
        return error_fail(
            err, ERROR_TRUST,
            CAUSE("the key %s is revoked for this repository", repo->signer.key->fingerprint),
            HINT("sign with another key; 'key restore' brings one from a backup"));
    return signer_sign(&repo->signer, text, GPGME_SIG_MODE_CLEAR, clear, err) &&
           (signature_check_clear(repo->arena, &trust, clear->data, clear->size, &checked, err) ||
            (signer_check_clock(&repo->signer, err) &&
             error_wrap(err, "the new index would be refused")));
}

static void take_as_published(struct repo *repo, struct packages packages,
                              struct artifact_list artifacts)
{
    repo->index.serial++;
    repo->index.packages = packages;
    repo->index.artifacts = artifacts;
    FOR_EACH (package, packages)
        package->medium = &repo->index.medium;
    FOR_EACH (artifact, artifacts)
        artifact->medium = &repo->index.medium;
    repo->index.signer = repo->signer.key ? repo->signer.key->fingerprint : NULL;
}

/* Those that come, and those that go. */
static bool note_changing_files(const struct repo *repo, const struct contents *contents,
                                struct error *err)
{
    struct arena *arena = repo->arena;
    const struct index next = {.packages = contents->packages, .artifacts = contents->artifacts};
    const struct inventory sides[] = {inventory_named(arena, &repo->index),
                                      inventory_named(arena, &next)};
    struct strings names = {0};
    for (size_t side = 0; side < COUNT_OF(sides); side++)
        FOR_EACH (each, sides[side].files)
            if (each->kind != KIND_FILE_LIST && !inventory_find(&sides[!side], each->file.name))
                LIST_ADD(arena, names, each->file.name);
    return prune_note(repo->directory, names, err);
}

static bool add_site_files(const struct repo *repo, const struct contents *contents,
                           struct index_files *files, struct error *err)
{
    static const char *const names[] = {SITE_LOCK_FILE, TRIPS_FILE, SBOM_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *fresh = stanza_get(&contents->site_files, names[i]);
        struct buffer present = {0};
        if (!fresh && !index_read_listed(repo->arena, &repo->index, names[i], &present, err))
            return false;
        if (fresh || present.data)
            index_files_add_text(repo->arena, files, names[i], text_or(fresh, present.data));
    }
    return true;
}

/* The first release would drop the artifacts. Both would drop a site's files, and add a package
 * again under its long name. */
static bool keep_earlier_builders_out(struct repo *repo, const struct contents *contents,
                                      struct error *err)
{
    if (!contents->artifacts.count && !contents->site_files.count &&
        !LIST_ANY(package, contents->packages, layout_name_was_shortened(package->filename)))
        return true;
    if (repo_lock_out_earlier_builders(repo->arena, repo->directory, &repo->lock_fd, err))
        return true;
    if (err->kind == ERROR_BUSY) /* the staging directory is that run's now */
        repo->staging = NULL;
    return false;
}

bool repo_publish(struct repo *repo, const struct contents *contents, struct error *err)
{
    struct packages packages = contents->packages;
    struct index_files files = {0};
    struct arena *arena = repo->arena;
    struct buffer listing = buffer_new(arena), programs = buffer_new(arena), clear;
    struct strings made = {0};
    struct error later;
    LIST_SORT(packages, package_compare);
    LIST_SORT(contents->artifacts, artifact_compare);
    if (!interrupt_check(err))
        return false;
    if (repo->dry_run) {
        take_as_published(repo, packages, contents->artifacts);
        return true;
    }
    if (!repo_ensure_key(repo, err))
        return false;
    if (!keep_earlier_builders_out(repo, contents, err) ||
        !list_programs(repo, packages, contents->staged, &programs, err))
        return false;
    index_files_add_text(arena, &files, PACKAGES_FILE, packages_text(arena, packages));
    index_files_add_text(arena, &files, TABLES_FILE, repo->tables->text);
    if (contents->artifacts.count)
        index_files_add_text(arena, &files, ARTIFACTS_FILE_NAME,
                             artifacts_text(arena, contents->artifacts));
    if (!add_site_files(repo, contents, &files, err) ||
        !sections_build(repo, contents, &files, err) || !note_changing_files(repo, contents, err))
        return false;
    const bool is_stored = store_by_hash(repo, files, &listing, &made, err);
    struct stanza *release = make_release(repo, packages, listing.data, programs.data);
    if (!is_stored || !sign_release(repo, stanza_text(arena, release), &clear, err) ||
        !move_in(repo, contents, err) || !write_keys(repo, repo->index.serial > 0, err)) {
        DOUBT_SET_ASIDE;
        FOR_EACH (path, made)
            disk_discard(path);
        if (repo->index.serial && !repo_tidy(repo, &later))
            event_warn(repo->events, "%s; the next change will clear up", later.message);
        return false;
    }
    prune_start_grace(arena, repo->directory);
    if (!disk_replace_file(repo_path(repo, SIGNED_RELEASE_FILE), clear.data, clear.size, err))
        return false;
    interrupt_after_change("the repository has been signed");
    take_as_published(repo, packages, contents->artifacts);
    repo->index.release = release;
    repo->index.name = stanza_get(release, "Origin");
    if (repo_tidy(repo, err))
        return true;
    return error_wrap_with_hint(
        err, CAUSE("the change was published, but the copies for apt are not up to date"),
        HINT("run the command again"));
}
