/* Reads the lists of checksums that people keep beside their downloads, and checks a download
 * against them. They are not signed: they reveal damage, and establish no trust. */
#pragma once
#include "repo-builder/input/input.h"

struct checksum_list {
    struct map sums;     /* file name -> struct checksums */
    struct map toolkits; /* file name -> "13.0", from CUDA's own manifests */
};

/* Reads what sha256sum, md5sum, BSD's tools, certutil and Get-FileHash write, a bare hash in a
 * file named after its download, and NVIDIA's redistrib_*.json. Returns how many sums it found. */
size_t checksum_file_parse(struct arena *arena, const char *file_name, const char *text,
                           struct checksum_list *list);
/* Gives an input what the list says of the file called `name`. */
void checksum_list_apply(struct arena *arena, const struct checksum_list *list, const char *name,
                         struct input *input);
/* A mismatch is ERROR_INPUT. A kind of hash that the system forbids is skipped. */
MUST_CHECK bool checksums_check(const struct input *input, struct error *err);
