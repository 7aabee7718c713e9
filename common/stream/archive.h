/* Reads archives with libarchive, and refuses members that must never reach a disk: names that
 * leave the archive's root or hold control characters, devices, and setuid or setgid files. */
#pragma once
#include "common/stream/decoder.h"

enum archive_kind { ARCHIVE_KIND_TAR, ARCHIVE_KIND_CPIO, ARCHIVE_KIND_AR };
enum item_type { ITEM_FILE, ITEM_DIRECTORY, ITEM_SYMLINK, ITEM_HARD_LINK };

/* Valid until the visitor returns. */
struct archive_item {
    enum item_type type;
    const char *path; /* clean and not empty */
    const char *link; /* a symlink's text, or the clean path that a hard link shares */
    unsigned mode;
    uint64_t size;
    struct source *data;
};

typedef bool archive_visitor_fn(void *context, const struct archive_item *item, struct error *err);

/* Reads to the very end, so that every checksum is checked. */
MUST_CHECK bool archive_visit(struct source *source, enum archive_kind kind,
                              archive_visitor_fn *visitor, void *context, struct error *err);
MUST_CHECK bool archive_visit_compressed(struct source *source, enum archive_kind kind,
                                         struct decoder_options options,
                                         archive_visitor_fn *visitor, void *context,
                                         struct error *err);
/* A zip's links and modes are in its directory, at the end, so it cannot be streamed. */
MUST_CHECK bool archive_visit_zip(struct extent extent, archive_visitor_fn *visitor, void *context,
                                  struct error *err);
