/* Containers: runfiles, tars, zips and compressed files, known by their first bytes. */
#pragma once
#include "repo-builder/input/runfile.h"

bool unpack_recognises(const struct input *input);
/* Fills input->members or input->decompressed, and input->oddities. After a failure the members
 * are those that were read by then. */
MUST_CHECK bool unpack(struct spool *spool, struct input *input, unsigned threads,
                       struct error *err);
