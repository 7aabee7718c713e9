/* Parses the lead and the two headers in front of an rpm's payload, which libarchive only skips.
 * Every offset is checked. A signature is noticed, but not verified. */
#pragma once
#include "common/package/relation.h"

#include <stdint.h>

#define RPM_MAGIC "\xed\xab\xee\xdb"
enum { LARGEST_RPM_HEADERS = 32 << 20 };

struct rpm {
    const char *name, *version, *release, *architecture, *summary;
    struct relations depends, provides, conflicts; /* with rpm's own names and versions */
    uint64_t header_offset, payload_offset;
    /* NULL or 0 when not recorded. */
    const char *header_sha256, *payload_sha256;
    uint64_t file_size;
    bool is_signed;
};

MUST_CHECK bool rpm_parse(struct arena *arena, const void *data, size_t size, struct rpm *rpm,
                          struct error *err);
