#include "common/trust/index.h"

#include "common/base/path.h"
#include "common/stream/source.h"

#include <errno.h>
#include <inttypes.h>

enum { LARGEST_RELEASE = 1 << 20, LARGEST_KEYS = 1 << 20, LARGEST_INDEX = 512 << 20 };

bool index_exists(struct arena *arena, const char *directory)
{
    static const char *const names[] = {"InRelease", "Release", "Packages"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (file_type_followed(path_join(arena, directory, names[i])) != FILE_ABSENT)
            return true;
    return false;
}

const char *index_absence(struct arena *arena, const struct medium *medium)
{
    AUTO_SOURCE struct source *source = NULL;
    struct error err;
    if (!medium_is_remote(medium))
        return index_exists(arena, medium->location)
                   ? NULL
                   : text_format(arena, "%s is absent or cannot be read", medium->location);
    return http_open(&medium->http, medium_path(arena, medium, "InRelease"), 0, &source, &err) ||
                   (err.system_errno != ENOENT && err.system_errno != EHOSTUNREACH)
               ? NULL
               : text_copy(arena, err.message);
}

static bool read_part(struct arena *arena, const struct medium *medium, const char *name,
                      size_t limit, char **data, size_t *size, struct error *err)
{
    if (medium_read(arena, medium, name, limit, data, size, err))
        return true;
    if (err->system_errno == ENOENT)
        error_set(err, ERROR_TRUST, "%s is missing", medium_path(arena, medium, name));
    error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
    return error_hint(err, COPY_AGAIN);
}

bool index_read_hashed(struct arena *arena, const struct medium *medium, const char *name,
                       const char *sha256, size_t limit, char **data, size_t *size,
                       struct error *err)
{
    return read_part(arena, medium, name, limit, data, size, err) &&
           (text_equal(digest_sha256(arena, *data, *size), sha256) ||
            medium_mismatch(medium, name, err));
}

bool index_read_keys(struct arena *arena, const struct medium *medium, struct buffer *keys,
                     struct error *err)
{
    char *data = NULL;
    size_t size = 0;
    if (!read_part(arena, medium, KEY_FILE, LARGEST_KEYS, &data, &size, err))
        return false;
    *keys = keys_dearmour(arena, data, size);
    if (keys->size)
        return true;
    error_set(err, ERROR_TRUST, "%s holds no public key", medium_path(arena, medium, KEY_FILE));
    return error_hint(err, COPY_AGAIN);
}

static const char *by_hash_name(struct arena *arena, const char *sha256)
{
    return path_join(arena, BY_HASH_DIRECTORY, sha256);
}

/* The copy under its plain name is for apt and is never parsed here, but a change to it still
 * shows a bad medium. After an interrupted update it is another index that is stored by hash. */
static bool check_plain_copy(struct arena *arena, const struct index *index, const char *name,
                             struct error *err)
{
    const struct medium *medium = &index->medium;
    const char *path = medium_path(arena, medium, name), *sha256 = NULL;
    struct extent extent;
    if (medium_is_remote(medium) || file_type_followed(path) != FILE_REGULAR)
        return true;
    if (!file_extent(path, &extent, err))
        return false;
    if (extent.size <= LARGEST_INDEX && !extent_digest(arena, extent, DIGEST_SHA256, &sha256, err))
        return false;
    return (sha256 &&
            file_type(medium_path(arena, medium, by_hash_name(arena, sha256))) != FILE_ABSENT) ||
           medium_mismatch(medium, name, err);
}

/* Leaves `data` NULL when Release does not list the file. */
static bool read_listed(struct arena *arena, const struct index *index, const char *name,
                        char **data, size_t *size, struct error *err)
{
    struct strings lines = strings_split(arena, stanza_get(index->release, "SHA256"), "\n");
    FOR_EACH (line, lines) {
        struct strings words = strings_split(arena, line, " \t");
        uint64_t signed_size = 0;
        if (words.count != 3 || !text_equal(words.items[2], name))
            continue;
        if (!digest_is_sha256(words.items[0]) || !text_to_number(words.items[1], &signed_size) ||
            signed_size > LARGEST_INDEX)
            return error_set(err, ERROR_TRUST, "its entry for %s is malformed or too large", name);
        return index_read_hashed(arena, &index->medium, by_hash_name(arena, words.items[0]),
                                 words.items[0], (size_t)signed_size, data, size, err) &&
               (file_holds(medium_path(arena, &index->medium, name), *data, *size) ||
                check_plain_copy(arena, index, name, err));
    }
    return true;
}

/* A date that cannot be read is long past, so an expiry fails closed. */
static time_t parse_date(const char *text)
{
    struct tm utc = {0};
    if (!text)
        return 0;
    return strptime(text, RELEASE_DATE_FORMAT, &utc) ? timegm(&utc) : 1;
}

static bool parse_release(struct arena *arena, struct buffer text, struct index *index,
                          struct error *err)
{
    uint64_t format = 0;
    if (!deb822_parse_one(arena, text.data, text.size, &index->release, err))
        return false;
    index->release_sha256 = digest_sha256(arena, text.data, text.size);
    index->name = stanza_get(index->release, "Origin");
    index->signed_at = parse_date(stanza_get(index->release, "Date"));
    index->valid_until = parse_date(stanza_get(index->release, "Valid-Until"));
    index->revoked = strings_split(arena, stanza_get(index->release, FIELD_PREFIX "Revoked"), " ");
    text_to_number(stanza_get(index->release, FIELD_PREFIX "Valid-Days"), &index->valid_days);
    text_to_number(stanza_get(index->release, FIELD_PREFIX "Format"), &format);
    if (format > REPOSITORY_FORMAT) {
        error_set(err, ERROR_INPUT,
                  "the repository has format %" PRIu64 ", and this release reads up to %d", format,
                  REPOSITORY_FORMAT);
        return error_hint(err, "use a release as new as the repo-builder that wrote it");
    }
    if (format && index->name &&
        text_to_number(stanza_get(index->release, FIELD_PREFIX "Serial"), &index->serial))
        return true;
    error_set(err, ERROR_INPUT, "it was not written by repo-builder");
    return error_hint(err, "import it first: repo-builder add NEW-REPO %s",
                      text_shell_quote(arena, index->medium.location));
}

static bool read_release(struct arena *arena, const struct trust *trust, struct index *index,
                         struct error *err)
{
    const char *path = medium_path(arena, &index->medium, "InRelease");
    char *message = NULL;
    size_t size = 0;
    struct signed_text release = {0};
    if (!read_part(arena, &index->medium, "InRelease", LARGEST_RELEASE, &message, &size, err))
        return err->kind == ERROR_TRUST && !medium_is_remote(&index->medium) &&
               error_wrap(err, "the repository is not signed");
    index->signed_release = (struct buffer){.data = message, .size = size};
    bool ok = signature_check_clear(arena, trust, message, size, &release, err);
    index->signer = release.signer;
    return (ok && parse_release(arena, release.text, index, err)) || error_wrap(err, "%s", path);
}

bool index_read(struct arena *arena, const struct medium *medium, const struct trust *trust,
                struct index *index, struct error *err)
{
    char *packages = NULL, *tables = NULL;
    size_t size = 0, tables_size = 0;
    *index = (struct index){.medium = *medium};
    if (!read_release(arena, trust, index, err) ||
        !read_listed(arena, index, "Packages", &packages, &size, err) ||
        !read_listed(arena, index, TABLES_FILE, &tables, &tables_size, err))
        return false;
    if (!packages)
        return error_set(err, ERROR_TRUST, "%s/InRelease does not list Packages", medium->location);
    if (packages_parse(arena, packages, size, &index->packages, err) &&
        (!tables || tables_parse(arena, tables, &index->tables, err)))
        return true;
    error_reclassify(err, ERROR_INPUT, ERROR_TRUST);
    return error_wrap(err, "the index of %s", medium->location);
}

bool index_read_file_list(struct arena *arena, const struct medium *medium,
                          const struct package *package, struct entries *entries, struct error *err)
{
    const char *name = package_list_path(arena, package);
    char *text = NULL;
    size_t size = 0;
    if (!index_read_hashed(arena, medium, name, package->list_sha256, LARGEST_FILE_LIST, &text,
                           &size, err))
        return false;
    if (file_list_parse(arena, text, entries, err))
        return true;
    err->kind = ERROR_TRUST;
    return error_wrap(err, "%s", medium_path(arena, medium, name));
}

bool index_check_package(const struct medium *medium, const struct package *package,
                         struct progress *progress, struct error *err)
{
    SCRATCH_ARENA(scratch);
    AUTO_DIGEST struct digest *digest = digest_new(DIGEST_SHA256);
    AUTO_SOURCE struct source *file = medium_open(medium, package->filename, package->size);
    AUTO_SOURCE struct source *hashed = source_digest(file, digest);
    AUTO_SOURCE struct source *shown = source_observe(hashed, progress_observe, progress);
    struct entries entries;
    return source_copy(shown, NULL, UINT64_MAX, err) &&
           (text_equal(digest_finish(scratch, digest), package->sha256) ||
            medium_mismatch(medium, package->filename, err)) &&
           index_read_file_list(scratch, medium, package, &entries, err);
}
