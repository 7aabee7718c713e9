/* A delta stands in for a package on a server that has an earlier one. It is one file of patches,
 * one after the other; whatever else the package holds, the server must have already. Deltas and
 * their index are not signed, since each result is checked against the package's signed file list.
 * A compact package is a delta that needs nothing: all the files themselves, in one zstd frame. */
#pragma once

#include "common/package/package.h"
#include "common/stream/source.h"

struct delta_patch {
    const char *sha256; /* of the file that it makes */
    const char *base;   /* the hash of the file that it starts from; NULL for none */
    uint64_t size;      /* of the patch; in a compact package, of the file */
};
DECLARE_LIST(delta_patches, struct delta_patch);

struct delta {
    const char *package_sha256;
    struct signed_file file;
    struct delta_patches patches;
    bool is_compact;
    const struct medium *medium; /* of one that was just made; NULL when it lies beside the index */
};
DECLARE_LIST(deltas, struct delta);

/* A record of a later format is skipped. */
MUST_CHECK bool deltas_parse(struct arena *arena, const char *text, size_t size,
                             struct deltas *deltas, struct error *err);
char *deltas_text(struct arena *arena, struct deltas deltas);
struct deltas deltas_of(struct arena *arena, struct deltas all, const struct package *package);
uint64_t deltas_bytes(struct deltas deltas);

/* The patches, one after the other. Both sources borrow the one below. */
struct source *delta_open_patches(const struct delta *delta, struct source *stored);
/* The `size` bytes that one patch makes. Nothing in them is trusted: the caller hashes them. */
struct source *delta_open_result(const struct delta *delta, struct source *patch,
                                 struct extent base, uint64_t size);

/* The field of a profile by which pkgtool names the latest format that it can apply. */
#define PROFILE_DELTA_FORMAT "delta_format"
/* The same for parts whose names are shortened, as copy_stem() says. */
#define PROFILE_SHORT_PARTS "short_part_names"
enum { DELTA_FORMAT_PATCHES = 1, DELTA_FORMAT_COMPACT = 2, DELTA_FORMAT = DELTA_FORMAT_COMPACT };

static inline int delta_format(const struct delta *delta)
{
    return delta->is_compact ? DELTA_FORMAT_COMPACT : DELTA_FORMAT_PATCHES;
}
