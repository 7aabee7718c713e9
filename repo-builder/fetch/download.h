/* Downloads wait in the user's cache until they are added, so a later run carries on from there. */
#pragma once
#include "common/ui/ui.h"
#include "repo-builder/fetch/manifest.h"

/* `paths` gets one for each file, in order. A wrong hash is ERROR_TRUST. */
MUST_CHECK bool download_all(const struct site *site, struct ui *ui, struct remote_files files,
                             struct strings *paths, struct error *err);
void download_forget(struct arena *arena, struct strings paths);
