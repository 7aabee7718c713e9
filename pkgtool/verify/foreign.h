/* Finds the libraries in a toolkit that pkgtool did not install. No record describes them, so all
 * that is known comes from their files, which are read and never run. */
#pragma once
#include "common/package/tables.h"
#include "pkgtool/sysroot/prefix.h"

/* The library that "<stem>.so" leads to, or else the first "<stem>.so.*"; NULL if it is ours. */
const char *foreign_library(const struct prefix *prefix, const char *stem);
/* Every soname of that family and major in the same directory. */
struct strings foreign_family(const struct prefix *prefix, const struct family_facts *family,
                              const char *library);
const char *foreign_header_version(const struct prefix *prefix, const struct family_facts *family);
