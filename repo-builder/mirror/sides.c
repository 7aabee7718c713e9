#include "repo-builder/mirror/sides.h"

#include "common/repository/accept.h"
#include "common/system/doubt.h"

#include <errno.h>
#include <string.h>

/* A key from the stick can only confirm the signature that the mirror has already. */
static bool read_release(const struct merge_request *request, struct sides *sides,
                         struct error *err)
{
    const struct medium mirror = {.location = request->mirror},
                        stick = {.location = request->stick};
    const struct medium *const keyrings[] = {&mirror, &stick};
    struct error failure = {0};
    for (size_t i = 0; i < COUNT_OF(keyrings); i++) {
        struct trust trust = {0};
        if (index_read_keys(request->arena, keyrings[i], &trust.keys, &failure) &&
            index_read_release(request->arena, &mirror, &trust, &sides->mirror, &failure)) {
            sides->mirror_keys = trust.keys;
            return true;
        }
        if (i == 0 || failure.kind != ERROR_TRUST)
            *err = failure;
        if (failure.kind != ERROR_TRUST)
            break;
    }
    sides->mirror = (struct index){.medium = mirror};
    return false;
}

/* Each record stands alone, so a damaged one costs only its own delta. */
static struct deltas salvage_deltas(struct arena *arena, const struct medium *medium)
{
    const char *text = file_read_optional(arena, medium_path(arena, medium, DELTA_INDEX_FILE));
    struct deltas all = {0};
    FOR_EACH (record,
              strings_split(arena, text_replace(arena, text_or(text, ""), "\n\n", "\n\f"), "\f")) {
        struct deltas one = {0};
        uint64_t bytes = 0;
        if (!deltas_parse(arena, record, strlen(record), &one, ERROR_IGNORED) || one.count != 1)
            continue;
        FOR_EACH (patch, one.items[0]->patches)
            bytes += patch->size;
        if (one.items[0]->is_compact || bytes == one.items[0]->file.size)
            LIST_ADD(arena, all, one.items[0]);
    }
    return all;
}

static void salvage_records(struct arena *arena, struct index *index)
{
    struct buffer artifacts = {0};
    if (!index_read_listed(arena, index, PACKAGES_FILE, &index->packages_text, ERROR_IGNORED) ||
        !index->packages_text.data || !index_parse(arena, index, ERROR_IGNORED))
        index->packages = (struct packages){0};
    if (!index_read_listed(arena, index, ARTIFACTS_FILE_NAME, &artifacts, ERROR_IGNORED) ||
        !artifacts.data ||
        !artifacts_parse(arena, artifacts.data, artifacts.size, &index->artifacts, ERROR_IGNORED))
        index->artifacts = (struct artifact_list){0};
}

static bool read_mirror(const struct merge_request *request, struct sides *sides, struct error *err)
{
    struct arena *arena = request->arena;
    const struct medium medium = {.location = request->mirror};
    DOUBT_TOLERATE(EIO);
    sides->mirror = (struct index){.medium = medium};
    /* These come last in a first merge. */
    const bool is_new =
        file_type(medium_path(arena, &medium, RELEASE_SIGNATURE_FILE)) == FILE_ABSENT &&
        file_type(medium_path(arena, &medium, SIGNED_RELEASE_FILE)) == FILE_ABSENT &&
        file_type(medium_path(arena, &medium, RELEASE_FILE)) == FILE_ABSENT;
    if (!is_new && !read_release(request, sides, err)) {
        if (err->kind != ERROR_TRUST)
            return false;
        if (!request->named_keys.count)
            return error_replace_hint(err, NAME_THE_MIRRORS_KEY);
        event_warn(request->events,
                   "%s; so nothing tells whether the stick is older than the mirror", err->message);
    }
    if (sides->mirror.serial)
        salvage_records(arena, &sides->mirror);
    sides->mirror.deltas = salvage_deltas(arena, &medium);
    return doubt_check(err);
}

static bool advise(enum index_refusal refusal, struct error *err)
{
    if (refusal == REFUSED_KEY)
        return error_hint(err, "the mirror is unchanged; if the repository has a new key that you "
                               "trust, name it with --fingerprint");
    if (refusal == REFUSED_REVOKED)
        return error_hint(err, "export it again from the machine that has the present key");
    if (refusal == REFUSED_NAME)
        return error_hint(err, "give each repository a mirror of its own");
    if (refusal == REFUSED_OLD)
        return error_hint(err, "export it again, which gives it the newest index; to go back on "
                               "purpose, as after a stolen key, delete the mirror's InRelease and "
                               "Release, and merge with --fingerprint");
    if (refusal == REFUSED_FORK)
        return error_hint(err,
                          "run `repo-builder sign REPO` where it was built, and export it again");
    return false;
}

/* A mirror pins what its own index says. A new one has only the stick's keys. */
static bool read_stick(const struct merge_request *request, struct sides *sides, struct error *err)
{
    struct arena *arena = request->arena;
    const struct index *mirror = &sides->mirror;
    struct index *stick = &sides->stick;
    const struct medium medium = {.location = request->stick};
    struct acceptor acceptor = {.arena = arena,
                                .events = request->events,
                                .allows_expired = request->allows_expired,
                                .title = "the mirror",
                                .source = medium.location,
                                .older = "is older than the mirror"};
    struct pinned pinned = {.trust.fingerprints = request->named_keys,
                            .name = mirror->name,
                            .release_sha256 = mirror->release_sha256,
                            .serial = mirror->serial,
                            .revoked = mirror->revoked};
    if (mirror->serial && !request->named_keys.count)
        LIST_ADD(arena, pinned.trust.fingerprints, mirror->signer);
    pinned.trust.keys = sides->mirror_keys;
    if (!mirror->serial && !index_read_keys(arena, &medium, &pinned.trust.keys, err))
        return false;
    if (!index_accept(&acceptor, &medium, &pinned, stick, err))
        return advise(acceptor.refusal, err);
    if (!mirror->serial && !request->named_keys.count)
        event_warn(request->events,
                   "the new mirror trusts the stick's own key, %s; --fingerprint checks that",
                   stick->signer);
    if (!index_parse(arena, stick, err) || !index_check_detached(arena, stick, err))
        return false;
    return index_read_stock(arena, stick, false, err);
}

bool sides_read(const struct merge_request *request, struct sides *sides, struct error *err)
{
    if (!index_exists(request->arena, request->stick))
        return error_fail(
            err, ERROR_INPUT, CAUSE("%s is not a repository", request->stick),
            HINT("name the mirror first and the stick second, and check that it is mounted"));
    return read_mirror(request, sides, err) &&
           (read_stick(request, sides, err) ||
            index_explain_by_change(request->arena, &sides->stick, err));
}
