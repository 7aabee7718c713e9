/* Where one download's files wait, beside the repository, until they are packed. Packing from here
 * in sorted order makes the same packages however the download was ordered or compressed. The
 * limits on what a download may unpack to are enforced here. */
#pragma once
#include "common/stream/archive.h"
#include "repo-builder/input/member.h"

struct spool {
    struct arena *arena;
    const char *directory;
    struct output segment;
    unsigned segment_count;
    uint64_t bytes_left, bytes_allowed, members_left;
};

struct spool spool_new(struct arena *arena, const char *directory, uint64_t download_bytes);
void spool_cleanup(struct spool *spool); /* deletes its files */

/* An archive being read into the spool; `spool_collect` is its archive_visitor_fn. */
struct collector {
    struct spool *spool;
    struct members members;
    struct map by_path;
};
MUST_CHECK bool spool_collect(void *collector, const struct archive_item *item, struct error *err);

/* Copies content from outside, so that it cannot change between hashing and packing. */
MUST_CHECK bool spool_capture(struct spool *spool, struct content *content, struct error *err);
MUST_CHECK bool spool_text(struct spool *spool, const char *path, const char *text,
                           struct member **member, struct error *err);
