/* Downloads wait in the user's cache until they are added, so a later run carries on from there. A
 * local folder's archives are read where they lie. */
#pragma once
#include "repo-builder/fetch/manifest.h"

/* `paths` gets one for each file, in order. A wrong hash is ERROR_TRUST. */
MUST_CHECK bool download_all(const struct site *site, struct remote_files files,
                             struct strings *paths, struct error *err);
void download_forget(const struct site *site, struct strings paths);
