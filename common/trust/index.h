/* A repository's signed index: the chain from InRelease to every package's hash. Whatever breaks
 * the chain is ERROR_TRUST. */
#pragma once
#include "common/package/file_list.h"
#include "common/package/package.h"
#include "common/package/tables.h"
#include "common/trust/signature.h"

#define BY_HASH_DIRECTORY "by-hash/SHA256"
#define KEY_FILE "key.asc"

enum { REPOSITORY_FORMAT = 1 };

struct index {
    const char *directory;
    const char *name, *signer;
    uint64_t serial;
    const char *release_sha256; /* of the signed text */
    struct stanza *release;
    struct packages packages;
    const struct tables *tables; /* NULL when it brings none */
};

bool index_exists(struct arena *arena, const char *directory);
/* The keys that came with the repository. They prove nothing until a fingerprint is compared. */
MUST_CHECK bool index_read_keys(struct arena *arena, const char *directory, struct buffer *keys,
                                struct error *err);
/* On failure, index->signer still names the key that the signature claims, if any. */
MUST_CHECK bool index_read(struct arena *arena, const char *directory, const struct trust *trust,
                           struct index *index, struct error *err);
MUST_CHECK bool index_read_file_list(struct arena *arena, const char *directory,
                                     const struct package *package, struct entries *entries,
                                     struct error *err);
/* The one error for a file that differs from what was signed. */
bool index_mismatch(const char *path, struct error *err);
