/* Writes .deb files that real dpkg reads: GNU tar in one zstd frame. The same input gives the same
 * bytes, whatever the clock, the user or the number of threads. */
#pragma once
#include "repo-builder/input/member.h"
#include "repo-builder/pack/compressor.h"

/* For the data, as compressor_begin() takes them. */
struct deb_packing {
    enum packing packing;
    uint64_t size;
    unsigned threads;
};

MUST_CHECK bool deb_write(const char *path, const char *control, struct members members,
                          struct deb_packing packing, struct error *err);
/* Copies a .deb with its data in zstd; its control archive and scripts stay as they are. */
MUST_CHECK bool deb_recompress(struct extent from, const char *path, struct deb_packing packing,
                               struct error *err);
