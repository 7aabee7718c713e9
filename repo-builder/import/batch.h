/* From the paths on a command line to staged packages. */
#pragma once
#include "repo-builder/pack/job.h"

/* `repository` is left out of any folder that holds it. While there is something to import, a path
 * that fails is left for batch_import() to report, so that one run names every bad file. */
MUST_CHECK bool batch_find_inputs(struct batch *batch, struct strings paths, const char *repository,
                                  struct inputs *inputs, struct error *err);
MUST_CHECK bool batch_import(struct batch *batch, struct inputs inputs, struct staged_list *staged,
                             struct error *err);
