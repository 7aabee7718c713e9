/* The two ways in which a package comes to wait in the staging directory. Both keep a copy of it.
 */
#pragma once
#include "repo-builder/pack/deb_writer.h"
#include "repo-builder/pack/job.h"

/* classify.c. Fills in the family, role and CUDA of a vendor's .deb or .rpm. */
void classify_package(struct job *job, struct package *package, struct members members);

/* Makes a .deb of `members`, whose paths are a system's ("usr/lib/..."). The caller has filled in
 * what the package is: name, version, architecture, family, role, CUDA, relations. */
MUST_CHECK bool stage_converted(struct job *job, struct package *package, const char *summary,
                                struct members members, struct error *err);
/* Records a .deb that is already at `deb_path` and holds `members`. */
MUST_CHECK bool stage_deb(struct job *job, struct package *package, const char *deb_path,
                          struct members members, struct error *err);

/* Chooses how the package's data is packed, and notes that in its record. */
struct deb_packing stage_choose_packing(struct job *job, struct package *package,
                                        struct members members);

#define FIELD_PACKING FIELD_PREFIX "Packing"
/* Where --recompress records the hash of the vendor's own file. */
#define FIELD_ORIGINAL FIELD_PREFIX "Original-SHA256"
