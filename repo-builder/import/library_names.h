/* What the name of a library's archive says. The content overrules it wherever both speak. */
#pragma once
#include "repo-builder/import/library_set.h"

/* Needs set->family. Fills in the version, revision and CUDA version that a name gives, and whether
 * the build is for Jetson. */
void library_names_read(struct arena *arena, const struct input *input, struct library_set *set);
