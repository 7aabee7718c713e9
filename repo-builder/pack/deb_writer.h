/* Writes .deb files that real dpkg reads: GNU tar in one zstd frame. The same input gives the same
 * bytes, whatever the clock, the user or the number of threads. */
#pragma once
#include "repo-builder/input/member.h"

MUST_CHECK bool deb_write(const char *path, const char *control, struct members members,
                          unsigned threads, struct error *err);
/* Copies a .deb with its data in zstd; its control archive and scripts stay as they are. */
MUST_CHECK bool deb_recompress(struct extent from, const char *path, unsigned threads,
                               struct error *err);

/* The libzstd of Debian 11 and Ubuntu 20.04 has none. */
bool deb_writer_has_threads(void);
